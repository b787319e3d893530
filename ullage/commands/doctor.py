"""`ullage doctor`: follows an event's way to the board, and says where it stops."""

import os
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime

import click

from ullage.client.api_client import Unanswered, ask
from ullage.client.connection import CONNECTION_ERRORS, Connection
from ullage.client.home import Address, configured_server, data_folder, default_source, joined_url
from ullage.client.spool import Spool
from ullage.commands.logs import log_to_stderr
from ullage.json_fields import Json
from ullage.setup import checks
from ullage.setup.checks import Finding

CLOCK_TOLERANCE_SECONDS = 5
_KEPT = "Senders keep theirs until it can."
_REMEDIES = {
    None: "Start `ullage serve`, or correct ULLAGE_URL or `ullage setup --url`.",
    400: "If that is Ullage, add this host name to its ULLAGE_ALLOWED_HOSTS.",
    503: _KEPT,
    401: "Run `ullage setup --url URL` again, or make a new one on the Connect page "
    "and set ULLAGE_TOKEN. "
    "On the server's own machine, restarting `ullage serve` renews it.",
}


@click.command()
def doctor() -> None:
    """Say why an agent on this machine is not showing up. It sends no event."""

    log_to_stderr()
    failed = False
    for level, text in examine():
        colour = {"ok": "green", "note": "yellow", "FAIL": "red"}[level]
        click.echo(f"{click.style(level.ljust(4), colour)}  {text}")
        failed |= level == "FAIL"
    raise SystemExit(int(failed))


def examine() -> Iterator[Finding]:
    source = default_source()
    try:
        address = configured_server()
        yield Finding("ok", f"The server is {address.url}, according to {_told_by()}.")
        sender = ask(address, "sender", source=source)
    except LookupError as error:
        yield Finding("FAIL", f"{str(error)[:1].upper()}{str(error)[1:]}.")
    except Unanswered as error:
        cause = "The token is unknown or revoked" if error.status == 401 else f"No answer: {error}"
        yield Finding("FAIL", f"{cause}. {_REMEDIES.get(error.status, 'Check ULLAGE_URL.')}")
    else:
        if fault := sender.get("cannot_store"):
            yield Finding("FAIL", f"The server cannot store events: {fault}. {_KEPT}")
        yield from _sending(address, sender)
        yield from _showing(sender, source)
        yield from _doubled(address, sender)
    yield from _on_this_machine()


def _told_by() -> str:
    if os.environ.get("ULLAGE_URL"):
        return "ULLAGE_URL"
    return "`ullage setup`" if joined_url(data_folder()) else f"the data folder {data_folder()}"


def _sending(address: Address, sender: Json) -> Iterator[Finding]:
    if sender["scope"] == "read":
        yield Finding(
            "FAIL", f"The token {sender['token']!r} may only read. Sending needs the ingest scope."
        )
        return
    yield Finding(
        "ok",
        f"The token {sender['token']!r} reports as {sender['user']}. "
        f"{address.url}/me/ says who else can see what it sends.",
    )
    try:
        with closing(Connection(address)):
            yield Finding("ok", "The websocket opens.")
    except CONNECTION_ERRORS as error:
        yield Finding(
            "FAIL", f"The websocket does not open ({error}). A proxy must pass Upgrade on /ws/."
        )
    behind = (datetime.fromisoformat(sender["now"]) - datetime.now(UTC)).total_seconds()
    if abs(behind) > CLOCK_TOLERANCE_SECONDS:
        yield Finding(
            "note",
            f"This clock is {abs(behind):,.0f} s off the server's, so readings may look old.",
        )


def _showing(sender: Json, source: str) -> Iterator[Finding]:
    if sender["on_board"]:
        yield Finding("ok", f"Sessions from {source} on the board: {sender['on_board']:,}.")
    elif sender["sessions"]:
        yield Finding(
            "note",
            f"Sessions from {source} are all archived or over a day old. "
            "Choose All time or Archived on the board.",
        )
    else:
        yield Finding(
            "note",
            f"No session has come from {source}. "
            "Run `ullage setup` and start an agent, or see the Connect page.",
        )


def _doubled(address: Address, sender: Json) -> Iterator[Finding]:
    if pages := sender.get("maybe_doubled"):
        yield Finding(
            "note",
            "Some calls may be counted twice: two sources report equal calls with no id in common. "
            f"Keep one source for that agent. See {address.url}{pages[0]}",
        )


def _on_this_machine() -> Iterator[Finding]:
    if waiting := sum(Spool(path, 0).count() for path in data_folder().glob("spool/*.sqlite3")):
        yield Finding(
            "note",
            f"Events waiting in the spool: {waiting:,}. "
            "They go with the next sender that has the same URL and token.",
        )
    yield from checks.examine()
