"""`ullage guard`, as click lists and runs it."""

import click

from ullage.commands.quick.guard import run


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", metavar="AGENT", nargs=-1, type=click.UNPROCESSED)
def guard(arguments: tuple[str, ...]) -> None:
    """Be a hook of AGENT, which is claude-code or codex, and stop it once a budget is spent.

    `ullage setup --guard` has the agent run this before each prompt and each tool.
    """
    run(arguments[0] if arguments else "")
