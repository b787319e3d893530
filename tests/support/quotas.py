"""Quota events. Times are in minutes from `clock.zero`, which is when the test began."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from tests.support import event
from tests.support.ledger import request

MODEL = "claude-sonnet-4-6"

clock = SimpleNamespace(zero=datetime.now(UTC))


def moment(minutes):
    return clock.zero + timedelta(minutes=minutes)


def stamp(minutes):
    return moment(minutes).isoformat()


def minutes_of(text):
    return (datetime.fromisoformat(text) - clock.zero) / timedelta(minutes=1)


def window(percent, minutes=300, resets_in=200, **fields):
    return {"minutes": minutes, "used_percent": percent, "resets_at": stamp(resets_in), **fields}


def quota(*windows, at=0, provider="anthropic", **fields):
    return {"type": "quota", "provider": provider, "windows": windows, "at": stamp(at), **fields}


def read(percent, at=0, session="s", **fields):
    return quota(window(percent, **fields), at=at, session=session)


def opened(session="s", at=-1_000, **fields):
    usual = {"agent": "claude-code", "provider": "anthropic", "model": MODEL}
    return event("open", session, at=stamp(at), **usual | fields)


def call(tokens, at, session="s", **fields):
    return request(f"{session}{at}", tokens, session, at=stamp(at), output=0, **fields)


def rising(first, last, session="s", **fields):
    """One percent a minute, each with its request, until now."""
    for percent in range(first, last + 1):
        yield call(10_000, percent - last - 0.1, session, provider="anthropic", model=MODEL)
        yield read(percent, percent - last, session, **fields)


def gauges(api):
    return api.get("/quotas")["items"]


def only(api):
    [gauge] = gauges(api)
    return gauge


def shares(api, gauge=None):
    gauge, names = (
        gauge or only(api),
        {s["id"]: s["session"] for s in api.get("/sessions")["items"]},
    )
    found = {names[share["id"]]: share["percent"] for share in gauge["sessions"]}
    return found | {"elsewhere": gauge["elsewhere"]}
