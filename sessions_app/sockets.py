"""What every websocket consumer here shares."""

import json
from typing import Any
from urllib.parse import parse_qsl

from channels.consumer import get_handler_name
from channels.generic.websocket import AsyncWebsocketConsumer

# Daphne lets an application close only with 1000 or 3000-4999.
CLOSE_UNAUTHORISED = 4401
CLOSE_TRY_AGAIN = 4429


class Socket(AsyncWebsocketConsumer):
    async def dispatch(self, message: dict[str, Any]) -> None:
        # Channels would first hop to its one database thread, for every message of every socket.
        await getattr(self, get_handler_name(message))(message)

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
