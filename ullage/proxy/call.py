"""One model call on its way through. The relay writes it, and the observer reads it afterwards."""

import sys
import time
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ullage.proxy.replies import Reply

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_BODY_BYTES = 64 * 1024 * 1024
"""A larger request is relayed all the same, and not reported."""

DAMAGED = (zlib.error, zstd.ZstdError)

_ROUTES = (
    "/completions",
    "/completion",
    "/responses",
    "/v1/messages",
    "/api/chat",
    "/api/generate",
)


def is_model_call(method: str, path: str) -> bool:
    return method == "POST" and path.rstrip("/").endswith(_ROUTES)


def decoder(headers: Mapping[str, str]) -> Callable[[bytes], bytes]:
    """For a copy of a body. What is relayed stays as it is."""
    match headers.get("Content-Encoding", "").lower():
        case "gzip" | "deflate":
            return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress
        case "zstd":
            return zstd.ZstdDecompressor().decompress
    return bytes


@dataclass(slots=True, eq=False)
class Call:
    path: str
    headers: Mapping[str, str]
    """Looked up in any case."""
    tap: int | None = None
    """The process of the tap whose agent made it."""
    body: bytes = b""
    reply: Reply = field(default_factory=Reply)
    began_at: float = field(default_factory=time.time)
    answered_at: float = 0
    """When the reply's counts, or else its latest piece, came. The client had them later."""
    ended_at: float = 0
    status: int = 0
    """Zero until the server answers."""
    was_abandoned: bool = False
    """The client went away first."""
