"""How far a long reading of files has come: a bar on a terminal, or lines in a log."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ullage.meter_text import bar

QUIET_SECONDS = {True: 0.1, False: 2.0}


def with_progress(paths: Sequence[Path]) -> Iterator[Path]:
    on_terminal = sys.stdout.isatty()
    sizes = list(map(_size, paths))
    done, total, shown_at = 0, max(sum(sizes), 1), time.monotonic()
    for count, (path, size) in enumerate(zip(paths, sizes, strict=True)):
        if time.monotonic() - shown_at > QUIET_SECONDS[on_terminal]:
            shown_at = time.monotonic()
            line = f"{done * 100 // total}%, file {count + 1:,} of {len(paths):,}"
            shown = f"\r{bar(done / total, 30)} {line}" if on_terminal else f"Reading: {line}\n"
            print(shown, end="", flush=True)
        yield path
        done += size
    if on_terminal:
        print("\r\x1b[K", end="")


def _size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0
