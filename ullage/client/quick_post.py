"""Reporting from a command that an agent waits for, such as a hook or its status line.

A child process does the posting, since the agent goes on only once the command has ended.
"""

import json
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ullage.json_fields import Json

if TYPE_CHECKING:
    from ullage.client.home import Address

PATIENCE_SECONDS = 0.25
CHILD_SECONDS = 5.0
MAX_REPLY_BYTES = 64 * 1024


def report(events: Sequence[Json], *, wait: bool = True, child: str = __name__) -> None:
    """Waits for the server's answer for at most `PATIENCE_SECONDS`. Nothing is spooled."""
    with suppress(OSError):
        ended = start_child(child, events)
        if wait:
            for_at_most(PATIENCE_SECONDS, ended)


def post_in_time(events: Sequence[Json]) -> None:
    """In a child."""
    for_at_most(CHILD_SECONDS, lambda: _post(events))


def start_child(module: str, job: object) -> Callable[[], object]:
    """It gets `job` as JSON, and outlives this process. Returns a function that waits for it."""
    import subprocess

    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    else:
        flags = 0
    child = subprocess.Popen(
        # `-P` keeps the files of the agent's project from being imported.
        [sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=flags,
    )
    assert child.stdin
    with child.stdin:
        child.stdin.write(json.dumps(job).encode())
    return child.wait


def for_at_most(seconds: float, work: Callable[[], object]) -> None:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(seconds)


def call(path: str, body: bytes | None = None, address: "Address | None" = None) -> bytes:
    """A route of the configured server's API. Raises `OSError`."""
    from urllib.request import ProxyHandler, Request, build_opener  # Loads faster than httpx.

    from ullage.client.home import configured_server
    from ullage.client.loopback import is_loopback

    address = address or configured_server()
    request = Request(f"{address.url.rstrip('/')}/api/v1/{path}", body)
    request.add_unredirected_header("Authorization", f"Bearer {address.token}")
    proxies = ProxyHandler({} if is_loopback(address.url) else None)
    with build_opener(proxies).open(request) as reply:
        return bytes(reply.read(MAX_REPLY_BYTES))


def _post(events: Sequence[Json]) -> None:
    """Not over a socket, whose end would mark a session in mid-turn as disconnected."""
    from urllib.error import HTTPError

    from ullage.client import health
    from ullage.client.home import configured_server, default_source

    address = configured_server()  # Once, or a refusal could be blamed on the token that follows.
    try:
        call("events", json.dumps({"source": default_source(), "events": events}).encode(), address)
    except HTTPError as error:
        health.note_answer(error.code, address)
    else:
        health.note_answer(200, address)


if __name__ == "__main__":
    post_in_time(json.loads(sys.stdin.buffer.read()))
