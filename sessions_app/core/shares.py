"""Splitting tokens that the provider counted among items whose own tokens are only estimated."""

from collections.abc import Sequence

from sessions_app.core.stored_contents import Listed

OVERHEAD = 4
"""Tokens around any item, such as its role."""
CHARACTERS_A_TOKEN = 4
UNSIZED = 1_500
"""Tokens of an image or the like, where nothing else bounds it."""


def guess(item: Listed) -> float | None:
    """None for an item whose size says nothing."""
    if item.estimate is not None:
        return item.estimate + OVERHEAD
    return None if item.size is None else item.size / CHARACTERS_A_TOKEN + OVERHEAD


def guessed(items: Sequence[Listed], scale: float) -> float:
    return scale * sum(guess(item) or 0 for item in items)


def most(item: Listed) -> float:
    """More than this, it cannot explain. Without an estimate, each character may be a token."""
    return 8 * OVERHEAD + ((item.size or 0) if item.estimate is None else 2 * item.estimate)


def in_proportion(tokens: int, weights: Sequence[float]) -> list[int]:
    """Whole numbers that add up to `tokens`."""
    total, so_far, given, parts = sum(weights), 0.0, 0, []
    for weight in weights:
        so_far += weight
        parts.append(round(tokens * so_far / total) - given if total else 0)
        given += parts[-1]
    if parts:
        parts[-1] += tokens - given
    return parts


def split(tokens: int, items: Sequence[Listed], scale: float, *, whole: bool = False) -> list[int]:
    """Each item's tokens. Unless `whole`, they add up to less if the items are too small for all.

    `scale` is the provider's tokens for each that is guessed.
    """
    guesses = [guess(item) for item in items]
    sized = guessed(items, scale)
    if unsized := guesses.count(None):
        each = max((tokens - sized) / unsized, OVERHEAD)
        return in_proportion(tokens, [each if g is None else g * scale for g in guesses])
    if not whole and tokens > max(scale, 1) * sum(map(most, items)):
        tokens = min(round(sized), tokens)
    return in_proportion(tokens, [g or 0 for g in guesses])
