"""Deciding whether a server cut a prompt, from what was sent and how much it says that it read."""

from typing import NamedTuple

from ullage.proxy.prompts import Prompt
from ullage.proxy.vocabulary import MARKED_TURN_TOKENS, Vocabulary

MARGIN = 1.08
"""An estimate from the vocabulary is never this much too high."""
SMALLEST_WINDOW = 2_048
"""Ollama has never chosen less by itself."""
TELLING_BYTES = 256
USUAL_BYTES, MOST_BYTES = 4, 8
"""In a token, for want of a vocabulary."""


class Measured(NamedTuple):
    """A conversation's latest call."""

    size: int
    """In bytes."""
    tokens: int
    """That were sent, as far as is known."""
    read: int

    @classmethod
    def of(cls, prompt: Prompt, sent: int | None, read: int) -> "Measured | None":
        """In a short prompt, the template's own tokens would spoil the rate."""
        return (
            cls(prompt.size, sent or read, read) if read and prompt.size >= TELLING_BYTES else None
        )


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
    if not ((read or window) and may_not_fit(prompt, window)):
        return None
    room = max(window or SMALLEST_WINDOW, read)
    is_full = bool(window) and read == window
    if vocabulary:
        sent = _sent(prompt, read, vocabulary)
        return sent if sent > room and (is_full or sent > (read or room) * MARGIN) else None

    size = prompt.size
    sent = round(size * earlier.tokens / earlier.size) if earlier else size // USUAL_BYTES
    dense = sum(len(" ".join(one.split()).encode(errors="replace")) for one in prompt.texts)
    has_shrunk = bool(earlier and read and read - earlier.read < (size - earlier.size) / MOST_BYTES)
    is_cut = is_full or dense / MOST_BYTES > room or (has_shrunk and sent > room * MARGIN)
    return max(sent, room + 1) if is_cut else None


def shows_smaller_window(
    prompt: Prompt, read: int, window: int | None, vocabulary: Vocabulary
) -> bool:
    """It should have fitted, and much of it was not read, as after a restart with a new window."""
    return 0 < read * MARGIN**3 < _sent(prompt, read, vocabulary) <= (window or 0)


def _sent(prompt: Prompt, read: int, vocabulary: Vocabulary) -> int:
    """Some templates, such as Llama 3.1's, leave the tools out after a tool's result."""
    sent = vocabulary.tokens_in(prompt)
    if not (prompt.tools and prompt.messages[-1].role == "tool"):
        return sent
    without = sent - vocabulary.count([prompt.tools])
    return without if not read or without / MARGIN <= read <= without * MARGIN**2 else sent
