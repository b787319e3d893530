"""Meters and counts as short text."""

_EIGHTHS = " ▏▎▍▌▋▊▉"


def compact(value: int) -> str:
    for size, unit in ((10**9, "B"), (10**6, "M"), (10**3, "K")):
        if value >= size:
            return f"{value / size:.4g}{unit}"
    return str(value)


def bar(share: float, width: int = 10) -> str:
    full, part = divmod(int(min(share, 1) * width * 8), 8)
    return ("█" * full + _EIGHTHS[part].strip()).ljust(width, "░")
