"""Describing what enters a context by its size, so that no text need leave the machine."""

import json
from collections.abc import Iterable
from pathlib import PureWindowsPath
from typing import NamedTuple

from ullage.json_fields import Json, mapping, text
from ullage.wire import MAX_ITEMS, MAX_NAME_LENGTH, MAX_TOKENS

SAMPLED = 600
"""Characters, from each of three places in a long text."""

_FILE_ARGUMENTS = ("file_path", "filePath", "absolute_path", "notebook_path", "path")
_KINDS_OF_BYTE = b"".join(
    b"a" if bytes([n]).isalpha()
    else b"0" if bytes([n]).isdigit()
    else b"\n" if n == 10
    else b" " if n <= 32 or 128 <= n < 192
    else b"." if n < 128
    else b"2" if n < 224
    else b"3"
    for n in range(256)
)  # fmt: skip
# Fitted to two public tokenizers, on code, prose, JSON, logs and four other languages.
_TOKENS_FOR = (
    *((b"a", 0.11), (b" a", 0.55), (b".a", 0.82), (b"0a", 2.69), (b"0", 0.88)),
    *((b".", 0.44), (b"\n", 1.64), (b"2", 0.36), (b"3", 0.69)),
)
_encode = json.JSONEncoder(ensure_ascii=False, default=str).encode


class Part(NamedTuple):
    """The arguments of `item`."""

    category: str
    content: object
    names: Json


def estimate(words: str) -> int:
    """Tokens, from the kinds of character. A log has twice as many as prose of its length."""
    sample, length = words, len(words)
    if length > 3 * SAMPLED:
        middles = (length // 6, length // 2, length * 5 // 6)
        sample = "".join([words[at - SAMPLED // 2 : at + SAMPLED // 2] for at in middles])
    kinds = sample.encode(errors="replace").translate(_KINDS_OF_BYTE)
    # Finding that a kind is absent is much quicker than counting none.
    counted = sum([kinds.count(kind) * tokens for kind, tokens in _TOKENS_FOR if kind[0] in kinds])
    return min(round(counted * length / max(len(sample), 1)), MAX_TOKENS)


def item(category: str, content: object = None, **names: object) -> Json:
    """`content` is text, or JSON as the model is shown it. None for an image or the like."""
    described: Json = {"category": category}
    if content is not None:
        words = content if isinstance(content, str) else _as_shown(content)
        described["size"], described["estimate"] = min(len(words), MAX_TOKENS), estimate(words)
    for key, name in names.items():
        if text(name):
            described[key] = _name(name)
    return described


def short_id(call_id: object) -> str | None:
    """Enough to tell a context's tool calls apart, and stored with every result."""
    return _name(call_id)[-12:] if text(call_id) else None


def file_in(arguments: object, folder: str) -> str | None:
    """The file that a tool's call names: its path within the project, or else its name alone."""
    given = next(filter(None, (text(mapping(arguments).get(key)) for key in _FILE_ARGUMENTS)), None)
    if given is None:
        return None
    path = PureWindowsPath(given)  # It splits on both slashes.
    if folder and path.is_relative_to(folder):
        path = path.relative_to(folder)
    return path.name if path.anchor or ".." in path.parts else path.as_posix()


def within_limit(items: Iterable[Json]) -> list[Json]:
    """Past the wire's limit, the smallest are added up by category."""
    listed = list(items)
    if len(listed) <= MAX_ITEMS:
        return listed
    listed.sort(key=lambda one: -one.get("size", 0))
    sums: dict[tuple[str, bool], Json] = {}
    for one in listed[MAX_ITEMS - 14 :]:
        summed = sums.setdefault((one["category"], "size" in one), {"category": one["category"]})
        for key in one.keys() & {"size", "estimate"}:
            summed[key] = min(summed.get(key, 0) + one[key], MAX_TOKENS)
    return [*listed[: MAX_ITEMS - 14], *sums.values()]


def sealed(items: Iterable[Json], saved: Json, request: str, *, own: bool) -> Json:
    """The fields for a request. `saved` remembers the one before, and holds `also` for this one."""
    change = {"items": within_limit(items), **saved.pop("also", {})}
    before = saved.get("request") or ""
    if own and saved.get("was_copied") and 0 < len(before) <= MAX_NAME_LENGTH:
        change.setdefault("follows", before)
    saved |= {"request": request, "was_copied": not own}
    return change


def _as_shown(content: object) -> str:
    try:
        return _encode(content)
    except RecursionError:
        return ""


def _name(name: object) -> str:
    return str(name)[:MAX_NAME_LENGTH].replace("\0", "").encode(errors="replace").decode()
