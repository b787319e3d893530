"""Passes every request to the one upstream, and its reply back, byte for byte and as it comes."""

import asyncio
import logging
import socket
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from ipaddress import ip_address

import aiohttp
from aiohttp import web
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from ullage.client import tapped
from ullage.client.home import private_folder
from ullage.client.loopback import is_loopback
from ullage.proxy import agents
from ullage.proxy.added_usage import WithoutUsage, asking_for_usage
from ullage.proxy.call import MAX_BODY_BYTES, Call, decoder, is_model_call
from ullage.proxy.observer import Observer

CONNECT_SECONDS = 30
LONGEST_HEADER = 64 * 1024
SHUTDOWN_SECONDS = 2.0

_OF_ONE_HOP = frozenset(
    {"connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection"}
    | {"te", "trailer", "transfer-encoding", "upgrade", "expect", "host", agents.OWN_HEADER.lower()}
)
_ADDED_BY_THE_LIBRARY = ("Accept", "Accept-Encoding", "Content-Type", "User-Agent")
_STREAMS = ("text/event-stream", "application/x-ndjson")


class _Response(web.StreamResponse):
    absent: tuple[str, ...] = ()
    """The headers that aiohttp would add, and the upstream did not send."""


class Relay:
    def __init__(self, root: str, observer: Observer, *, add_usage: bool = False) -> None:
        self._root, self._observer, self._adds_usage = (
            str(URL(root)).rstrip("/"),
            observer,
            add_usage,
        )
        self._taps = tapped.folder()
        self._is_private = True

    @asynccontextmanager
    async def listening(self, host: str, port: int) -> AsyncIterator[int]:
        """Yields the port. Raises `OSError` if it cannot listen there."""
        self._is_private = is_loopback(f"//[{host}]" if ":" in host else f"//{host}")
        with suppress(OSError):
            private_folder(self._taps.parent)
            private_folder(self._taps)
        application = web.Application(client_max_size=MAX_BODY_BYTES)
        application.router.add_route("*", r"/{path:[\s\S]*}", self._handle)
        application.on_response_prepare.append(_leave_out_defaults)
        silent = logging.Logger("silent", logging.CRITICAL + 1)  # It would quote a bad request.
        sizes = dict.fromkeys(("max_line_size", "max_field_size"), LONGEST_HEADER)
        runner = web.AppRunner(
            application,
            handler_cancellation=True,
            shutdown_timeout=SHUTDOWN_SECONDS,
            access_log=None,
            logger=silent,
            auto_decompress=False,
            **sizes,  # type: ignore[arg-type]
        )
        async with aiohttp.ClientSession(
            # A body that is passed on as it comes cannot be sent again on a stale connection.
            connector=aiohttp.TCPConnector(limit=0, force_close=True),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=_ADDED_BY_THE_LIBRARY,
            auto_decompress=False,
            max_line_size=LONGEST_HEADER,
            max_field_size=LONGEST_HEADER,
        ) as self._client:
            await runner.setup()
            try:
                await web.TCPSite(runner, host, port).start()
                yield runner.addresses[0][1]
            finally:
                await runner.cleanup()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        if self._is_private and not _is_own_name(request.headers.get("Host", "localhost")):
            # Or any web page could reach the model server, by a name that it points at loopback.
            return _error(403, "the proxy answers only to this machine's own names")
        if not is_model_call(request.method, request.path):
            return await self._pass(request, request.content if request.body_exists else None)
        call = Call(request.path, request.headers)
        try:
            call.tap = await self._tap_behind(request)
            return await self._pass_call(request, call)
        except (asyncio.CancelledError, ConnectionError):
            call.was_abandoned = not call.reply.is_complete
            raise
        finally:
            with suppress(Exception):
                call.reply.finish()
            self._observer.end(call)

    async def _tap_behind(self, request: web.Request) -> int | None:
        """Now, while the client's connection is sure to be open."""
        peer = request.transport and request.transport.get_extra_info("peername")
        if agents.session_in(request.headers) or not (peer and tapped.taps_in(self._taps)):
            return None
        return await asyncio.to_thread(tapped.tap_behind, peer[1], self._taps)

    async def _pass_call(self, request: web.Request, call: Call) -> web.StreamResponse:
        if not (self._adds_usage and (request.content_length or 0) < MAX_BODY_BYTES):
            return await self._pass(request, self._copying(request, call), call)
        call.body = body = await request.read()
        self._observer.begin(call)
        changed = asking_for_usage(request.path, body)
        return await self._pass(request, changed or body, call, WithoutUsage() if changed else None)

    async def _copying(self, request: web.Request, call: Call) -> AsyncIterator[bytes]:
        chunks: list[bytes] = []
        size, is_whole = 0, False
        while not is_whole:
            chunk = await request.content.readany()
            size, is_whole = size + len(chunk), request.content.at_eof()
            chunks.append(chunk) if size <= MAX_BODY_BYTES else chunks.clear()
            if is_whole and chunks:  # Before the last piece goes, since the reply may come at once.
                call.body, chunks = b"".join(chunks), []
                self._observer.begin(call)
            yield chunk

    async def _pass(
        self,
        request: web.Request,
        body: object,
        call: Call | None = None,
        without: WithoutUsage | None = None,
    ) -> web.StreamResponse:
        headers = _end_to_end(request.headers)
        if without:
            headers.popall("Content-Length", None)
            headers["Accept-Encoding"] = "identity"
        # Only the path is taken from the request, whatever host it names.
        url = URL(self._root + request.rel_url.raw_path_qs, encoded=True)
        try:
            answer = await self._client.request(
                request.method, url, headers=headers, data=body, allow_redirects=False
            )
        except (aiohttp.ClientError, TimeoutError) as error:
            return _error(
                502, f"the proxy got no answer from {self._root} ({type(error).__name__})"
            )
        try:
            return await self._answer(request, answer, call, without)
        finally:
            answer.close()  # Which is what makes the server stop generating.

    async def _answer(
        self,
        request: web.Request,
        answer: aiohttp.ClientResponse,
        call: Call | None,
        without: WithoutUsage | None,
    ) -> web.StreamResponse:
        headers, see = _end_to_end(answer.headers), _reader(answer, call)
        if without := without if answer.content_type == _STREAMS[0] else None:
            headers.popall("Content-Length", None)
        response = _Response(status=answer.status, reason=answer.reason, headers=headers)
        response.absent = tuple(n for n in ("Server", "Content-Type", "Date") if n not in headers)
        await response.prepare(request)
        try:
            async for chunk in answer.content.iter_any():
                if call and not call.reply.is_complete:
                    call.answered_at = time.time()
                try:
                    await response.write(without(chunk) if without else chunk)
                finally:
                    see(chunk)
        except aiohttp.ClientPayloadError:
            if call:
                call.reply.has_failed = True
            if request.transport:
                request.transport.close()  # So that the client too sees the reply break off.
            return response
        await response.write_eof(without.rest if without else b"")
        return response


