"""Which figures of a plan's quota can be true. Senders and the server judge alike."""

from datetime import UTC, datetime, timedelta

from ullage import wire
from ullage.json_fields import Json

LONGEST_OVER = timedelta(days=90)
"""An idle session may repeat a window that ended this long ago."""


def window(minutes: object, percent: object, resets_at: object, at: datetime) -> Json:
    """One of a `quota` event's windows, from an agent's figures. Raises `ValueError`."""
    if type(minutes) is not int or not 1 <= minutes <= wire.MAX_QUOTA_MINUTES:
        raise ValueError(f"its length is not from 1 to {wire.MAX_QUOTA_MINUTES:,} minutes")
    if type(percent) not in (int, float) or not _is_percentage(percent):
        raise ValueError(f"its percentage is not a number from 0 to {wire.MAX_QUOTA_PERCENT:,}")
    check_reset(reset := moment(resets_at), minutes, at)
    return {"minutes": minutes, "used_percent": percent, "resets_at": reset.isoformat()}


def check_reset(resets_at: datetime, minutes: int, at: datetime) -> None:
    """Raises `ValueError`. The latest reset names the present window, so a wild one would stick."""
    length = timedelta(minutes=minutes)
    if resets_at - at > length + max(length, timedelta(days=1)):
        raise ValueError(f"its reset is too far away for a window of {minutes:,} minutes")
    if at - resets_at > LONGEST_OVER:
        raise ValueError(f"its reset is over {LONGEST_OVER.days} days before the reading")


def moment(given: object) -> datetime:
    """From epoch seconds or RFC 3339. Raises `ValueError`."""
    try:
        if isinstance(given, str) and (found := datetime.fromisoformat(given)).tzinfo:
            return found.astimezone(UTC)
        if isinstance(given, int | float) and given > 1:
            return datetime.fromtimestamp(given, UTC)
    except (ValueError, OverflowError, OSError):
        pass
    raise ValueError("its reset is not a time")


def _is_percentage(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value <= wire.MAX_QUOTA_PERCENT
