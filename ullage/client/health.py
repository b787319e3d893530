"""Whether reporting from this machine works: the watcher runs, and the token is accepted.

Hooks and the status line load this, so what is slow to import is left until it is needed.
"""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ullage.client import locks
from ullage.client.folder import data_folder, private_folder
from ullage.names import digest

if TYPE_CHECKING:
    from ullage.client.home import Address

RUNNING = "watcher.lock"
"""The first watcher holds this. Others that run beside it hold `1-watcher.lock` and so on."""
EXPECTED = "watcher-expected"
REFUSED = "refused-tokens"


@contextmanager
def watcher_running() -> Iterator[None]:
    """The system lets go of a lock however its holder ends."""
    folder = private_folder(data_folder())
    names = itertools.chain([RUNNING], (f"{n}-{RUNNING}" for n in itertools.count(1)))
    with ExitStack() as held:
        next(name for name in names if locks.take(folder / name, held))
        (folder / EXPECTED).touch()
        yield


def is_running() -> bool:
    for path in data_folder().glob(f"*{RUNNING}"):
        with suppress(OSError):
            if locks.is_held(path):
                return True
    return False


def forget_watcher() -> None:
    """It was removed on purpose, so its absence is no trouble, here or on the board."""
    from ullage.client.api_client import Unanswered, remove
    from ullage.client.home import configured_server, default_source

    expected = data_folder() / EXPECTED
    if expected.exists():
        expected.unlink(missing_ok=True)
        with suppress(LookupError, Unanswered):
            remove(configured_server(), "watcher", source=default_source())


def note_answer(status: int, address: "Address | None" = None) -> None:
    """The HTTP status with which the server answered a sender, by default the configured one."""
    with suppress(OSError):
        sign = _sign_of_refusal(address)
        if status in (401, 403):
            private_folder(data_folder())
            private_folder(sign.parent)
            sign.touch()
        elif status < 300:
            sign.unlink(missing_ok=True)


def trouble() -> str | None:
    """A few words for the status line."""
    with suppress(OSError):
        if any((data_folder() / REFUSED).glob("*")) and _sign_of_refusal(None).exists():
            return "token refused"
        if (data_folder() / EXPECTED).exists() and not is_running():
            return "watcher stopped"
    return None


def _sign_of_refusal(address: "Address | None") -> Path:
    """One for each token, so that a new token starts clean and another program's is no concern."""
    from ullage.client.home import configured_server

    with suppress(LookupError):
        address = address or configured_server()
    return data_folder() / REFUSED / digest(address and address.token)
