"""Lock files, by which one process knows that another runs."""

import sys
from contextlib import ExitStack
from pathlib import Path


def take(path: Path, held: ExitStack) -> bool:
    from filelock import FileLock, Timeout

    try:
        held.enter_context(FileLock(path, blocking=False))
    except Timeout:
        return False
    return True


if sys.platform == "win32":

    def is_held(path: Path) -> bool:
        with ExitStack() as held:
            return not take(path, held)

else:
    import fcntl

    def is_held(path: Path) -> bool:
        """By the call that filelock makes, since loading it takes longer than starting Python."""
        with path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False
