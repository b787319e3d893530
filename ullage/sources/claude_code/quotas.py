"""What Claude Code says of its plan: the status line's `rate_limits`, and a refused turn."""

import re
from contextlib import suppress
from datetime import datetime

from ullage import quota_figures, quota_text
from ullage.json_fields import Json, mapping, mappings, text
from ullage.wire import MAX_QUOTA_WINDOWS

PROVIDER = "anthropic"

_WINDOW = re.compile(r"(five_hour|seven_day)(?:_(\w{1,40}))?|spend_limit", re.ASCII)
_MINUTES = {"five_hour": 300, "seven_day": 10_080}
_PERIODS = {"daily": 1_440, "weekly": 10_080, "monthly": 43_200}
_USED_UP = re.compile(
    r"(Claude (AI )?usage|5-hour|Session|Weekly|Opus weekly) limit reached"
    r"|You['’]ve (hit|reached) your [\w -]{0,30}limit|You['’]re out of (extra )?usage"
)


class RateLimits:
    def __init__(self, given: object, now: datetime) -> None:
        self.windows: list[Json] = []
        self.shown: list[str] = []
        """For the status line: each window's figures, or why it was skipped."""
        self._now = now
        named = ((_WINDOW.fullmatch(key), mapping(said)) for key, said in mapping(given).items())
        for name, said in [pair for pair in named if pair[0]][:MAX_QUOTA_WINDOWS]:
            if name and None not in (said.get("used_percentage"), said.get("resets_at")):
                self._take(name, said)

    def _take(self, name: re.Match[str], said: Json) -> None:
        minutes = _MINUTES.get(name[1]) or _PERIODS.get(text(said.get("period")) or "")
        scope = name[2] if name[1] else "spend"
        label = quota_text.window_name(minutes, scope) if minutes else scope
        figures = minutes or _PERIODS["monthly"], said["used_percentage"], said["resets_at"]
        try:
            window = quota_figures.window(*figures, self._now)
        except ValueError as error:
            self.shown.append(f"{label} skipped: {error}")
            return
        if minutes:  # A spend limit with no period has no length to be known by.
            self.windows.append(window | {"scope": scope})
        if (reset := datetime.fromisoformat(window["resets_at"])) > self._now:
            used, until = window["used_percent"], quota_text.local_time(reset, self._now)
            self.shown.append(f"{label} {quota_text.percent(used)}, resets {until}")


def says_used_up(message: object) -> bool:
    """Its error `rate_limit` alone may be a passing 429, with an API key."""
    return bool(_USED_UP.match(text(message) or ""))


def refusal_in(row: Json) -> Json:
    """For the `state` that ends a failed turn, if the plan's allowance was the cause."""
    limits, blocks = mapping(row.get("quotaLimits")), mapping(row.get("message")).get("content")
    said = next((text(block.get("text")) for block in mappings(blocks)), None) or ""
    is_marked = row.get("apiError") == "usage_limit_reached" or limits.get("status") == "rejected"
    if not (is_marked or says_used_up(said)):
        return {}
    # Version 1 ends its message with the time.
    ending = re.search(r"\|(\d{10})$", said[:200])
    with suppress(ValueError):
        reset = quota_figures.moment(int(ending[1]) if ending else limits.get("resetsAt"))
        return {"out_of_quota": True, "resets_at": reset.isoformat()}
    return {"out_of_quota": True}
