"""Two months of finished sessions, so that the demo's usage page has something to show."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from ullage.json_fields import Json

DAYS = 60
REQUESTS_EACH = 30


def past_sessions(project: str, agent: str, provider: str, model: str, most: int) -> Iterator[Json]:
    luck = random.Random(project)
    for days in range(DAYS, 0, -1):
        at = datetime.now(UTC) - timedelta(days=days, minutes=luck.randint(30, 200))
        if luck.random() > (0.2 if at.weekday() >= 5 else 0.7):
            continue
        common, used = {"session": f"{project}-{at:%m%d}"}, most // 10
        growth = round(most / REQUESTS_EACH * luck.uniform(0.2, 0.85))
        names = {"agent": agent, "provider": provider, "model": model, "project": project}
        yield {"type": "open", "at": at, **common, **names, "metadata": {"demo": True}}
        for n in range(REQUESTS_EACH):
            at, cached, used = (
                at + timedelta(minutes=1),
                used * (luck.random() < 0.88),
                used + growth,
            )
            counts = {"input": used, "cache_read": cached, "output": growth // 4}
            yield {
                "type": "request",
                "at": at,
                "request": f"demo_{project}_{days}_{n}",
                **common,
                **counts,
            }
        yield {"type": "close", "at": at, **common}
