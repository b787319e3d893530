"""The data folder, and how a sender finds its server."""

import json
import os
import socket
import tempfile
from dataclasses import dataclass
from pathlib import Path

import platformdirs

LOCAL_SERVER_FILE = "sender.json"


def data_folder() -> Path:
    chosen = os.environ.get("ULLAGE_HOME")
    return Path(chosen).expanduser().absolute() if chosen else platformdirs.user_data_path("ullage")


def private_folder(folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step, readable by its owner alone."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write(text)
    Path(draft.name).replace(path)


def default_source() -> str:
    return os.environ.get("ULLAGE_SOURCE") or socket.gethostname()


@dataclass(frozen=True, slots=True)
class Address:
    url: str
    token: str


def publish_local_server(home: Path, address: Address) -> None:
    text = json.dumps({"url": address.url, "token": address.token})
    write_private(home / LOCAL_SERVER_FILE, text)


def local_server(home: Path) -> Address | None:
    """The server that last ran from this data folder."""
    try:
        published = json.loads((home / LOCAL_SERVER_FILE).read_text())
        return Address(published["url"], published["token"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def configured_server() -> Address:
    """Raises `LookupError` when no server is known."""
    return find_server(data_folder(), os.environ.get("ULLAGE_URL"), os.environ.get("ULLAGE_TOKEN"))


def find_server(home: Path, url: str | None, token: str | None) -> Address:
    if token and not ((token := token.strip()).isascii() and token.isprintable()):
        raise LookupError("ULLAGE_TOKEN holds characters that no token has; copy it again, whole")
    if url and token:
        return Address(url, token)
    local = local_server(home)
    if local is None:
        raise LookupError(
            f"no server has run from {home}; start `ullage serve`, "
            "or set ULLAGE_URL and ULLAGE_TOKEN"
        )
    # The local token is never offered to another address.
    if url and url.rstrip("/").replace("//localhost:", "//127.0.0.1:") != local.url:
        raise LookupError(f"ULLAGE_URL is {url}, so ULLAGE_TOKEN must be set too")
    return Address(local.url, token or local.token)
