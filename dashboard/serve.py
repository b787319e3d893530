"""`ullage serve`: safe to repeat, and in need of no configuration."""

import asyncio
import errno
import os
import socket
import tempfile
from contextlib import ExitStack
from pathlib import Path

import click

from dashboard import bootstrap, environment
from ullage import Reporter, wire

EVERY_INTERFACE = ("0.0.0.0", "::")
# Above our own limits, so that we can name the cause. Daphne would only drop the socket.
DAPHNE_MESSAGE_BYTES = 2 * wire.MAX_ACP_FRAME_BYTES


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
@click.option("--demo", is_flag=True, help="Play scripted sessions in a throwaway data folder.")
def serve(host: str, port: int, demo: bool) -> None:
    """Migrate the database and run the dashboard."""
    address, port = _free_address(host, port)
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    reachable = f"[{reachable}]" if ":" in reachable else reachable
    own_names = [reachable, socket.gethostname()] if host in EVERY_INTERFACE else [reachable]
    allowed = [*environment.names("ULLAGE_ALLOWED_HOSTS"), *own_names]
    os.environ["ULLAGE_ALLOWED_HOSTS"] = ",".join(allowed)

    with ExitStack() as cleanup:
        if demo:
            _use_throwaway_home(cleanup)
        bootstrap.set_up()
        with bootstrap.plain_errors():
            greeting = _publish(f"http://{reachable}:{port}")
        _run(address, port, greeting, demo)


def _free_address(host: str, port: int) -> tuple[str, int]:
    """Checked first, so that a second server disturbs nothing of the first's."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as trial:
            return trial.getsockname()[0], trial.getsockname()[1]
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            problem = f"port {port} is already in use; choose another with --port"
        else:
            problem = f"cannot listen on {host} port {port}: {str(error).partition(' (while')[0]}"
        raise click.ClickException(problem) from None


def _use_throwaway_home(cleanup: ExitStack) -> None:
    home = tempfile.TemporaryDirectory(prefix="ullage-demo-", ignore_cleanup_errors=True)
    os.environ["ULLAGE_HOME"] = cleanup.enter_context(home)
    Path(home.name, "demo").touch()
    for name in ("ULLAGE_DATABASE_URL", "ULLAGE_REDIS_URL", "ULLAGE_URL", "ULLAGE_TOKEN"):
        os.environ.pop(name, None)


def _publish(url: str) -> str:
    from sessions_app import accounts
    from sessions_app.management.base import find_user

    admin = find_user(None)
    accounts.publish_address(url, admin)
    link = accounts.sign_in_link(admin)
    return f"Ullage is running. Sign in as {admin} with this link, which works once:\n\n  {link}\n"


def _run(address: str, port: int, greeting: str, demo: bool) -> None:
    from daphne.endpoints import build_endpoint_description_strings
    from daphne.server import Server

    from dashboard.asgi import application
    from sessions_app import runtime
    from sessions_app.demo import start_demo

    def ready() -> None:
        tasks = runtime.start()
        tasks.start(start_demo() if demo else _deliver_local_spool())
        click.echo(greeting)

    server = Server(
        application,
        endpoints=[
            f"{endpoint}:backlog=1024"
            for endpoint in build_endpoint_description_strings(host=address, port=port)
        ],
        ready_callable=lambda: asyncio.get_event_loop().call_soon(ready),
        websocket_timeout=-1,
        websocket_max_message_size=DAPHNE_MESSAGE_BYTES,
        websocket_max_frame_size=DAPHNE_MESSAGE_BYTES,
    )
    server.run()
    if server.abort_start:
        raise click.ClickException(f"cannot listen on {address} port {port}")


async def _deliver_local_spool() -> None:
    """What taps on this machine left behind while the server was away."""
    async with Reporter() as reporter:
        await reporter.aflush(60)
