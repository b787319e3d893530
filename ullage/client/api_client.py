"""Reading the JSON API from a command."""

import httpx

from ullage.client.home import Address
from ullage.client.loopback import is_loopback
from ullage.json_fields import Json, mapping

TIMEOUT_SECONDS = 10.0


class Unanswered(Exception):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def _request(
    method: str, address: Address, path: str, query: dict[str, str], body: Json | None = None
) -> httpx.Response:
    try:
        return httpx.request(
            method,
            f"{address.url.rstrip('/')}/api/v1/{path}",
            params=query,
            json=body,
            headers={"Authorization": f"Bearer {address.token}"},
            timeout=TIMEOUT_SECONDS,
            trust_env=not is_loopback(address.url),
        )
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise Unanswered(f"cannot reach {address.url} ({error})") from None


def remove(address: Address, path: str, **query: str) -> None:
    if not (reply := _request("DELETE", address, path, query)).is_success:
        raise Unanswered(f"{address.url} answered {reply.status_code}", reply.status_code)


def put(address: Address, path: str, body: Json) -> None:
    if not (reply := _request("PUT", address, path, {}, body)).is_success:
        raise Unanswered(f"{address.url} answered {reply.status_code}", reply.status_code)


def ask(address: Address, path: str, **query: str) -> Json:
    reply = _request("GET", address, path, query)
    try:
        answer = mapping(reply.json())
    except ValueError:
        answer = {}
    if reply.is_success and answer:
        return answer
    cause = (
        answer.get("error") or f"{address.url} answered {reply.status_code}, and not as Ullage does"
    )
    raise Unanswered(cause, reply.status_code)
