"""`ullage statusline`, as click lists and runs it."""

import click

from ullage.commands.quick.statusline import run


@click.command()
@click.option("--quiet", is_flag=True, help="Print only trouble, below another status line.")
def statusline(quiet: bool = False) -> None:
    """Print a meter for Claude Code's status line, and report the window's true size."""

    run(quiet=quiet)
