"""How far a long reading of files has come: a bar on a terminal, or lines in a log."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import TypeVar

QUIET_SECONDS = {True: 0.1, False: 2.0}
"""Between two updates, by whether the output is a terminal."""

File = TypeVar("File", bound=PathLike[str])


def with_progress(paths: Sequence[File]) -> Iterator[File]:
    show = _as_bar if sys.stdout.isatty() else _as_lines
    return show(paths, list(map(_size, paths)))


def _as_bar(paths: Sequence[File], sizes: list[int]) -> Iterator[File]:
    from rich.progress import Progress  # A watcher that runs as a service never needs it.

    with Progress(transient=True, refresh_per_second=1 / QUIET_SECONDS[True]) as progress:
        task = progress.add_task("Reading", total=sum(sizes))
        for count, (path, size) in enumerate(zip(paths, sizes, strict=True), 1):
            progress.update(task, description=f"File {count:,} of {len(paths):,}")
            yield path
            progress.advance(task, size)


def _as_lines(paths: Sequence[File], sizes: list[int]) -> Iterator[File]:
    done, total, shown_at = 0, max(sum(sizes), 1), time.monotonic()
    for count, (path, size) in enumerate(zip(paths, sizes, strict=True), 1):
        if time.monotonic() - shown_at > QUIET_SECONDS[False]:
            shown_at = time.monotonic()
            print(f"Reading: {done * 100 // total}%, file {count:,} of {len(paths):,}", flush=True)
        yield path
        done += size


def _size(path: PathLike[str]) -> int:
    with suppress(OSError):
        return Path(path).stat().st_size
    return 0
