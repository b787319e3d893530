"""Relays an ACP websocket, passing messages, headers and close codes through, and watches."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from urllib.parse import urlsplit, urlunsplit

from websockets.asyncio.client import ClientConnection, connect
from websockets.asyncio.connection import Connection
from websockets.asyncio.server import ServerConnection, serve
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.frames import EXTERNAL_CLOSE_CODES
from websockets.http11 import Request, Response

from ullage.client.loopback import is_loopback
from ullage.client.reporter import Reporter
from ullage.commands.stopping import on_signal
from ullage.json_fields import Json
from ullage.sources.acp import Side, Translator
from ullage.sources.acp.observer import Observer

log = logging.getLogger("ullage")

_OF_ONE_HOP = (
    "host",
    "connection",
    "upgrade",
    "date",
    "server",
    "content-length",
    "transfer-encoding",
)


@dataclass
class _Route:
    send: Callable[[Json], None]


class Relay:
    def __init__(
        self, target: str, new_translator: Callable[[], Translator], reporter: Reporter
    ) -> None:
        self._target = urlsplit(target)
        self._new_translator = new_translator
        self._reporter = reporter
        self._agents: dict[ServerConnection, ClientConnection] = {}
        self._holders: defaultdict[str, set[Connection]] = defaultdict(set)

    async def run(self, port: int, announce: Callable[[int], None]) -> None:
        stopping = on_signal()
        async with serve(
            self._relay,
            "127.0.0.1",
            port,
            process_request=self._call_agent,
            select_subprotocol=lambda client, _: self._agents[client].subprotocol,
            process_response=self._answer_like_agent,
            compression=None,
            max_size=None,
            ping_timeout=None,
        ) as server:
            announce(next(iter(server.sockets)).getsockname()[1])
            await stopping.wait()

    async def _call_agent(self, client: ServerConnection, request: Request) -> Response | None:
        """Before the client is answered, so that a refusal reaches it as the agent gave it."""
        target, asked = self._target, urlsplit(request.path)
        origins = request.headers.get_all("Origin")
        if (target.query or target.username) and not all(map(is_loopback, origins)):
            # Any web page could otherwise reach the agent with the secret that is in `--to`.
            return client.respond(
                HTTPStatus.FORBIDDEN, "The tap lends its secret to no web page.\n"
            )
        path = asked.path if target.path in ("", "/") else target.path
        query = "&".join(dict.fromkeys(filter(None, (target.query, asked.query))))
        offered = ",".join(request.headers.get_all("Sec-WebSocket-Protocol")).split(",")
        try:
            self._agents[client] = await connect(
                urlunsplit((target.scheme, target.netloc, path, query, "")),
                additional_headers=_end_to_end(request.headers),
                subprotocols=[name.strip() for name in offered if name] or None,  # type: ignore[misc]
                user_agent_header=None,
                compression=None,
                max_size=None,
                ping_timeout=None,
                proxy=None if is_loopback(target.geturl()) else True,
            )
        except InvalidStatus as refusal:
            answer = refusal.response
            headers = Headers(
                _end_to_end(answer.headers), **{"Content-Length": str(len(answer.body))}
            )
            return Response(answer.status_code, answer.reason_phrase, headers, answer.body)
        except (OSError, WebSocketException) as error:
            log.warning("cannot reach the agent at %s (%s)", target.hostname, error)
            return client.respond(HTTPStatus.BAD_GATEWAY, "The tap cannot reach the agent.\n")
        return None

    async def _answer_like_agent(
        self, client: ServerConnection, request: Request, response: Response
    ) -> None:
        agent = self._agents.get(client)
        if agent and response.status_code != HTTPStatus.SWITCHING_PROTOCOLS:
            await self._agents.pop(client).close()
        elif agent and agent.response:
            response.headers.update(_end_to_end(agent.response.headers))

    async def _relay(self, client: ServerConnection) -> None:
        agent = self._agents.pop(client)
        observer = Observer(self._new_translator(), _Route(partial(self._report, client)))
        try:
            await asyncio.gather(
                _pass_on(client, agent, "client", observer),
                _pass_on(agent, client, "agent", observer),
            )
        finally:
            await asyncio.to_thread(observer.finish)

    def _report(self, connection: Connection, event: Json) -> None:
        """A session that several connections have loaded closes with the last of them."""
        holders = self._holders[event["session"]]
        if event["type"] == "close":
            holders.discard(connection)
            if holders and connection.close_code is not None:
                return
            self._holders.pop(event["session"], None)
        else:
            holders.add(connection)
        self._reporter.send(event)


async def _pass_on(source: Connection, target: Connection, side: Side, observer: Observer) -> None:
    with suppress(ConnectionClosed):
        async for message in source:
            # Seen before it is passed on, so that a request is always seen before its response.
            if isinstance(message, str):
                observer.see(side, message.replace("\n", " ").encode() + b"\n")
            await target.send(message)
    code = source.close_code
    if code is None:
        return  # It is the target that has gone, which the other direction passes on.
    if code in EXTERNAL_CLOSE_CODES or 3000 <= code < 5000:
        await target.close(code, source.close_reason or "")
    elif code == 1005:
        await target.close()
    else:
        target.transport.abort()


def _end_to_end(headers: Headers) -> list[tuple[str, str]]:
    return [
        (name, value)
        for name, value in headers.raw_items()
        if name.lower() not in _OF_ONE_HOP and not name.lower().startswith("sec-websocket-")
    ]
