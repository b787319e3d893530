"""The commands that run beside an agent."""

import json
import logging
import signal
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import click

from ullage import tap as stdio_tap
from ullage.acp import Translator
from ullage.children import end_with_parent
from ullage.home import configured_server, default_source
from ullage.link import LINK_ERRORS, Link
from ullage.loose import mapping
from ullage.reporter import Reporter


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--provider",
    metavar="NAME",
    help="The registered provider that the agent starts on, where the agent calls it otherwise.",
)
@click.option("--titles", is_flag=True, help="Also send session titles, which often quote prompts.")
@click.option("--listen", metavar="PORT", type=click.IntRange(0, 65535), help="Relay a websocket.")
@click.option("--to", metavar="ws://…", help="The agent that --listen relays to.")
@click.argument("command", nargs=-1, metavar="-- AGENT_COMMAND...")
def tap(
    provider: str | None,
    titles: bool,
    command: tuple[str, ...],
    listen: int | None = None,
    to: str | None = None,
) -> None:
    """Run an ACP agent, or relay its websocket, and report its sessions."""
    _log_to_stderr()
    if listen is not None and to and not command:
        _relay(listen, to, provider, titles)
        return
    if listen is not None or to or not command:
        raise click.UsageError("give either `-- AGENT_COMMAND...`, or both --listen and --to")
    try:
        status = stdio_tap.run(command, provider=provider, titles=titles)
    except OSError as error:
        click.echo(f"ullage: cannot run {command[0]}: {error.strerror}", err=True)
        status = 127 if isinstance(error, FileNotFoundError) else 126
    stdio_tap.exit_like(status)


def _relay(port: int, target: str, provider: str | None, titles: bool) -> None:
    import asyncio

    from websockets.exceptions import InvalidURI
    from websockets.uri import parse_uri

    from ullage.ws_tap import Relay

    try:
        parse_uri(target)
    except (InvalidURI, ValueError):
        raise click.BadParameter(
            "must look like ws://127.0.0.1:3284/acp", param_hint="--to"
        ) from None
    with Reporter() as reporter:
        relay = Relay(target, partial(Translator, provider=provider, titles=titles), reporter)
        try:
            asyncio.run(
                relay.run(port, lambda own: click.echo(f"Listening on ws://127.0.0.1:{own}"))
            )
        except OSError as error:
            raise click.ClickException(f"cannot listen on port {port}: {error.strerror}") from None


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def import_files(paths: tuple[Path, ...]) -> None:
    """Send Claude Code and Codex transcripts, OpenAI Agents run states and ADK sessions.

    Importing twice, or on top of live reports, counts nothing twice.
    """
    from ullage import importer  # It loads pydantic, which the tap can start without.

    _log_to_stderr()
    harvest = importer.gather(paths)
    try:
        with closing(Link(configured_server())) as link:
            importer.send(harvest, link, default_source())
    except LINK_ERRORS as error:
        raise click.ClickException(f"cannot report ({error}); importing again is safe") from None
    finally:
        for problem in harvest.problems:
            click.echo(f"ullage: {problem}", err=True)
    imported = len(harvest.runs) + len(harvest.transcripts)
    click.echo(
        f"Files imported: {imported:,}. Skipped as something else: "
        f"{len(harvest.skipped):,}. Unreadable: {len(harvest.problems):,}."
    )
    if harvest.transcripts:
        click.echo(f"Transcripts: {len(harvest.transcripts):,}. Requests: {harvest.requests:,}.")
    if harvest.problems or link.rejections or not imported:
        raise SystemExit(1)


@click.command()
@click.option("--until-eof", is_flag=True, hidden=True, help="Stop when standard input closes.")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
def watch(paths: tuple[Path, ...], until_eof: bool) -> None:
    """Import Claude Code and Codex transcripts, then follow them.

    With no PATHS, it reads the folders where those agents keep them. Only numbers, ids, model
    names and the project folder's name are sent.
    """
    from ullage.transcripts import places, watcher

    _log_to_stderr()
    for path in paths:
        if not path.exists():
            click.echo(f"ullage: {path} does not exist yet; it will be read once it does", err=True)
    if until_eof:
        end_with_parent()
    # Stopping at any moment is safe, since a bookmark is saved only after its acknowledgement.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        watcher.watch(paths or places.usual_folders(), click.echo)
    except KeyboardInterrupt:
        pass
    except OSError as error:
        raise click.ClickException(f"cannot use {error.filename}: {error.strerror}") from None


@click.command()
def statusline() -> None:
    """Print a meter for Claude Code's status line, and report the window's true size."""
    from ullage.transcripts import statusline as line

    try:
        status = line.Status(mapping(json.loads(sys.stdin.buffer.read(line.MAX_INPUT_BYTES))))
    except (ValueError, RecursionError) as error:
        # Claude Code shows standard output, and only of a command that succeeds.
        click.echo(f"ullage: cannot read Claude Code's status JSON ({error})")
        return
    click.echo(str(status).encode())
    if events := status.events():
        line.report(events)


@click.command()
def doctor() -> None:
    """Say why an agent on this machine is not showing up. It sends no event."""
    from ullage.doctor import examine

    _log_to_stderr()
    failed = False
    for level, text in examine():
        colour = {"ok": "green", "note": "yellow", "FAIL": "red"}[level]
        click.echo(f"{click.style(level.ljust(4), colour)}  {text}")
        failed |= level == "FAIL"
    raise SystemExit(int(failed))


def _log_to_stderr() -> None:
    logging.basicConfig(format="ullage: %(message)s")
    logging.getLogger("websockets").setLevel(logging.CRITICAL)
