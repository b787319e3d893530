"""`ullage watch`."""

import signal
from pathlib import Path

import click

from ullage.commands import watcher
from ullage.commands.children import end_with_parent
from ullage.commands.logs import log_to_stderr
from ullage.sources import agents


@click.command()
@click.option("--titles", is_flag=True, help="Also send each session's name and git branch.")
@click.option("--paths", "files", is_flag=True, help="Also send the names of files that tools use.")
@click.option("--until-eof", is_flag=True, hidden=True, help="Stop when standard input closes.")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
def watch(
    paths: tuple[Path, ...], until_eof: bool, titles: bool = False, files: bool = False
) -> None:
    """Import the records of terminal agents, then follow them.

    With no PATHS, it reads the folders of Claude Code, Codex, opencode, goose, Gemini CLI and Qwen
    Code. Only numbers, ids, the names of models and tools, and the project folder's name are sent.
    """

    log_to_stderr()
    for path in paths:
        if not path.exists():
            click.echo(f"ullage: {path} does not exist yet; it will be read once it does", err=True)
    if until_eof:
        end_with_parent()
    # Stopping at any moment is safe, since a bookmark is saved only after its acknowledgement.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        watcher.watch(paths or agents.usual_folders(), click.echo, titles=titles, paths=files)
    except KeyboardInterrupt:
        pass
    except OSError as error:
        raise click.ClickException(f"cannot use {error.filename}: {error.strerror}") from None
