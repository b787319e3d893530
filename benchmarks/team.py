"""A company's database, made once for all the groups that measure it."""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks import servers

A_TENTH, WITH_HISTORY, EVERYONE = 5, 50, 205
"""The sizes at which the company is kept, in people."""
LARGE = range(200, 205)
"""The people whose open session is very large."""
LARGE_REQUESTS = 20_000
STAFF = "staff"


@dataclass(frozen=True)
class Person:
    token: str
    cookie: str
    session: str
    """The one that they are working in."""
    page: int


@dataclass(frozen=True)
class Company:
    folder: Path
    staff_cookie: str
    people: list[Person]


@contextmanager
def company(size: int) -> Iterator[Company]:
    """A copy, which the caller may change."""
    with servers.scratch() as folder:
        shutil.copytree(_made(size), folder, dirs_exist_ok=True)
        os.sync()
        listed = json.loads((folder / "people.json").read_text())
        yield Company(folder, listed["staff"], [Person(**one) for one in listed["people"]])


@cache
def _shelf() -> Path:
    """`BENCH_TEAM` names a folder in which to keep them for later runs of the same day."""
    if kept := os.environ.get("BENCH_TEAM"):
        return Path(kept)
    folder = Path(tempfile.mkdtemp(prefix="ullage-team-"))
    atexit.register(shutil.rmtree, folder)
    return folder


def _made(size: int) -> Path:
    folder = _shelf() / str(size)
    if (listing := folder / "people.json").exists():
        return folder
    smaller = max(n for n in (0, A_TENTH, WITH_HISTORY) if n < size)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    earlier = []
    if smaller:
        shutil.copytree(_made(smaller) / "ullage", folder / "ullage")
        earlier = json.loads((_made(smaller) / "people.json").read_text())["people"]
    command = [sys.executable, "-m", "benchmarks.team_history", str(smaller), str(size)]
    added = json.loads(subprocess.check_output(command, env=servers.environment(folder)))
    listing.write_text(json.dumps(added | {"people": earlier + added["people"]}))
    return folder
