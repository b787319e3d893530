"""Whether the process that wrote an entry still runs. One that is killed leaves its file behind."""

import sys
from pathlib import Path

import psutil

from ullage.sources.claude_code.registry import Entry

CLOCK_SLACK_SECONDS = 2.0


def find(entry: Entry) -> psutil.Process | None:
    """None if it has ended, even where another process has been given its pid since."""
    try:
        process = psutil.Process(entry.pid)
        if sys.platform == "linux" and entry.process_start and entry.process_start.isdecimal():
            # The 22nd field. The second is the program's name, which may hold anything.
            fields = Path(f"/proc/{entry.pid}/stat").read_bytes().rpartition(b")")[2].split()
            is_the_same = fields[19].decode() == entry.process_start
        else:
            is_the_same = process.create_time() <= entry.written_at + CLOCK_SLACK_SECONDS
    except (psutil.Error, OSError):
        return None
    return process if is_the_same and runs(process) else None


def runs(process: psutil.Process) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False


def is_out_of_sight(entry: Entry) -> bool:
    """Whether its pid is a container's, which means nothing here."""
    if not (entry.pid_domain and entry.pid_domain.startswith("linux:")):
        return False
    try:
        return not entry.pid_domain.endswith(str(Path("/proc/self/ns/pid").readlink()))
    except OSError:
        return sys.platform != "linux"
