"""Opening a file of JSON lines, compressed or not, and parsing a line."""

import errno
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase, BufferedReader, FileIO
from pathlib import Path

from ullage.json_fields import Json

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMPRESSED = ".jsonl.zst"

_BUFFER_BYTES = 1024 * 1024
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


def skip_line(file: BufferedIOBase) -> int:
    skipped = 0
    while rest := file.readline(_BUFFER_BYTES):
        skipped += len(rest)
        if rest.endswith(b"\n"):
            break
    return skipped


def parse(line: bytes) -> tuple[list[Json], str | None]:
    """The line's whole records, and what is wrong with the rest of it.

    There may be several, where two writers met or a line's end was lost.
    """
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
