"""Bounding what a JSON text will take in memory, before it is parsed."""

import re
from collections.abc import Iterable, Iterator

CHUNK_BYTES = 128 * 1024
STRING_BYTES = 4096
"""Far more than any id, name or path that is read."""

_CUT_ESCAPE = re.compile(rb"(\\u[dD][89abAB]..)?(\\[^\\]{0,4})?\Z")
_PADDING = re.compile(rb"[ \0]{256,}")


class TooLarge(ValueError):
    pass


def chunks_of(text: bytes) -> Iterator[bytes]:
    return (text[start : start + CHUNK_BYTES] for start in range(0, len(text), CHUNK_BYTES))


def shortened(chunks: Iterable[bytes], *, max_values: int, max_bytes: int) -> bytearray:
    """The same text with only the start of each long string. Raises `TooLarge`.

    An object or array counts as one value more than it has members.
    """
    kept, values, open_string, backslash = bytearray(), 0, b"", b""
    for chunk in chunks:
        # After this, each quotation mark begins or ends a string.
        text = (backslash + chunk).replace(rb"\\", rb"\u005c").replace(rb"\"", rb"\u0022")
        backslash = b"\\" if text.endswith(b"\\") else b""
        parts = (open_string + text.removesuffix(backslash)).split(b'"')
        open_string = b"" if len(parts) % 2 else b'"' + parts.pop()[: STRING_BYTES + 1]

        between = b"".join(parts[::2])
        values += sum(map(between.count, b",[{"))
        if max(map(len, parts)) > STRING_BYTES:
            parts[1::2] = map(_cut, parts[1::2])
            parts[::2] = (_PADDING.sub(b" ", part) for part in parts[::2])
        kept += b'"'.join(parts).replace(rb"\u0022", rb"\"").replace(rb"\u005c", rb"\\")
        if values > max_values:
            raise TooLarge(f"holds over {max_values:,} JSON values")
        if len(kept) > max_bytes:
            raise TooLarge(f"holds over {max_bytes >> 20} MiB besides its long texts")
    kept += open_string + backslash
    return kept


def _cut(string: bytes) -> bytes:
    if len(string) <= STRING_BYTES:
        return string
    start = string[:STRING_BYTES].decode(errors="ignore").encode()
    return start[:-12] + _CUT_ESCAPE.sub(b"", start[-12:])
