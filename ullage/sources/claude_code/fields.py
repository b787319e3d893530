"""What Claude Code's transcripts and its status line have in common."""

from ullage.wire import MAX_COST

AGENT = "claude-code"


def provider_of(model: str) -> str | None:
    return "anthropic" if model.startswith("claude-") else None


def dollars(value: object) -> float | None:
    """None for what is no amount, since a bad cost must not lose the tokens beside it."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return round(value, 10) if 0 <= value <= MAX_COST else None
