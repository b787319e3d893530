"""Deciding whether a server cut a prompt, from what was sent and how much it says that it read."""

from typing import NamedTuple

from ullage.proxy.prompts import Prompt
from ullage.proxy.vocabulary import MARKED_TURN_TOKENS, Vocabulary

MARGIN = 1.08
"""An estimate from the vocabulary is never this much too high."""
SMALLEST_WINDOW = 2_048
"""Ollama has never chosen less by itself."""
USUAL_BYTES, MOST_BYTES = 4, 8
"""In a token, for want of a vocabulary."""


class Measured(NamedTuple):
    """A conversation's latest call."""

    size: int
    """In bytes."""
    tokens: int
    """That were sent, as far as is known."""
    read: int


def may_not_fit(prompt: Prompt, window: int | None) -> bool:
    """No tokenizer makes more than a token of a byte, though one may spell a space in three."""
    spaces = sum(one.count(" ") for one in prompt.texts)
    return prompt.size + 2 * spaces + prompt.turns * MARKED_TURN_TOKENS > (
        window or SMALLEST_WINDOW
    )


def sent_if_cut(
    prompt: Prompt,
    read: int,
    window: int | None,
    vocabulary: Vocabulary | None,
    earlier: Measured | None = None,
) -> int | None:
    """About how many tokens were sent, if they cannot have fitted. `read` is 0 if unknown.

    `earlier` is the call that this one extends.
    """
    room = max(window or SMALLEST_WINDOW, read)
    is_full = bool(window) and read == window
    if vocabulary:
        sent = vocabulary.tokens_in(prompt)
        return sent if sent > room and (is_full or sent > (read or room) * MARGIN) else None

    size = prompt.size
    sent = round(size * earlier.tokens / earlier.size) if earlier else size // USUAL_BYTES
    dense = sum(len(" ".join(one.split()).encode(errors="replace")) for one in prompt.texts)
    has_shrunk = bool(earlier and read and read - earlier.read < (size - earlier.size) / MOST_BYTES)
    is_cut = is_full or dense / MOST_BYTES > room or (has_shrunk and sent > room * MARGIN)
    return max(sent, room + 1) if is_cut else None
