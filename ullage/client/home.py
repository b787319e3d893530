"""How a sender finds its server, and what it calls this machine."""

import json
import os
import socket
from dataclasses import dataclass
from pathlib import Path

from ullage.client.folder import data_folder as data_folder
from ullage.client.folder import private_folder as private_folder
from ullage.client.folder import write_private as write_private

LOCAL_SERVER_FILE = "sender.json"
JOINED_SERVER_FILE = "joined.json"
SOURCE_FILE = "source.txt"
LOCAL_ONLY = "ULLAGE_LOCAL_ONLY"


def default_source() -> str:
    return os.environ.get("ULLAGE_SOURCE") or remembered_source() or socket.gethostname()


def remembered_source() -> str | None:
    try:
        return (data_folder() / SOURCE_FILE).read_text("utf-8-sig").strip() or None
    except (OSError, ValueError):
        return None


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


def remember_joined_server(home: Path, address: Address) -> None:
    text = json.dumps({"url": address.url, "token": address.token})
    write_private(private_folder(home) / JOINED_SERVER_FILE, text)


def joined_server(home: Path) -> Address | None:
    """The one given to `ullage setup`. Raises `LookupError` if that is no longer readable."""
    if os.environ.get(LOCAL_ONLY):
        return None
    path = home / JOINED_SERVER_FILE
    try:
        saved = json.loads(path.read_bytes())
        return Address(str(saved["url"]), str(saved["token"]))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        raise LookupError(f"cannot read {path}; run `ullage setup --url URL` again") from None


def joined_url(home: Path) -> str | None:
    try:
        joined = joined_server(home)
    except LookupError:
        return None
    return joined.url if joined else None


def ignore_joined_server() -> None:
    """In this process and its children: what a server itself reports goes to that server."""
    os.environ[LOCAL_ONLY] = "1"


def is_same_server(url: str, other: str) -> bool:
    forms = {one.rstrip("/").replace("//localhost:", "//127.0.0.1:") for one in (url, other)}
    return len(forms) == 1


def configured_server() -> Address:
    """Raises `LookupError` when no server is known."""
    return find_server(data_folder(), os.environ.get("ULLAGE_URL"), os.environ.get("ULLAGE_TOKEN"))


def find_server(home: Path, url: str | None, token: str | None) -> Address:
    """What is given comes first, then the joined server, then the local one."""
    if token and not ((token := token.strip()).isascii() and token.isprintable()):
        raise LookupError("ULLAGE_TOKEN holds characters that no token has; copy it again, whole")
    if url and token:
        return Address(url, token)
    known = [one for one in (joined_server(home), local_server(home)) if one]
    if not known:
        raise LookupError(
            f"no server has run from {home}; start `ullage serve`, "
            "or set ULLAGE_URL and ULLAGE_TOKEN, or join one with `ullage setup --url URL`"
        )
    # A saved token is never offered to another address.
    for server in known:
        if not url or is_same_server(url, server.url):
            return Address(server.url, token or server.token)
    raise LookupError(f"ULLAGE_URL is {url}, so ULLAGE_TOKEN must be set too")
