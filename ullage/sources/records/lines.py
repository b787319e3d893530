"""Opening a file of JSON lines, compressed or not, and parsing a line."""

import errno
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase, BufferedReader, FileIO
from pathlib import Path
from typing import NamedTuple

from pydantic_core import from_json

from ullage.json_fields import Json
from ullage.json_size import CHUNK_BYTES, TooLarge, chunks_of, shortened

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMPRESSED = ".jsonl.zst"
PARSED_WHOLE_BYTES = 2 * 1024 * 1024
MAX_LINE_VALUES = 1_000_000
MAX_KEPT_BYTES = 24 * 1024 * 1024

_BUFFER_BYTES = 64 * 1024
# A crash can leave NUL bytes, and joining two files a byte order mark.
_BETWEEN_RECORDS = " \t\r\0\ufeff"
_decode = json.JSONDecoder().raw_decode


class Damaged(OSError):
    """A compressed file that cannot be read to its end."""


def is_compressed(path: Path) -> bool:
    return path.name.endswith(COMPRESSED)


@contextmanager
def opened(path: Path) -> Iterator[BufferedIOBase]:
    try:
        file = (
            zstd.ZstdFile(path)
            if is_compressed(path)
            else BufferedReader(FileIO(path), _BUFFER_BYTES)
        )
        with file:
            yield file
    except (zstd.ZstdError, EOFError) as error:
        # While the plain file is there, this one is still being written and nothing is lost.
        if not path.with_suffix("").exists():
            raise Damaged(errno.EBADMSG, f"the compressed file is damaged ({error})") from None


class Line(NamedTuple):
    text: bytes
    """Of a long line, without the ends of its long strings. Only its start if it is refused."""
    size: int
    ended: bool
    refusal: str | None = None


def read_line(file: BufferedIOBase, max_bytes: int) -> Line:
    """Takes little memory, however long the line is and whatever it holds."""
    head = file.readline(first := min(PARSED_WHOLE_BYTES, max_bytes))
    size, ended = len(head), head.endswith(b"\n")
    if ended or size < first:
        return Line(head, size, ended)

    def chunks() -> Iterator[bytes]:
        nonlocal size, ended
        yield from chunks_of(head)
        while not ended and size <= max_bytes and (chunk := file.readline(CHUNK_BYTES)):
            size, ended = size + len(chunk), chunk.endswith(b"\n")
            yield chunk

    text, refusal = head, None
    try:
        text = bytes(shortened(chunks(), max_values=MAX_LINE_VALUES, max_bytes=MAX_KEPT_BYTES))
    except TooLarge as error:
        refusal = f"the line {error}"
    if refusal or size > max_bytes:
        while not ended and (chunk := file.readline(_BUFFER_BYTES)):
            size, ended = size + len(chunk), chunk.endswith(b"\n")
    if size > max_bytes:
        text, refusal = head, f"the line is longer than {max_bytes >> 20} MiB"
    return Line(text, size, ended, refusal)


def parse(line: bytes) -> tuple[list[Json], str | None]:
    """The line's whole records, and what is wrong with the rest of it.

    There may be several, where two writers met or a line's end was lost.
    """
    try:
        # Twice as fast as `json`, and what it accepts it reads alike.
        record = from_json(line, allow_inf_nan=False, cache_strings="keys")
    except ValueError:
        record = None
    return ([record], None) if isinstance(record, dict) else _parse_leniently(line)


def _parse_leniently(line: bytes) -> tuple[list[Json], str | None]:
    records: list[Json] = []
    content, end = line.decode("utf-8", "replace").rstrip(), 0
    length = len(content)
    while end < length:
        if content[end] in _BETWEEN_RECORDS:
            end += 1
            continue
        try:
            record, end = _decode(content, end)
        except json.JSONDecodeError as error:
            return records, f"not valid JSON: {error.msg} (column {error.colno})"
        except RecursionError:
            return records, "its JSON is nested too deeply"
        except ValueError as error:
            return records, str(error)
        if not isinstance(record, dict):
            return records, "not a JSON object"
        records.append(record)
    return records, None
