"""Reading a reply's counts as it passes, whole or as a stream. Of its text, only a hash is kept."""

import hashlib
import json
from collections import Counter

from ullage.json_fields import Json, mapping, mappings, text
from ullage.names import digest
from ullage.sources.refusals import overflow_in
from ullage.wire import MAX_TOKENS

MAX_HELD_BYTES = 16 * 1024 * 1024
"""Of one line of a stream, or of a reply that is no stream."""
DISTINCT_CHARACTERS = 32
"""A shorter reply could be any conversation's."""


class Reply:
    def __init__(self) -> None:
        self.is_stream = False
        self.id: str | None = None
        self.handle: str | None = None
        """By which a later call can go on from this one."""
        self.model: str | None = None
        self.is_complete = False
        """The final counts have come."""
        self.has_failed = False
        self.overflow: Json | None = None
        self._counts: dict[str, int] = {}
        self._pieces = 0
        self._held, self._is_too_long = bytearray(), False
        self._said, self._length = hashlib.sha256(), 0

    @property
    def counts(self) -> dict[str, int]:
        """Where the server gave none, each piece of a stream was at least a token."""
        counts = {"input": 0, "output": 0, **self._counts}
        counts["input"] += counts.pop("uncached", 0)
        if not self.is_complete:
            # Ollama begins a message with a guess at the prompt's size, and names no cache.
            counts["input"] *= "uncached" not in self._counts or "cache_read" in counts
            counts["output"] = max(counts["output"], self._pieces)
        return {name: min(count, MAX_TOKENS) for name, count in counts.items()}

    @property
    def digest(self) -> bytes | None:
        """As `text_digest` gives for the same text in a later prompt."""
        return self._said.digest()[:16] if self._length >= DISTINCT_CHARACTERS else None

    def feed(self, chunk: bytes) -> None:
        *ends, rest = chunk.split(b"\n") if self.is_stream else [chunk]
        for end in ends:
            self._hold(end)
            self.finish()
        self._hold(rest)

    def finish(self) -> None:
        held, self._held, self._is_too_long = self._held, bytearray(), False
        line = held.removeprefix(b"data:").removeprefix(b"error:").strip()
        try:
            if line.startswith(b"{") and isinstance(value := json.loads(line), dict):
                self._read({"error": value} if held.startswith(b"error:") else value)
            elif line.startswith(b"[{") and not self.has_failed:
                self._add_up(mappings(json.loads(line)))
            elif self.has_failed and line:
                self.overflow = self.overflow or overflow_in(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            pass  # That is between the client and its server.

    def _hold(self, piece: bytes) -> None:
        self._is_too_long |= len(self._held) + len(piece) > MAX_HELD_BYTES
        if self._is_too_long:
            self._held.clear()
        else:
            self._held += piece

    def _read(self, value: Json) -> None:
        kind = text(value.get("type")) or ""
        inner = mapping(value.get("message" if kind == "message_start" else "response")) or value
        error = value.get("error") or inner.get("error") or (value if kind == "error" else None)
        if error or (self.has_failed and not self.is_stream):
            self.has_failed, self.overflow = True, self.overflow or overflow_in(error or value)
        self.id = self.id or text(inner.get("id"))
        self.handle = handle_of(value.get("context")) or self.id
        self.model = self.model or text(inner.get("model"))
        if said := _text_in(value, kind):
            bare = _bare(said)
            self._said.update(bare)
            self._length += len(bare)
        self._pieces += bool(said or _has_other_output(value))
        self._count(inner, is_final=kind != "message_start")

    def _add_up(self, results: list[Json]) -> None:
        """llama.cpp answers several prompts with a list."""
        total: Counter[str] = Counter()
        for result in results:
            (one := Reply())._read(result)
            total.update(one.counts)
            self.is_complete = one.is_complete
        self._counts = dict(total)

    def _count(self, value: Json, *, is_final: bool) -> None:
        usage, timings = mapping(value.get("usage")), mapping(value.get("timings"))
        given = mapping(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
        made = mapping(usage.get("completion_tokens_details") or usage.get("output_tokens_details"))
        found = _whole(
            input=usage.get("prompt_tokens", value.get("prompt_eval_count")),
            uncached=None if "prompt_tokens" in usage else usage.get("input_tokens"),
            output=usage.get(
                "completion_tokens", usage.get("output_tokens", value.get("eval_count"))
            ),
            cache_read=given.get("cached_tokens"),
            reasoning=made.get("reasoning_tokens"),
        )
        # Anthropic's input leaves out what the cache held.
        if cached := _whole(
            cache_read=usage.get("cache_read_input_tokens"),
            cache_write=usage.get("cache_creation_input_tokens"),
        ):
            both = self._counts | cached
            found |= cached | {"input": both.get("cache_read", 0) + both.get("cache_write", 0)}
        if value.get("stop") is True:  # llama.cpp's own route.
            found |= _whole(
                input=value.get("tokens_evaluated"), output=value.get("tokens_predicted")
            )
        if any(found.values()):
            self._counts |= found
            self.is_complete = is_final and not _goes_on(value)
        elif timings and not self.is_complete:
            timed = _whole(read=timings.get("prompt_n"), kept=timings.get("cache_n"))
            self._counts |= _whole(input=sum(timed.values()), output=timings.get("predicted_n"))


def text_digest(said: str) -> bytes:
    return hashlib.sha256(_bare(said)).digest()[:16]


def handle_of(context: object) -> str | None:
    """For the tokens that Ollama's `/api/generate` hands out, and takes back to go on."""
    return digest(context) if isinstance(context, list) and context else None


def _bare(said: str) -> bytes:
    """Clients trim and rewrap what they send back."""
    return "".join(said.split()).encode(errors="replace")


def _whole(**counts: object) -> dict[str, int]:
    return {name: n for name, n in counts.items() if type(n) is int and 0 <= n <= MAX_TOKENS}


def _choice(value: Json) -> Json:
    return next(iter(mappings(value.get("choices"))), {})


def _goes_on(value: Json) -> bool:
    """Some servers give the counts so far with every piece."""
    return "delta" in (choice := _choice(value)) and bool(
        not choice.get("finish_reason") and any(mapping(choice["delta"]).values())
    )


def _text_in(value: Json, kind: str) -> str | None:
    if kind == "response.output_text.delta":
        return text(value.get("delta"))
    if kind == "content_block_delta":
        return text(mapping(value.get("delta")).get("text"))
    choice = _choice(value)
    holder = mapping(choice.get("delta") or choice.get("message") or value.get("message"))
    blocks = [value, *mappings(value.get("output"))]
    whole = "".join(
        text(b.get("text")) or "" for one in blocks for b in mappings(one.get("content"))
    )
    plain = (holder.get("content"), choice.get("text"), value.get("response"), value.get("content"))
    return next(filter(None, map(text, plain)), whole or None)


def _has_other_output(value: Json) -> bool:
    delta = mapping(_choice(value).get("delta") or value.get("delta") or value.get("message"))
    return any(map(delta.get, ("reasoning", "reasoning_content", "thinking", "partial_json")))
