"""`ullage hook`, as click lists and runs it."""

import click

from ullage.commands.quick.hook import run


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", metavar="AGENT", nargs=-1, type=click.UNPROCESSED)
def hook(arguments: tuple[str, ...]) -> None:
    """Be a hook of AGENT, which is claude-code or codex, and report its state.

    `ullage setup` has the agent run this. It reads the agent's JSON, and prints nothing.
    """
    run(arguments[0] if arguments else "")
