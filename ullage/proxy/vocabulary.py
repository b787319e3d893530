"""Counting a text's tokens with the model's own vocabulary, which Ollama hands out on request.

The same text can be one token a byte or one in five, so no fixed rate can tell a cut prompt.
Taking the longest token each time comes within a few percent of the real tokenizer.
"""

import re
from collections import Counter
from collections.abc import Iterable

import httpx

from ullage.json_fields import Json, mapping, text
from ullage.probes import Endpoint, ProbeError
from ullage.probes.ollama import Ollama
from ullage.proxy.prompts import Prompt

SAMPLED_BYTES = 200_000
SAMPLES = 200
TIME_LIMIT = 20.0
MARKED_TURN_TOKENS = 4
SENTENCEPIECE_SPACE = "▁"

_LONGEST_TOKEN = 64
_BYTE = re.compile(r"<0x([0-9A-F]{2})>")
_WORD_START = re.compile(rb"(?<! )(?= [A-Za-z])")
_MARKS_TURNS = re.compile(r"<[|｜]|<start_of_turn>|^RENDERER ", re.MULTILINE)
# Byte-level vocabularies spell each byte as one visible character.
_VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_AS_BYTES = {256 + n: byte for n, byte in enumerate(sorted(set(range(256)) - set(_VISIBLE)))}


class Vocabulary:
    def __init__(self, tokens: Iterable[bytes], per_turn: int = 0, space: str = " ") -> None:
        self.per_turn = per_turn
        """What the template adds when the speaker changes."""
        self._space = space.encode()
        self._tokens = {token for token in tokens if 1 < len(token) <= _LONGEST_TOKEN}
        self._longest: dict[bytes, int] = {}
        for token in self._tokens:
            self._longest[token[:2]] = max(self._longest.get(token[:2], 0), len(token))

    @classmethod
    def of(cls, shown: Json) -> "Vocabulary | None":
        """From the reply of `/api/show`."""
        info = mapping(shown.get("model_info"))
        if not (isinstance(listed := info.get("tokenizer.ggml.tokens"), list) and listed):
            return None
        spelled = [token for token in listed if isinstance(token, str)]
        space = " " if any(token.startswith("Ġ") for token in spelled) else SENTENCEPIECE_SPACE
        if space == " ":
            tokens = (t.translate(_AS_BYTES).encode("latin-1", errors="replace") for t in spelled)
        else:
            pieces = (token for token in spelled if not _BYTE.fullmatch(token))
            tokens = (token.replace(" ", space).encode(errors="replace") for token in pieces)
        template = "\n".join(text(shown.get(name)) or "" for name in ("template", "modelfile"))
        return cls(tokens, MARKED_TURN_TOKENS if _MARKS_TURNS.search(template) else 0, space)

    def tokens_in(self, prompt: Prompt) -> int:
        return self.count(prompt.texts) + prompt.turns * self.per_turn

    def count(self, texts: Iterable[str]) -> int:
        """A very long text is sampled."""
        parts = [one.encode(errors="replace") for one in texts]
        size = sum(map(len, parts))
        if size > SAMPLED_BYTES:
            whole, length = b"".join(parts), SAMPLED_BYTES // SAMPLES
            starts = (n * size // SAMPLES for n in range(SAMPLES))
            parts = [whole[start : start + length] for start in starts]
        words = Counter(word for part in parts for word in _WORD_START.split(part))
        tokens = sum(self._count_word(word) * times for word, times in words.items())
        return round(tokens * size / max(sum(map(len, parts)), 1))

    def _count_word(self, word: bytes) -> int:
        word, place, tokens = word.replace(b" ", self._space), 0, 0
        while place < len(word):
            length = min(self._longest.get(word[place : place + 2], 1), len(word) - place)
            while length > 1 and word[place : place + length] not in self._tokens:
                length -= 1
            place, tokens = place + length, tokens + 1
        return tokens


def fetch(endpoint: Endpoint, model: str) -> Vocabulary | None:
    """It only reads, and does not load the model. The reply is too large for a probe."""
    try:
        reply = httpx.post(
            f"{endpoint.root}/api/show",
            json={"model": model, "verbose": True},
            headers=Ollama().headers(endpoint.read_key()),
            timeout=TIME_LIMIT,
            trust_env=False,
        )
        return Vocabulary.of(mapping(reply.json()))
    except (httpx.HTTPError, ProbeError, ValueError, RecursionError):
        return None
