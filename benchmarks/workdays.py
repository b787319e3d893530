"""The events of made-up people, as Claude Code's and Codex's own files would give them."""

import random
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

Event = dict[str, Any]

REQUESTS_A_YEAR = 20_000
WORKDAYS, SESSIONS_A_DAY = 250, 4
REQUESTS_A_TURN = 5
PROJECTS, PROJECTS_EACH = 30, 4
MORNINGS = (8, 14, 3.5)
"""The hours, in UTC, at which the company's three offices begin."""
TOOLS = ("Read", "Bash", "Edit", "Grep", "mcp__tracker__search")
WINDOW = 200_000


@dataclass(frozen=True)
class Agent:
    name: str
    provider: str
    models: tuple[str, ...]
    subagents_model: str


CLAUDE = Agent(
    "claude-code", "anthropic", ("claude-sonnet-4-5", "claude-opus-4-5"), "claude-haiku-4-5"
)
CODEX = Agent("codex", "openai", ("gpt-5", "gpt-5-codex"), "gpt-5-mini")


def new_id(luck: random.Random) -> str:
    return str(uuid.UUID(int=luck.getrandbits(128), version=4))


def session(
    luck: random.Random, name: str, start: datetime, gap: float, requests: int, **labels: str
) -> Iterator[Event]:
    """`gap` is the mean of the seconds between its requests."""
    at, fill, turns = start, 18_000, 0

    def event(kind: str, **fields: object) -> Event:
        return {"type": kind, "session": name, "at": at.isoformat(), **fields}

    yield event("open", **labels)
    for n in range(requests):
        is_first = n % REQUESTS_A_TURN == 0
        if is_first:
            yield event("state", state="working", id=f"began-{turns}")
        at += timedelta(seconds=luck.uniform(0.1, 1.9) * gap)
        tool, size = luck.choice(TOOLS), luck.randrange(200, 9_000)
        items = [{"category": "user", "size": size}]
        if not is_first:
            items = [
                {"category": "tool_calls", "tool": tool, "size": 300},
                {"category": "tool_results", "tool": tool, "size": size},
            ]
        cached, fill = fill * (n > 0 and luck.random() > 0.03), fill + size // 4 + 150
        if is_full := fill > 160_000:
            yield event("compaction", before=fill, after=30_000, automatic=True)
            cached, fill, items = 18_000, 30_000, [{"category": "summary", "size": 48_000}]
        counts = {"input": fill, "output": 150, "cache_read": cached}
        if labels["agent"] == CLAUDE.name:
            counts["cache_write"] = fill - cached
        yield event("request", request=f"{name}-{n}", items=items, afresh=is_full, **counts)
        if (n + 1) % REQUESTS_A_TURN == 0:
            yield event("usage_update", used=fill + 150, size=WINDOW)
            yield event("state", state="idle", outcome="completed", id=f"ended-{turns}")
            turns += 1


def year_of(person: int, days: int = WORKDAYS) -> Iterator[list[Event]]:
    """Each workday's events, oldest first. A third of the sessions hand a turn to a subagent."""
    luck, agent = random.Random(person), CODEX if person % 10 >= 7 else CLAUDE
    projects = [f"project-{n}" for n in luck.sample(range(PROJECTS), PROJECTS_EACH)]
    requests = REQUESTS_A_YEAR // WORKDAYS // SESSIONS_A_DAY
    # The newest day is the last whose work is over by now.
    latest = datetime.now(UTC) - timedelta(hours=MORNINGS[person % 3] + 10)
    midnight = latest.replace(hour=0, minute=0, second=0, microsecond=0)
    workdays = (midnight - timedelta(days=n) for n in range(366) if n % 7 < 5)
    for day in reversed(list(islice(workdays, days))):
        events: list[Event] = []
        for n in range(SESSIONS_A_DAY):
            start = day + timedelta(hours=MORNINGS[person % 3] + 2 * n + luck.random() / 2)
            name, handed = new_id(luck), REQUESTS_A_TURN * (luck.random() < 1 / 3)
            both = {"agent": agent.name, "provider": agent.provider}
            both["project"] = luck.choice(projects)
            own = {"model": luck.choice(agent.models), "title": f"Ticket {luck.randrange(10**4)}"}
            events += session(luck, name, start, 270, requests - handed, **both, **own)
            if handed:
                own = {"model": agent.subagents_model, "parent": name}
                began = start + timedelta(minutes=20)
                events += session(luck, new_id(luck), began, 200, handed, **both, **own)
        yield events
