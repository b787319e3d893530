"""The model servers that are probed from this machine. Only its user names one, never an event."""

import json
import re
from dataclasses import asdict, dataclass
from urllib.parse import urlsplit

from ullage.client.home import data_folder, private_folder, write_private
from ullage.client.loopback import is_local, is_loopback
from ullage.urls import has_host

FILE = "providers.json"
_KEY_VARIABLE = re.compile(r"ULLAGE_KEY_\w+")


@dataclass(frozen=True, slots=True)
class Upstream:
    url: str
    kind: str = "auto"
    key_env: str = ""
    names: tuple[str, ...] = ()
    """What sessions call it: its name, then its aliases."""

    def __post_init__(self) -> None:
        """Raises `ValueError`, in words that never repeat the URL, which may hold a password."""
        if not (has_host(self.url, "http", "https") and self.url.isprintable()) or " " in self.url:
            raise ValueError("give the server's root, such as http://127.0.0.1:11434")
        parts = urlsplit(self.url)
        if parts.username or parts.password or parts.query or parts.fragment:
            raise ValueError("leave passwords and queries out of the URL")
        if self.key_env and not _KEY_VARIABLE.fullmatch(self.key_env):
            raise ValueError("the name of a key's variable must start with ULLAGE_KEY_")

    @property
    def other_host(self) -> str | None:
        """Unless it runs on this very machine."""
        host = urlsplit(self.url).hostname
        return None if is_loopback(self.url) or host == "0.0.0.0" else host

    def is_named(self, provider: str | None) -> bool:
        return (provider or "").casefold() in map(str.casefold, self.names)


def if_local(url: object) -> Upstream | None:
    """For an agent's own setting, which is followed only to this machine or a private network."""
    try:
        upstream = Upstream(str(url).strip())
    except ValueError:
        return None
    return upstream if is_local(upstream.url) else None


def saved() -> list[Upstream]:
    """As `ullage provider add` left them. Raises `ValueError` if they cannot be read."""
    path = data_folder() / FILE
    try:
        rows = json.loads(path.read_bytes())
        return [Upstream(**row | {"names": tuple(map(str, row["names"]))}) for row in rows]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def save(upstreams: list[Upstream]) -> None:
    text = json.dumps([asdict(one) for one in upstreams], indent=2)
    write_private(private_folder(data_folder()) / FILE, f"{text}\n")


def named(provider: str | None) -> Upstream | None:
    return next((one for one in saved() if one.is_named(provider)), None) if provider else None
