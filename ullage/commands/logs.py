import logging
import sys


class _CurrentStderr:
    """A progress bar replaces `sys.stderr` while it shows, to print messages above itself."""

    def write(self, text: str) -> int:
        return sys.stderr.write(text)


def log_to_stderr() -> None:
    logging.basicConfig(format="ullage: %(message)s", stream=_CurrentStderr())
    logging.getLogger("websockets").setLevel(logging.CRITICAL)
