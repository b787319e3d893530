"""Runs an ACP agent with its stdio, signals and exit status passed through, and watches."""

import os
import select
import signal
import subprocess
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NoReturn

from ullage.client.reporter import Reporter
from ullage.sources.acp import Translator
from ullage.sources.acp.observer import Observer

CHUNK_BYTES = 64 * 1024
STDIN, STDOUT = 0, 1
FORWARDED_SIGNALS = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGWINCH")


def run(command: Sequence[str], *, provider: str | None = None, titles: bool = False) -> int:
    """Returns the agent's exit status, negative for a signal. Raises OSError if it cannot start."""
    agent_stdin, to_agent = os.pipe()
    from_agent, agent_stdout = os.pipe()
    exited, announce_exit = os.pipe()
    agent = subprocess.Popen(command, stdin=agent_stdin, stdout=agent_stdout, close_fds=False)
    for number in (signal.Signals[name] for name in FORWARDED_SIGNALS):
        signal.signal(number, lambda received, _: agent.send_signal(received))
    os.close(agent_stdin)
    os.close(agent_stdout)

    with Reporter() as reporter:
        observer = Observer(Translator(provider=provider, titles=titles), reporter)
        _start_relay(STDIN, to_agent, partial(observer.see, "client"), exited)
        output = _start_relay(from_agent, STDOUT, partial(observer.see, "agent"), exited)
        status = agent.wait()
        os.close(announce_exit)
        output.join()
        observer.finish()
    return status


def exit_like(status: int) -> NoReturn:
    """End this process the way the agent ended."""
    if status < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset.
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    raise SystemExit(status)


def _start_relay(
    source: int, target: int, see: Callable[[bytes], None], exited: int
) -> threading.Thread:
    thread = threading.Thread(target=_relay, args=(source, target, see, exited), daemon=True)
    thread.start()
    return thread


def _relay(source: int, target: int, see: Callable[[bytes], None], exited: int) -> None:
    with suppress(OSError):
        # Waiting for end of file alone would hang on a child that the agent left behind.
        while source in select.select([source, exited], [], [])[0]:
            chunk = os.read(source, CHUNK_BYTES)
            if not chunk:
                break
            # Seen before it is passed on, so that a request is always seen before its response.
            see(chunk)
            _write_all(target, chunk)
    # Each side learns that the other has gone, as it would without the tap.
    _hang_up(target)
    _hang_up(source)


def _write_all(target: int, chunk: bytes) -> None:
    rest = memoryview(chunk)
    while rest:
        try:
            rest = rest[os.write(target, rest) :]
        except BlockingIOError:
            select.select([], [target], [])


def _hang_up(descriptor: int) -> None:
    """Close it without freeing its number, which a socket could otherwise take for stdout."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, descriptor)
    os.close(nowhere)
