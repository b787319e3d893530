"""Runs an ACP agent with its stdio, signals and exit status passed through, and watches."""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NoReturn

from ullage.client import tapped
from ullage.client.reporter import Reporter
from ullage.client.upstreams import Upstream
from ullage.commands.tap_choices import chosen_translator, reporter_for
from ullage.json_fields import Json
from ullage.sources.acp.observer import Observer

CHUNK_BYTES = 64 * 1024
STDIN, STDOUT = 0, 1
FORWARDED_SIGNALS = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGWINCH")
TICK_SECONDS = 0.005
LAST_OUTPUT_TICKS = 100


def run(
    command: Sequence[str],
    *,
    provider: str | None = None,
    titles: bool = False,
    paths: bool = False,
    upstream: Upstream | None = None,
) -> int:
    """Returns the agent's exit status, negative for a signal. Raises OSError if it cannot start."""
    agent_stdin, to_agent = os.pipe()
    from_agent, agent_stdout = os.pipe()
    tapped.note("")
    agent = _start(command, agent_stdin, agent_stdout)
    os.close(agent_stdin)
    os.close(agent_stdout)

    with reporter_for(upstream) as reporter:
        observer = Observer(chosen_translator(provider, titles, paths), _Noting(reporter))
        _Relay(STDIN, to_agent, partial(observer.see, "client"))
        output = _Relay(from_agent, STDOUT, partial(observer.see, "agent"))
        status = agent.wait()
        output.finish()
        observer.finish()
        tapped.note(None)
    return status


class _Noting:
    """Reports events, and notes for a proxy which session was last prompted."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._subagents: set[str] = set()

    def send(self, event: Json) -> None:
        self._reporter.send(event)
        if event.get("parent"):
            self._subagents.add(event["session"])
        is_next = event["type"] == "open" or event.get("state") == "working"
        if is_next and event["session"] not in self._subagents:
            tapped.note(event["session"])


def _start(command: Sequence[str], stdin: int, stdout: int) -> subprocess.Popen[bytes]:
    if sys.platform == "win32":
        # Windows itself finds only `.exe` files, and npm installs agents as `.cmd` files.
        found = [shutil.which(command[0]) or command[0], *command[1:]]
        is_script = found[0].lower().endswith((".cmd", ".bat"))
        line = script_line(found) if is_script else found
        agent = subprocess.Popen(line, stdin=stdin, stdout=stdout, shell=is_script)
        # The console gives these to the agent too, and it is for the agent to end or not.
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, signal.SIG_IGN)
    else:
        agent = subprocess.Popen(command, stdin=stdin, stdout=stdout, close_fds=False)
        for name in FORWARDED_SIGNALS:
            signal.signal(signal.Signals[name], lambda received, _: agent.send_signal(received))
    return agent


def script_line(command: Sequence[str]) -> str:
    """For cmd.exe, to which `&`, `|` and the like are text only between quotes."""
    # Backslashes before a quote are doubled for the program that the script hands them to.
    escaped = (re.sub(r'(\\+)("|\Z)', r"\1\1\2", word).replace('"', '""') for word in command)
    return " ".join(f'"{word}"' for word in escaped)


def exit_like(status: int) -> NoReturn:
    """End this process the way the agent ended."""
    if sys.platform == "win32":
        # A crash's status, such as 0xC0000005, fits Python's exit only as a signed number.
        raise SystemExit(status - 2**32 if status >= 2**31 else status)
    if status < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset.
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    raise SystemExit(status)


class _Relay:
    """Copies one direction on a thread, since Windows cannot wait on several pipes at once."""

    def __init__(self, source: int, target: int, see: Callable[[bytes], None]) -> None:
        self._source, self._target, self._see = source, target, see
        self._is_reading = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def finish(self) -> None:
        """Passes on all that an ended agent wrote, however slowly the editor takes it.

        The end of the file may never come, if the agent left a child behind that holds the pipe.
        """
        ticks = LAST_OUTPUT_TICKS
        while ticks and self._thread.is_alive():
            self._thread.join(TICK_SECONDS)
            ticks -= self._is_reading
        _hang_up(self._target)

    def _run(self) -> None:
        with suppress(OSError):
            while chunk := self._read():
                # Seen before it is passed on, so that a request is always seen before its response.
                self._see(chunk)
                self._write(chunk)
        # Each side learns that the other has gone, as it would without the tap.
        _hang_up(self._target)
        _hang_up(self._source)

    def _read(self) -> bytes:
        self._is_reading = True
        while True:
            try:
                chunk = os.read(self._source, CHUNK_BYTES)
            except BlockingIOError:  # The editor made its pipe non-blocking.
                time.sleep(TICK_SECONDS)
            else:
                self._is_reading = False
                return chunk

    def _write(self, chunk: bytes) -> None:
        rest = memoryview(chunk)
        while rest:
            try:
                rest = rest[os.write(self._target, rest) :]
            except BlockingIOError:
                time.sleep(TICK_SECONDS)


def _hang_up(descriptor: int) -> None:
    """Close it without freeing its number, which a socket could otherwise take for stdout."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, descriptor)
    os.close(nowhere)
