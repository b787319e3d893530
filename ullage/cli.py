"""The commands that run beside an agent."""

import logging

import click

from ullage import tap as stdio_tap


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
    logging.basicConfig(format="ullage: %(message)s")
    logging.getLogger("websockets").setLevel(logging.CRITICAL)
    try:
        status = stdio_tap.run(command, provider=provider, titles=titles)
    except OSError as error:
        click.echo(f"ullage: cannot run {command[0]}: {error.strerror}", err=True)
        status = 127 if isinstance(error, FileNotFoundError) else 126
    stdio_tap.exit_like(status)
