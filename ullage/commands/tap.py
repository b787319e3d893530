"""`ullage tap`: stands between an editor and an ACP agent."""

from functools import partial

import click

from ullage.client.upstreams import Upstream
from ullage.commands import stdio_tap
from ullage.commands.logs import log_to_stderr
from ullage.commands.tap_choices import chosen_translator, reporter_for
from ullage.commands.upstream_options import key_env_option, upstream_from


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--provider",
    metavar="NAME",
    help="The registered provider that the agent starts on, where the agent calls it otherwise.",
)
@click.option("--upstream", metavar="URL", help="Probe the agent's model server from this machine.")
@key_env_option
@click.option("--titles", is_flag=True, help="Also send session titles, which often quote prompts.")
@click.option("--paths", is_flag=True, help="Also send the names of the files that tools use.")
@click.option("--listen", metavar="PORT", type=click.IntRange(0, 65535), help="Relay a websocket.")
@click.option("--to", metavar="ws://…", help="The agent that --listen relays to.")
@click.argument("command", nargs=-1, metavar="-- AGENT_COMMAND...")
def tap(
    provider: str | None,
    titles: bool,
    command: tuple[str, ...],
    listen: int | None = None,
    to: str | None = None,
    paths: bool = False,
    upstream: str | None = None,
    key_env: str = "",
) -> None:
    """Run an ACP agent, or relay its websocket, and report its sessions."""
    log_to_stderr()
    server = None if upstream is None else upstream_from(upstream, key_env)
    if listen is not None and to and not command:
        _relay(listen, to, provider, titles, paths, server)
        return
    if listen is not None or to or not command:
        raise click.UsageError("give either `-- AGENT_COMMAND...`, or both --listen and --to")
    try:
        status = stdio_tap.run(
            command, provider=provider, titles=titles, paths=paths, upstream=server
        )
    except OSError as error:
        click.echo(f"ullage: cannot run {command[0]}: {error.strerror}", err=True)
        status = 127 if isinstance(error, FileNotFoundError) else 126
    stdio_tap.exit_like(status)


def _relay(
    port: int,
    target: str,
    provider: str | None,
    titles: bool,
    paths: bool,
    upstream: Upstream | None,
) -> None:
    import asyncio

    from websockets.exceptions import InvalidURI
    from websockets.uri import parse_uri

    from ullage.commands.websocket_tap import Relay

    try:
        parse_uri(target)
    except (InvalidURI, ValueError):
        raise click.BadParameter(
            "must look like ws://127.0.0.1:3284/acp", param_hint="--to"
        ) from None
    with reporter_for(upstream) as reporter:
        relay = Relay(target, partial(chosen_translator, provider, titles, paths), reporter)
        try:
            asyncio.run(
                relay.run(port, lambda own: click.echo(f"Listening on ws://127.0.0.1:{own}"))
            )
        except OSError as error:
            raise click.ClickException(f"cannot listen on port {port}: {error.strerror}") from None
