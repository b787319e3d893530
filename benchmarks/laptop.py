"""The commands that an agent waits for at each step, beside Python's own start.

`python -m benchmarks.laptop FOLDER` times the `ullage` of another environment's `bin` instead.
"""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

import httpx
import psutil

from benchmarks import made_up, servers
from benchmarks.results import Result
from ullage.json_fields import Json

ROUNDS = 21
TARGET = 2.5

# As pip writes it for the entry point in sender/pyproject.toml.
_SENDERS_SCRIPT = """#!{python}
import re
import sys
from ullage.__main__ import main
sys.exit(main())
"""


class Step(NamedTuple):
    name: str
    line: str
    given: Json
    most: float | None = TARGET


class Laptop:
    """A home that `ullage setup` has connected, with its data folder in the usual place."""

    def __init__(self, home: Path, program: Path, server: servers.Running) -> None:
        self.home, self.program = home.resolve(), program
        self.env = {"HOME": str(home), "PATH": f"{home}/bin:/usr/bin:/bin"}
        for folder in (".claude/projects", ".codex/sessions", "bin"):
            (home / folder).mkdir(parents=True)
        _write_script(home / "bin/claude", f"#!/bin/sh\necho '{made_up.VERSION} (Claude Code)'\n")
        token = server.headers["Authorization"].removeprefix("Bearer ")
        options = ["--yes", "--no-service", "--guard", "--url", server.url, "--token", token]
        subprocess.check_output([program, "setup", *options], env=self.env)

    def steps(self) -> list[Step]:
        claude = json.loads((self.home / ".claude/settings.json").read_bytes())
        codex = json.loads((self.home / ".codex/hooks.json").read_bytes())

        def at(settings: Json, event: str, name: str) -> tuple[str, Json]:
            groups = settings["hooks"][event]
            lines = (hook["command"] for group in groups for hook in group["hooks"])
            return next(line for line in lines if f" {name} " in line), made_up.hook_input(event)

        return [
            Step("`statusline`", claude["statusLine"]["command"], made_up.status_input()),
            Step("`hook claude-code` after a tool", *at(claude, "PostToolUse", "hook")),
            Step("`hook codex` after a tool", *at(codex, "PostToolUse", "hook")),
            Step("`hook codex` at a prompt", *at(codex, "UserPromptSubmit", "hook")),
            Step("`hook claude-code` at a turn's end", *at(claude, "Stop", "hook")),
            Step("`guard claude-code`", *at(claude, "PreToolUse", "guard"), most=None),
        ]

    @contextmanager
    def watching(self) -> Iterator[None]:
        """The status line looks whether the watcher runs, and Codex's hook leaves it notes."""
        with subprocess.Popen(
            [self.program, "watch"], env=self.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as watcher:
            try:
                assert watcher.stdout
                watcher.stdout.readline()
                yield
            finally:
                watcher.terminate()

    def milliseconds(self, command: list[str], given: object = None) -> float:
        body, started = json.dumps(given).encode(), time.perf_counter()
        subprocess.run(
            command, input=body, cwd=self.home, env=self.env, stdout=subprocess.PIPE, check=True
        )
        taken = time.perf_counter() - started
        # Its child is still posting, and would slow whatever is timed next.
        while any(one.info["cwd"] == str(self.home) for one in psutil.process_iter(["cwd"])):
            time.sleep(0.02)
        time.sleep(0.05)
        return taken * 1000


def _write_script(path: Path, text: str) -> Path:
    path.write_text(text)
    path.chmod(0o755)
    return path


def _timed(laptop: Laptop, python: Path, label: str) -> Iterator[Result]:
    steps, bare = laptop.steps(), [str(python), "-c", "import json"]
    rounds = [
        [laptop.milliseconds(bare)]
        + [laptop.milliseconds(["/bin/sh", "-c", step.line], step.given) for step in steps]
        for _ in range(ROUNDS)
    ]
    baseline, *times = map(median, zip(*rounds, strict=True))
    for step, taken in zip(steps, times, strict=True):
        yield Result(f"{step.name}, ms, {label}", taken, baseline, most=step.most)


def _of(program: Path, python: Path, package: str) -> Iterator[Result]:
    with servers.scratch() as folder, servers.product(folder) as server:
        laptop = Laptop(folder / "home", program, server)
        with laptop.watching():
            yield from _timed(laptop, python, f"{package}, server up")
            stored = httpx.get(
                f"{server.url}/api/v1/sessions", headers=server.headers, trust_env=False
            )
            if not stored.json()["items"]:
                raise RuntimeError("the commands reported nothing")
            psutil.Process(server.pid).terminate()
            yield from _timed(laptop, python, f"{package}, server down")


def commands() -> Iterator[Result]:
    python = Path(sys.executable)
    yield from _of(servers.BIN / "ullage", python, "full package")
    with servers.scratch() as folder:
        script = _write_script(folder / "ullage", _SENDERS_SCRIPT.format(python=python))
        yield from _of(script, python, "sender")


if __name__ == "__main__":
    installed = Path(sys.argv[1]).absolute()
    for result in _of(installed / "ullage", installed / "python", installed.parent.name):
        print(result, flush=True)