def _reader(answer: aiohttp.ClientResponse, call: Call | None) -> Callable[[bytes], None]:
    if call is None:
        return lambda chunk: None
    call.status, reply, decoded = answer.status, call.reply, decoder(answer.headers)
    reply.has_failed = answer.status >= 400
    reply.is_stream = answer.content_type in _STREAMS

    def see(chunk: bytes) -> None:
        with suppress(Exception):  # Watching never harms the watched.
            reply.feed(decoded(chunk))

    return see


async def _leave_out_defaults(request: web.Request, response: web.StreamResponse) -> None:
    for name in response.absent if isinstance(response, _Response) else ():
        response.headers.popall(name, None)


def _end_to_end(headers: CIMultiDictProxy[str]) -> CIMultiDict[str]:
    listed = {name.strip() for name in headers.get("Connection", "").lower().split(",")}
    dropped = _OF_ONE_HOP | listed
    return CIMultiDict((name, v) for name, v in headers.items() if name.lower() not in dropped)


def _is_own_name(host: str) -> bool:
    """As Ollama itself judges, which it cannot do for a request that the proxy passes on."""
    try:
        name = URL(f"//{host}").host or ""
    except ValueError:
        return False
    with suppress(ValueError):
        return bool(ip_address(name))
    is_local = name.endswith((".localhost", ".local", ".internal"))
    return is_local or name in ("localhost", socket.gethostname().lower())


def _error(status: int, message: str) -> web.Response:
    return web.json_response({"error": {"type": "proxy_error", "message": message}}, status=status)
