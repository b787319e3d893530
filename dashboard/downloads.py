"""Sending a streamed response no faster than its client reads.

Daphne takes whatever the application writes, and keeps in memory what it cannot yet send.
"""

import asyncio
import socket
from contextlib import suppress
from typing import Any

from daphne import http_protocol
from daphne.server import Server

STALLED_SECONDS = 120.0
UNSENT_BYTES = 96 * 1024
"""What the kernel may hold. With its usual megabytes, a slow reader would look stalled."""

_Request: Any = http_protocol.WebRequest
_handle_reply = Server.handle_reply


class Pace:
    """Twisted pauses this while the connection's buffer is full."""

    def __init__(self) -> None:
        self.has_room = asyncio.Event()
        self.has_room.set()

    def pauseProducing(self) -> None:
        self.has_room.clear()

    def resumeProducing(self) -> None:
        self.has_room.set()

    def stopProducing(self) -> None:
        """Django hears of the disconnection, and cancels whatever waits here."""


class Request(_Request):  # type: ignore[misc]
    producer: Pace | None

    async def wait_for_room(self) -> None:
        # A response of known length is in memory already, and still has its database connection.
        if self.channel is None or self.responseHeaders.hasHeader(b"Content-Length"):
            return
        pace = self.producer or self._start_pacing()
        try:
            async with asyncio.timeout(STALLED_SECONDS):
                await pace.has_room.wait()
        except TimeoutError:
            self._break_off()

    def finish(self) -> None:
        if self.producer and self.channel:
            self.unregisterProducer()
        super().finish()

    def handle_exception(self, exception: Exception) -> None:
        # Daphne would try to begin an error page, fail, and never tidy up a connection again.
        if self._response_started:
            self._break_off()
        else:
            super().handle_exception(exception)

    def _start_pacing(self) -> Pace:
        with suppress(AttributeError, OSError):  # Not every transport is TCP.
            handle = self.transport.getHandle()
            handle.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, UNSENT_BYTES)
        self.registerProducer(pace := Pace(), True)
        return pace

    def _break_off(self) -> None:
        """With a reset, so that the client cannot take a part for the whole."""
        if self.channel:
            self.transport.abortConnection()


async def _reply_in_step(server: Server, protocol: object, message: dict[str, Any]) -> None:
    await _handle_reply(server, protocol, message)
    if message.get("more_body") and isinstance(protocol, Request):
        await protocol.wait_for_room()


def install() -> None:
    http_protocol.WebRequest = Request
    Server.handle_reply = _reply_in_step
