"""`ullage proxy`: stands between any client and a self-hosted model server."""

import asyncio
import sys
from urllib.parse import urlsplit

import click

from ullage.client.loopback import is_loopback
from ullage.client.reporter import Reporter
from ullage.commands.logs import log_to_stderr
from ullage.commands.stopping import on_signal
from ullage.commands.upstream_options import key_env_option, upstream_from
from ullage.probes.answers import endpoint_of
from ullage.proxy.observer import Observer
from ullage.proxy.relay import Relay
from ullage.wire import MAX_NAME_LENGTH

LAST_REPORTS_SECONDS = 8.0
SWITCH_SECONDS = 0.0005
"""How long the observer's thread may keep the interpreter from the relay."""


@click.command()
@click.option("--upstream", required=True, metavar="URL", help="The model server to relay to.")
@click.option("--port", required=True, type=click.IntRange(0, 65535), help="Where to listen.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--provider", metavar="NAME", help="What the sessions call this server.")
@click.option("--add-usage", is_flag=True, help="Ask for the counts of streams that have none.")
@key_env_option
def proxy(
    upstream: str, port: int, host: str, provider: str | None, add_usage: bool, key_env: str
) -> None:
    """Relay to a self-hosted model server, and report the calls.

    Only numbers, ids and the names of models and clients are sent. No prompt or key is stored.
    """
    log_to_stderr()
    server = upstream_from(upstream, key_env)
    if is_loopback(upstream) and urlsplit(upstream).port == port:
        raise click.UsageError("--port is the upstream's own, so the proxy would relay to itself")
    if len(provider or "") > MAX_NAME_LENGTH:
        raise click.BadParameter(f"is over {MAX_NAME_LENGTH} characters", param_hint="--provider")
    sys.setswitchinterval(SWITCH_SECONDS)
    root = endpoint_of(server).root
    reporter = Reporter()
    observer = Observer(reporter.send, server, provider)
    try:
        asyncio.run(_serve(Relay(root, observer, add_usage=add_usage), host, port, root))
    except OSError as error:
        raise click.ClickException(f"cannot listen on {host}:{port}: {error.strerror}") from None
    observer.finish(LAST_REPORTS_SECONDS)
    reporter.shutdown(LAST_REPORTS_SECONDS)


async def _serve(relay: Relay, host: str, port: int, root: str) -> None:
    stopping = on_signal()
    async with relay.listening(host, port) as own:
        click.echo(f"Listening on http://{f'[{host}]' if ':' in host else host}:{own}, for {root}")
        await stopping.wait()
