"""Ending a command that listens on a port."""

import asyncio
import signal


def on_signal() -> asyncio.Event:
    """Is set by Ctrl-C or SIGTERM. The loop's own signal handlers do not exist on Windows."""
    stopping, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(
            number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stopping.set)
        )
    return stopping
