"""The `rate_limits` beside each of Codex's token counts."""

from datetime import datetime

from ullage import quota_figures
from ullage.json_fields import Json, mapping, text
from ullage.wire import MAX_NAME_LENGTH

_MAIN_LIMIT = "codex"
_SLOTS = ("primary", "secondary")


def windows_in(limits: Json, at: datetime) -> tuple[list[Json], list[str]]:
    """The good windows, and what is wrong with the others. A null one is no news."""
    names = {}
    if (scope := text(limits.get("limit_id"))) not in (None, _MAIN_LIMIT):
        given = {"scope": scope, "scope_name": text(limits.get("limit_name"))}
        names = {field: name[:MAX_NAME_LENGTH] for field, name in given.items() if name}
    windows, problems = [], []
    for slot in _SLOTS:
        said = mapping(limits.get(slot))
        minutes, percent, reset = _minutes(said), said.get("used_percent"), _reset(said, at)
        if None not in (minutes, percent, reset):
            try:
                windows.append(quota_figures.window(minutes, percent, reset, at) | names)
            except ValueError as error:
                problems.append(f"the {slot} rate limit is skipped: {error}")
    return windows, problems


def counts_from_now(limits: Json) -> bool:
    """Versions before 0.48 do, so a repeat of their figures would move the reset."""
    return any("resets_in_seconds" in mapping(limits.get(slot)) for slot in _SLOTS)


def is_used_up(error: Json) -> bool:
    return error.get("codex_error_info") == "usage_limit_exceeded"


def _minutes(said: Json) -> object:
    """Early versions are a minute short: 299 and 10,079."""
    minutes = said.get("window_minutes")
    return minutes + 1 if type(minutes) is int and minutes > 60 and minutes % 60 == 59 else minutes


def _reset(said: Json, at: datetime) -> object:
    if said.get("resets_at") is not None:
        return said["resets_at"]
    seconds = said.get("resets_in_seconds")
    return at.timestamp() + seconds if type(seconds) is int and abs(seconds) < 2**40 else seconds
