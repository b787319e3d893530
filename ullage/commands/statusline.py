"""`ullage statusline`, which Claude Code runs often and waits for."""

import json
import os
import select
import sys
from collections.abc import Sequence
from contextlib import suppress

import click

from ullage.client.connection import is_loopback
from ullage.client.home import configured_server, default_source
from ullage.json_fields import Json, mapping
from ullage.sources.claude_code.status_line import Status

MAX_INPUT_BYTES = 1024 * 1024
PATIENCE_SECONDS = 0.25


@click.command()
def statusline() -> None:
    """Print a meter for Claude Code's status line, and report the window's true size."""

    try:
        status = Status(mapping(json.loads(sys.stdin.buffer.read(MAX_INPUT_BYTES))))
    except (ValueError, RecursionError) as error:
        # Claude Code shows standard output, and only of a command that succeeds.
        click.echo(f"ullage: cannot read Claude Code's status JSON ({error})")
        return
    click.echo(str(status).encode())
    if events := status.events():
        report(events)


def report(events: Sequence[Json]) -> None:
    """From a child process, since Claude Code shows the line only once this one has ended."""
    done, working = os.pipe()
    if os.fork():
        os.close(working)
        select.select([done], [], [], PATIENCE_SECONDS)
        return
    try:
        os.setsid()
        for descriptor in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        # The next status line says it all again, so nothing is spooled.
        with suppress(Exception):
            _post(events)
    finally:
        os._exit(0)


def _post(events: Sequence[Json]) -> None:
    """Not over a socket, whose end would mark a session in mid-turn as disconnected."""
    from urllib.request import ProxyHandler, Request, build_opener  # Loads faster than httpx.

    address = configured_server()
    body = json.dumps({"source": default_source(), "events": events}).encode()
    request = Request(f"{address.url.rstrip('/')}/api/v1/events", body)
    request.add_unredirected_header("Authorization", f"Bearer {address.token}")
    proxies = ProxyHandler({} if is_loopback(address.url) else None)
    build_opener(proxies).open(request, timeout=5).close()
