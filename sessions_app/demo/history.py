"""What happened before the demo began, so that its pages have something to show."""

import random
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from sessions_app.demo.conversation import Conversation
from ullage.json_fields import Json

DAYS = 60
REQUESTS_EACH = 30
LEAD_UP = timedelta(minutes=50)
"""How long ago the live sessions began."""
NO_PLAN = "api-key"
"""The account of the sessions that use no subscription."""

_PAUSE = timedelta(minutes=9)


def past_sessions(project: str, agent: str, provider: str, model: str, most: int) -> Iterator[Json]:
    luck = random.Random(project)
    for days in range(DAYS, 0, -1):
        at = datetime.now(UTC) - timedelta(days=days, minutes=luck.randint(90, 200))
        if luck.random() > (0.2 if at.weekday() >= 5 else 0.7):
            continue
        session = f"{project}-{at:%m%d}"
        talk = Conversation(luck, most // 10, writes_cache=provider == "anthropic")
        growth = round(most / REQUESTS_EACH * luck.uniform(0.2, 0.85))
        names = {"agent": agent, "provider": provider, "model": model, "project": project}
        names["account"] = NO_PLAN
        yield {"type": "open", "at": at, "session": session, **names, "metadata": {"demo": True}}
        for n in range(REQUESTS_EACH):
            at += timedelta(minutes=1)
            if n % 6 == 0:
                talk.prompt(growth // 8)
            if luck.random() < 0.06:
                at += _PAUSE * (n % 3 > 0)
                talk.lose_cache()
            yield _request(session, f"{project}_{days}_{n}", at, talk.request(growth))
        yield {"type": "close", "at": at, "session": session}


def lead_up(session: str, talk: Conversation, until: int, luck: random.Random) -> Iterator[Json]:
    """A live session's requests so far, with one large result and one long pause."""
    at, gap = datetime.now(UTC) - LEAD_UP, (LEAD_UP - _PAUSE) / (REQUESTS_EACH + 1)
    for n in range(REQUESTS_EACH):
        at, room = at + gap, until - talk.used
        if n % 5 == 0:
            talk.prompt(max(room // 150, 1))
        if n == 20:
            at += _PAUSE
            talk.lose_cache()
        usual = round(room / (REQUESTS_EACH - n) * luck.uniform(0.4, 1))
        fields = talk.request(room // 3, "Bash") if n == 9 else talk.request(max(usual, 4))
        yield _request(session, uuid.uuid4().hex[:12], at, fields)


def _request(session: str, name: str, at: datetime, fields: Json) -> Json:
    return {"type": "request", "session": session, "request": f"demo_{name}", "at": at, **fields}
