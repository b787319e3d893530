"""`--workers N`: several Daphne processes accepting from one socket."""

import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable

import click

from dashboard import bootstrap
from ullage.commands.children import end_with_parent

CHECK_SECONDS = 1.0


def supervise(address: str, port: int, count: int, announce: Callable[[], None]) -> None:
    """Replaces a worker that dies, and stops them all when told to stop."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())

    with socket.create_server((address, port), backlog=1024) as listener:
        listener.setblocking(False)

        def start() -> subprocess.Popen[bytes]:
            command = [sys.executable, "-P", "-m", __name__, str(listener.fileno())]
            return subprocess.Popen(command, pass_fds=[listener.fileno()], stdin=subprocess.PIPE)

        workers = [start() for _ in range(count)]
        announce()
        while not stopping.wait(CHECK_SECONDS):
            for index, worker in enumerate(workers):
                if worker.poll() is not None:
                    click.echo(
                        f"A worker ended with {worker.returncode}; starting another.", err=True
                    )
                    workers[index] = start()
    for worker in workers:
        worker.terminate()
    for worker in workers:
        worker.wait()


if __name__ == "__main__":
    end_with_parent()
    bootstrap.set_up(migrate=False)
    from dashboard import daphne_server

    daphne_server.run(f"fd:fileno={sys.argv[1]}", on_ready=lambda tasks: None)
