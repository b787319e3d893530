"""`ullage serve`: safe to repeat, and in need of no configuration."""

import atexit
import errno
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import click

from dashboard import bootstrap, environment
from dashboard.workers import supervise
from sessions_app.background import Tasks
from ullage import Reporter
from ullage.client.home import ignore_joined_server

EVERY_INTERFACE = ("0.0.0.0", "::")


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
@click.option("--demo", is_flag=True, help="Play scripted sessions in a throwaway data folder.")
@click.option("--watch", is_flag=True, help="Also follow the terminal agents on this machine.")
@click.option("--titles", is_flag=True, help="With --watch, show session names and git branches.")
@click.option("--paths", is_flag=True, help="With --watch, show the names of files that tools use.")
@click.option("--workers", default=1, type=click.IntRange(1, 64), help="Processes on this port.")
def serve(
    host: str,
    port: int,
    demo: bool,
    workers: int,
    watch: bool = False,
    titles: bool = False,
    paths: bool = False,
) -> None:
    """Migrate the database and run the dashboard."""
    flags = ["--titles"] * titles + ["--paths"] * paths
    if flags and not watch:
        raise click.UsageError(f"{flags[0]} goes with --watch")
    if workers > 1:
        _check_workers(host, demo)
    address, port = _free_address(host, port)
    ignore_joined_server()
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    reachable = f"[{reachable}]" if ":" in reachable else reachable
    own_names = [reachable, socket.gethostname()] if host in EVERY_INTERFACE else [reachable]
    allowed = [*environment.names("ULLAGE_ALLOWED_HOSTS"), *own_names]
    os.environ["ULLAGE_ALLOWED_HOSTS"] = ",".join(allowed)

    with ExitStack() as cleanup:
        if demo:
            _use_throwaway_home()
        bootstrap.set_up()
        with bootstrap.plain_errors():
            greeting = _publish(f"http://{reachable}:{port}")

        def announce() -> None:
            threading.Thread(target=_deliver_local_spool, daemon=True).start()
            click.echo(greeting)
            if watch:
                _start_watcher(cleanup, flags)

        if workers > 1:
            supervise(address, port, workers, announce)
        else:
            _run_alone(address, port, announce, demo)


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


def _use_throwaway_home() -> None:
    os.environ["ULLAGE_HOME"] = home = tempfile.mkdtemp(prefix="ullage-demo-")
    # Registered before the demo's reporters, so that it runs after they have spooled.
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    Path(home, "demo").touch()
    click.echo(f"To use other commands on this demo, set ULLAGE_HOME={home}")
    for name in ("ULLAGE_DATABASE_URL", "ULLAGE_REDIS_URL", "ULLAGE_URL", "ULLAGE_TOKEN"):
        os.environ.pop(name, None)


def _publish(url: str) -> str:
    from sessions_app import accounts
    from sessions_app.management.base import find_user

    admin = find_user(None)
    accounts.publish_address(url, admin)
    link = accounts.sign_in_link(admin)
    return f"Ullage is running. Sign in as {admin} with this link, which works once:\n\n  {link}\n"


def _run_alone(address: str, port: int, announce: Callable[[], None], demo: bool) -> None:
    from daphne.endpoints import build_endpoint_description_strings

    from dashboard import daphne_server
    from sessions_app.demo import start_demo

    def ready(tasks: Tasks) -> None:
        if demo:
            tasks.start(start_demo())
        announce()

    (endpoint,) = build_endpoint_description_strings(host=address, port=port)
    if not daphne_server.run(f"{endpoint}:backlog=1024", ready):
        raise click.ClickException(f"cannot listen on {address} port {port}")


def _check_workers(host: str, demo: bool) -> None:
    shared = environment.text("ULLAGE_DATABASE_URL").startswith("postgres")
    if demo or not (shared and environment.text("ULLAGE_REDIS_URL")):
        raise click.ClickException(
            "--workers needs PostgreSQL and Redis, and no --demo: "
            "set ULLAGE_DATABASE_URL and ULLAGE_REDIS_URL"
        )
    if ":" in host:
        raise click.ClickException("--workers needs an IPv4 --host: Daphne shares no IPv6 socket")


def _start_watcher(cleanup: ExitStack, flags: list[str]) -> None:
    """A process of its own, so that reading files does not slow the pages."""
    elsewhere = ("ULLAGE_URL", "ULLAGE_TOKEN")
    local = {name: value for name, value in os.environ.items() if name not in elsewhere}
    script = "from ullage.commands.watch import watch; watch()"
    command = [sys.executable, "-P", "-c", script, "--until-eof", *flags]
    cleanup.enter_context(subprocess.Popen(command, env=local, stdin=subprocess.PIPE))


def _deliver_local_spool() -> None:
    """What senders on this machine left behind while the server was away."""
    with Reporter() as reporter:
        reporter.flush(60)
