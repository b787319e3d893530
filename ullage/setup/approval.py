"""Getting this machine a token of its own, by a code that a member approves in the browser."""

import time
from collections.abc import Callable

import httpx

from ullage.client import home
from ullage.client.api_client import TIMEOUT_SECONDS
from ullage.client.loopback import is_loopback
from ullage.client.origin import installed_version
from ullage.json_fields import Json, mapping, text
from ullage.setup.joining import CannotJoin

POLL_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 15 * 60


def token_by_code(url: str, show: Callable[[str, str], None]) -> str | None:
    """`show` gets the page and the code. None from a server that is too old for this."""
    with httpx.Client(timeout=TIMEOUT_SECONDS, trust_env=not is_loopback(url)) as client:
        try:
            described = {"source": home.default_source(), "version": installed_version()}
            reply = client.post(f"{url}/api/join/start", data=described)
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            raise CannotJoin(f"cannot reach {url} ({error})") from None
        code, secret = (text(_answer(reply).get(name)) for name in ("code", "secret"))
        if not (code and code.isprintable() and secret):
            if cause := _cause(reply):
                raise CannotJoin(cause)
            return None
        show(f"{url}/machines/approve/?code={code}", code)
        return _wait(lambda: client.post(f"{url}/api/join/collect", data={"secret": secret}))


def _wait(collect: Callable[[], httpx.Response]) -> str:
    deadline = time.monotonic() + LONGEST_WAIT_SECONDS
    while time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        try:
            reply = collect()
        except httpx.HTTPError:
            continue  # The server may be restarting.
        if token := text(_answer(reply).get("token")):
            return token
        if reply.status_code in (403, 404) and (cause := _cause(reply)):
            raise CannotJoin(cause)
    raise CannotJoin("the code has expired")


def _cause(reply: httpx.Response) -> str | None:
    return text(_answer(reply).get("error"))


def _answer(reply: httpx.Response) -> Json:
    try:
        return mapping(reply.json())
    except ValueError:
        return {}
