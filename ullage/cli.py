"""The commands that run beside an agent."""

import logging
import os
from contextlib import closing
from pathlib import Path

import click
from websockets.exceptions import WebSocketException

from ullage import tap as stdio_tap
from ullage.home import data_folder, default_source, find_server
from ullage.link import Link


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--provider",
    metavar="NAME",
    help="The registered provider that the agent starts on, where the agent calls it otherwise.",
)
@click.option("--titles", is_flag=True, help="Also send session titles, which often quote prompts.")
@click.argument("command", nargs=-1, required=True, metavar="-- AGENT_COMMAND...")
def tap(provider: str | None, titles: bool, command: tuple[str, ...]) -> None:
    """Run an ACP agent and report its sessions."""
    _log_to_stderr()
    try:
        status = stdio_tap.run(command, provider=provider, titles=titles)
    except OSError as error:
        click.echo(f"ullage: cannot run {command[0]}: {error.strerror}", err=True)
        status = 127 if isinstance(error, FileNotFoundError) else 126
    stdio_tap.exit_like(status)


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def import_files(paths: tuple[Path, ...]) -> None:
    """Send saved OpenAI Agents run states and ADK sessions, from files or folders.

    Importing twice, or on top of live reports, counts nothing twice.
    """
    from ullage import importer  # It loads pydantic, which the tap can start without.

    _log_to_stderr()
    harvest = importer.gather(paths)
    for problem in harvest.problems:
        click.echo(f"ullage: {problem}", err=True)
    try:
        url, token = os.environ.get("ULLAGE_URL"), os.environ.get("ULLAGE_TOKEN")
        with closing(Link(find_server(data_folder(), url, token))) as link:
            importer.send(harvest, link, default_source())
    except (OSError, LookupError, ValueError, WebSocketException) as error:
        raise click.ClickException(f"cannot report ({error}); importing again is safe") from None
    click.echo(
        f"Files imported: {len(harvest.runs):,}. Skipped as something else: "
        f"{len(harvest.skipped):,}. Unreadable: {len(harvest.problems):,}."
    )
    if harvest.problems or link.rejections or not harvest.runs:
        raise SystemExit(1)


def _log_to_stderr() -> None:
    logging.basicConfig(format="ullage: %(message)s")
    logging.getLogger("websockets").setLevel(logging.CRITICAL)
