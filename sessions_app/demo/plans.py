"""Two pretend subscriptions. Their sessions work in real time, so that the forecast has meaning."""

import asyncio
import random
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from sessions_app.demo.conversation import Conversation
from ullage import Reporter
from ullage.json_fields import Json

ACCOUNT = "personal"
DAYS, SHRUNK_DAYS_AGO = 20, 6
FIVE_HOURS, WEEK = timedelta(hours=5), timedelta(days=7)
WINDOWS_IN_A_WEEK = 6
"""How many full five-hour windows the weekly allowance holds."""
GROWTH = 4_000
EACH = 1.75
"""What a request takes of five hours' allowance, in percent."""

Sent = tuple[str, Json]
"""An event, after the machine that sends it."""


@dataclass
class Worker:
    project: str
    source: str
    model: str
    session: str = ""
    talk: Conversation = field(init=False)


@dataclass
class Plan:
    provider: str
    agent: str
    size: int
    workers: list[Worker]
    pace: float
    """Of the present window, in percent a minute."""
    used: dict[timedelta, float] = field(default_factory=dict)
    resets: dict[timedelta, datetime] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._luck, self._now = random.Random(self.provider), datetime.now(UTC)
        self.resets[WEEK] = self._now.replace(minute=0, second=0) + timedelta(days=4) - 4 * WEEK

    def past(self) -> Iterator[Sent]:
        for days in range(DAYS, 1, -1):
            at = self._now - timedelta(days=days, minutes=self._luck.randint(100, 200))
            if self._luck.random() < (0.5 if at.weekday() >= 5 else 0.95):
                yield from self._open(at, f"-{at:%m%d}")
                # The allowance was cut, so each request has since taken more of it.
                each = EACH if days <= SHRUNK_DAYS_AGO else EACH * 0.75
                for _ in range(self._luck.randint(20, 75)):
                    yield from self._request(at := at + timedelta(minutes=3), each)
                yield from ((w.source, self._event(w, "close", at)) for w in self.workers)
        yield from self._open(at := self._now - timedelta(minutes=100), "")
        while (at := at + timedelta(minutes=EACH / self.pace)) < self._now:
            yield from self._request(at, EACH)

    async def go_on(self, reporters: Mapping[str, Reporter]) -> None:
        while True:
            await asyncio.sleep(EACH / self.pace * 60)
            for source, event in self._request(datetime.now(UTC), EACH):
                reporters[source].send(event)

    def _open(self, at: datetime, suffix: str) -> Iterator[Sent]:
        for worker in self.workers:
            worker.session = worker.project + suffix
            worker.talk = Conversation(
                self._luck, 30_000, writes_cache=self.provider == "anthropic"
            )
            names = {"agent": self.agent, "provider": self.provider, "model": worker.model}
            names |= {"project": worker.project, "account": ACCOUNT}
            yield worker.source, self._event(worker, "open", at, metadata={"demo": True}, **names)

    def _request(self, at: datetime, percent: float) -> Iterator[Sent]:
        self._roll_over(at)
        if max(self.used.values()) >= 100:
            return
        worker = self._luck.choice([*self.workers, self.workers[0]])
        if worker.talk.used > self.size * 0.7:
            worker.talk.compact(5_000)
        call = worker.talk.request(round(GROWTH * self._luck.uniform(0.3, 1.7)))
        said = [
            ("state", {"state": "working"}),
            ("request", {"request": f"demo_{uuid.uuid4().hex[:12]}", **call}),
            ("usage_update", {"used": worker.talk.used, "size": self.size}),
        ]
        if self._luck.random() < 0.08:  # Spent in the chat app, with no request here.
            said = []
        percent *= self._luck.uniform(0.6, 1.4)
        self.used[FIVE_HOURS] += percent
        self.used[WEEK] += percent / WINDOWS_IN_A_WEEK
        plan = {"provider": self.provider, "account": ACCOUNT, "windows": self._windows()}
        for kind, fields in [*said, ("quota", plan)]:
            yield worker.source, self._event(worker, kind, at, **fields)
        if max(self.used.values()) >= 100:
            refused = {"state": "idle", "outcome": "failed", "out_of_quota": True}
            later = at + timedelta(seconds=1)
            yield from ((w.source, self._event(w, "state", later, **refused)) for w in self.workers)

    def _roll_over(self, at: datetime) -> None:
        if self.resets.get(FIVE_HOURS, at) <= at:
            began = at.replace(minute=at.minute // 10 * 10, second=0)
            self.resets[FIVE_HOURS], self.used[FIVE_HOURS] = began + FIVE_HOURS, 0
        while self.resets[WEEK] <= at:
            self.resets[WEEK], self.used[WEEK] = self.resets[WEEK] + WEEK, 0

    def _windows(self) -> list[Json]:
        return [
            {
                "minutes": length // timedelta(minutes=1),
                "used_percent": min(int(used), 100),
                "resets_at": self.resets[length].isoformat(timespec="seconds"),
            }
            for length, used in self.used.items()
        ]

    @staticmethod
    def _event(worker: Worker, kind: str, at: datetime, **fields: object) -> Json:
        return {"type": kind, "session": worker.session, "at": at, **fields}


async def subscribers(reporters: Mapping[str, Reporter]) -> None:
    """One is on course to run out, and the other has."""
    claude = [
        Worker("blog", "laptop", "claude-opus-4-5"),
        Worker("recipes", "workstation", "claude-sonnet-4-5"),
    ]
    plans = [
        Plan("anthropic", "claude", 200_000, claude, pace=0.66),
        Plan("openai", "codex", 258_400, [Worker("game-jam", "laptop", "gpt-5")], pace=1.2),
    ]
    for plan in plans:
        for source, event in plan.past():
            reporters[source].send(event)
    await asyncio.gather(*(plan.go_on(reporters) for plan in plans))
