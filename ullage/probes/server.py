"""The only way in which a probe reaches its provider."""

import json
import os
import re
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter, ValidationError

MAX_REPLY_BYTES = 8 * 1024 * 1024

Shape = TypeVar("Shape")
Replies = dict[str, tuple[int, bytes]]

_STATUS_HINTS = {
    401: "the key is missing or wrong",
    403: "the key is wrong or not allowed to ask",
    404: "check the provider's URL and kind",
    429: "the provider is limiting requests",
    503: "the server is still loading or is overloaded",
}


class ProbeError(Exception):
    """A failure in words that an admin can act on."""


class Unreachable(ProbeError):
    """No reply came."""


class UnexpectedReply(ProbeError):
    """The server answered, but not with what was asked for."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True, slots=True)
class Endpoint:
    kind: str
    url: str
    key_env: str = ""
    self_hosted: bool = True
    recognised: bool = False
    """`kind` was found by `auto`, and another kind of server may since have taken its place."""

    @property
    def root(self) -> str:
        return re.sub(r"/v1(beta)?$", "", self.url.rstrip("/"))

    def read_key(self) -> str:
        if not self.key_env:
            return ""
        key = os.environ.get(self.key_env, "").strip()
        if not key:
            raise ProbeError(f"{self.key_env} is not set in Ullage's environment")
        if not (key.isascii() and key.isprintable()):
            raise ProbeError(f"{self.key_env} holds characters that a key cannot have")
        return key


class Server:
    """Reads JSON from under the provider's root. A repeated request is answered from memory."""

    def __init__(
        self, root: str, client: httpx.AsyncClient, headers: dict[str, str], replies: Replies
    ) -> None:
        self.root = root
        self._client = client
        # Uncompressed, so that the cap on size holds for what is parsed.
        self._headers = {"Accept": "application/json", "Accept-Encoding": "identity", **headers}
        self._replies = replies

    async def get(self, path: str, shape: type[Shape], /, **query: str | int) -> Shape:
        return await self._ask("GET", path, shape, params=query)

    async def post(self, path: str, shape: type[Shape], /, **body: object) -> Shape:
        return await self._ask("POST", path, shape, json=body)

    @staticmethod
    def in_path(model: str) -> str:
        """A model name made safe for a URL's path. Senders choose these names."""
        if {".", "..", ""} & set(re.split(r"[/\\]", model)):
            raise ProbeError("the model's name has a dot segment or an empty one")
        return quote(model, safe="")

    async def _ask(self, method: str, path: str, shape: type[Shape], **options: Any) -> Shape:
        request = json.dumps([method, path, options, self._headers])
        if request not in self._replies:
            self._replies[request] = await self._fetch(method, path, options)
        status, body = self._replies[request]
        # Errors never quote the reply: providers echo keys and local paths in theirs.
        asked = f"{method} {path}"
        if status != 200:
            hint = (
                "redirects are not followed" if 300 <= status < 400 else _STATUS_HINTS.get(status)
            )
            raise UnexpectedReply(f"{asked} gave {status}" + (f": {hint}" if hint else ""), status)
        try:
            return TypeAdapter(shape).validate_json(body)
        except ValidationError as error:
            problem = error.errors()[0]
            if problem["type"] != "json_invalid":
                where = ".".join(map(str, problem["loc"])) or "the top level"
                what = f"JSON of another shape (at {where})"
            else:
                what = "an HTML page, not JSON" if body.lstrip()[:1] == b"<" else "no valid JSON"
            message = f"{asked} gave {what}: check the provider's URL and kind"
            raise UnexpectedReply(message, status) from None

    async def _fetch(self, method: str, path: str, options: dict[str, Any]) -> tuple[int, bytes]:
        body = bytearray()
        try:
            async with self._client.stream(
                method, self.root + path, headers=self._headers, **options
            ) as reply:
                if reply.status_code == 200:
                    async for chunk in reply.aiter_raw():
                        body += chunk
                        if len(body) > MAX_REPLY_BYTES:
                            raise ProbeError(
                                f"{method} {path} gave a reply over {MAX_REPLY_BYTES >> 20} MiB"
                            )
                return reply.status_code, bytes(body)
        except httpx.ConnectError as error:
            raise Unreachable(f"cannot connect to {self.root}: {error}") from None
        except httpx.HTTPError as error:
            raise Unreachable(f"{method} {path} broke off ({type(error).__name__})") from None
