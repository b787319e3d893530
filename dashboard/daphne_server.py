"""One Daphne process, which drains before it stops."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable

from daphne.server import Server

from dashboard.asgi import application
from sessions_app import runtime
from sessions_app.background import Tasks
from ullage import wire

# Above our own limits, so that we can name the cause. Daphne would only drop the socket.
MAX_MESSAGE_BYTES = 2 * wire.MAX_ACP_FRAME_BYTES
HANDSHAKE_SECONDS = 60
"""After a restart all sockets open at once, and each waits for its token or sign-in to be read."""


def run(endpoint: str, on_ready: Callable[[Tasks], None]) -> bool:
    """Returns False if it could not listen."""

    stopping = asyncio.Event()

    async def shut_down() -> None:
        await stopping.wait()
        # Python would otherwise wait for ever on a thread that is stuck in the database.
        deadline = threading.Timer(runtime.DRAIN_SECONDS + 2, os._exit, [1])
        deadline.daemon = True
        deadline.start()
        await runtime.drain()
        server.stop()

    def ready() -> None:
        tasks, loop = runtime.start(), asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, stopping.set)
        tasks.start(shut_down())
        on_ready(tasks)

    server = Server(
        application,
        endpoints=[endpoint],
        signal_handlers=False,
        ready_callable=lambda: asyncio.get_event_loop().call_soon(ready),
        request_buffer_size=256 * 1024,
        websocket_timeout=-1,
        websocket_connect_timeout=HANDSHAKE_SECONDS,
        websocket_handshake_timeout=HANDSHAKE_SECONDS,
        websocket_max_message_size=MAX_MESSAGE_BYTES,
        websocket_max_frame_size=MAX_MESSAGE_BYTES,
    )
    server.run()
    return not server.abort_start
