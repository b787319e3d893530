import os
import shutil
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

DATA = Path(__file__).parents[1] / "data"
ULLAGE = str(Path(sys.executable).with_name("ullage"))

_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_PORTS = iter(range(20_000 + _WORKER * 500, 20_500 + _WORKER * 500))


def eventually(condition, seconds=15):
    """The condition's first true value. The deadline only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.03)
    return value


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or missing(f"{names[0]} is not installed")


def confined(name):
    """A third party's program, which must find no network to call home on."""
    found = program(name)
    if [interface for _, interface in socket.if_nameindex()] != ["lo"]:
        missing(f"{name} runs only where loopback is the whole network: use `make test`")
    return found


def free_port():
    """From this worker's own range, below those that the system hands out."""
    for port in _PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("this worker has used up its ports")


def event(kind, /, session="s", **fields):
    return {"type": kind, "session": session, **fields}


def reading(used, size=None, session="s", **fields):
    return event("usage_update", session, used=used, size=size, **fields)
