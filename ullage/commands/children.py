"""For a helper process whose standard input is a pipe from its parent."""

import os
import signal
import threading


def end_with_parent() -> None:
    def wait() -> None:
        os.read(0, 1)  # The pipe closes when the parent ends, however it ends.
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait, daemon=True).start()
