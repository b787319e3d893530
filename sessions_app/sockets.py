"""What every websocket consumer here shares."""

import asyncio
import json
import time
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from channels.consumer import get_handler_name
from channels.exceptions import StopConsumer
from channels.generic.websocket import AsyncWebsocketConsumer

from sessions_app.db.errors import Unavailable

# Daphne lets an application close only with 1000 or 3000-4999.
CLOSE_UNAUTHORISED = 4401
CLOSE_TRY_AGAIN = 4429

_TURN_SECONDS = 0.001


class Socket(AsyncWebsocketConsumer):
    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        # For every message, Channels would start a task and visit its one database thread.
        self.scope, self.base_send = scope, send
        turn_ends = 0.0
        with suppress(StopConsumer):
            while True:
                message = await receive()
                try:
                    await getattr(self, get_handler_name(message))(message)
                except Unavailable:
                    # Not `close`: at the handshake that is a 403, which would blame the token.
                    await self.accept()
                    await self.close(CLOSE_TRY_AGAIN)
                    return
                if time.monotonic() > turn_ends:  # One with a backlog lets the others have a turn.
                    await asyncio.sleep(0)
                    turn_ends = time.monotonic() + _TURN_SECONDS

    async def websocket_disconnect(self, message: Any) -> None:
        await self.disconnect(message["code"])
        raise StopConsumer

    def header(self, name: str) -> str:
        headers: dict[bytes, bytes] = dict(self.scope["headers"])
        return headers.get(name.encode(), b"").decode("latin-1")

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.scope["query_string"].decode("latin-1")))

    async def send_json(self, document: dict[str, Any]) -> None:
        await self.send(json.dumps(document))


class NoSuchSocket(Socket):
    async def connect(self) -> None:
        await self.close()
