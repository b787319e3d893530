"""Choosing a team's server, and checking its token before that is remembered."""

import os
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from ullage.client import home
from ullage.client.api_client import Unanswered, ask
from ullage.client.home import Address


class CannotJoin(Exception):
    pass


class Unreachable(CannotJoin):
    def __init__(self, message: str, address: Address) -> None:
        super().__init__(message)
        self.address = address


class _Refused(CannotJoin):
    pass


def wanted_url(url: str | None, token: str | None) -> str | None:
    """The environment counts too, since hooks and services will not have it. None for no change."""
    url = url or os.environ.get("ULLAGE_URL")
    if not url and (token or os.environ.get("ULLAGE_TOKEN")):
        try:
            url = home.find_server(home.data_folder(), None, None).url
        except LookupError:
            raise CannotJoin("a token needs its server: add --url") from None
    return _tidied(url) if url else None


def unchecked(url: str, token: str | None) -> Address:
    """For a dry run, which asks nobody."""
    return Address(url, (token or _token_in_environment(url) or _saved_token(url) or "").strip())


def checked(url: str, token: str | None, prompt: Callable[[], str]) -> tuple[Address, str]:
    """The address, and the user as whom it reports. `prompt` asks for a token."""
    token = token or _token_in_environment(url)
    if not token and (saved := _saved_token(url)):
        with suppress(_Refused):
            return _check(Address(url, saved))
    if not (token := (token or prompt()).strip()):
        raise CannotJoin(
            f"{url} needs a new token. Make one on its Connect page, "
            "and type it when asked or set ULLAGE_TOKEN. It offered no code to approve, "
            "so check that this is the address of Ullage's front page"
        )
    if not (token.isascii() and token.isprintable()):
        raise CannotJoin("that holds characters that no token has; copy it again, whole")
    return _check(Address(url, token))


def _tidied(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
    except ValueError as error:
        raise CannotJoin(f"that is not a server's address: {error}") from None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise CannotJoin(f"the server's address must start with http:// or https://: {url}")
    if parts.username or parts.query or parts.fragment:
        raise CannotJoin("give the server's address alone, such as https://ullage.example.com")
    return parts.geturl().rstrip("/")


def _token_in_environment(url: str) -> str | None:
    """Not one that belongs to another server."""
    owner = os.environ.get("ULLAGE_URL")
    is_for_it = not owner or home.is_same_server(owner.strip(), url)
    return os.environ.get("ULLAGE_TOKEN") if is_for_it else None


def _saved_token(url: str) -> str | None:
    try:
        return home.find_server(home.data_folder(), url, None).token
    except LookupError:
        return None


def _check(address: Address) -> tuple[Address, str]:
    try:
        sender = ask(address, "sender", source=home.default_source())
    except Unanswered as error:
        if error.status == 401:
            refused = f"{address.url} refused the token; make a new one on its Connect page"
            raise _Refused(refused) from None
        if error.status in (None, 502, 503, 504):
            raise Unreachable(str(error), address) from None
        raise CannotJoin(str(error)) from None
    if sender.get("scope") == "read":
        raise CannotJoin("that token may only read; sending needs the ingest scope")
    if not {"scope", "user"} <= sender.keys():
        raise CannotJoin(f"{address.url} answered, but not as Ullage does")
    return address, str(sender["user"])
