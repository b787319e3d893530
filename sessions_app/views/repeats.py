"""A form that is sent twice, as by a double click, is carried out once and answered twice.

A browser abandons its first request when it makes the second, so only the second answer is seen.
That answer may hold a new token or session cookie. It is therefore kept only briefly, encrypted
with a key that takes the same form and the same cookies to make.
"""

import asyncio
import json
import logging
import re
from base64 import urlsafe_b64encode
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

from asgiref.sync import sync_to_async
from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.crypto import salted_hmac
from django.utils.decorators import async_only_middleware

log = logging.getLogger(__name__)

KEPT_SECONDS = 10
LONGEST_WAIT_SECONDS = 60
POLL_SECONDS = 0.05
MAX_FORM_BYTES = 64_000

# Each rendering of a form has a token of its own, so an equal body is the same filling-in.
_FORM_TOKEN = re.compile(rb"(?:^|&)csrfmiddlewaretoken=\w{64}(?:&|$)")

Handler = Callable[[HttpRequest], Awaitable[HttpResponseBase]]


@async_only_middleware
def answer_repeats(get_response: Handler) -> Handler:
    async def middleware(request: HttpRequest) -> HttpResponseBase:
        if not _is_form(request):
            return await get_response(request)
        answering = asyncio.ensure_future(_answer_once(request, get_response))
        try:
            return await asyncio.shield(answering)
        except asyncio.CancelledError:
            # The browser has hung up, and its repeat needs this answer. Daphne cancels again later.
            while not answering.done():
                with suppress(asyncio.CancelledError):
                    await asyncio.wait([answering])
            raise

    return middleware


def _is_form(request: HttpRequest) -> bool:
    length = request.headers.get("Content-Length", "")
    return (
        request.method == "POST"
        and request.content_type == "application/x-www-form-urlencoded"
        and settings.CSRF_COOKIE_NAME in request.COOKIES
        # Neither scripts with a token nor htmx abandon a request, so each of theirs is meant.
        and not request.path.startswith(("/api/", "/v1/"))
        and "HX-Request" not in request.headers
        and bool(re.fullmatch("[0-9]{1,9}", length))
        and int(length) <= MAX_FORM_BYTES
    )


async def _answer_once(request: HttpRequest, get_response: Handler) -> HttpResponseBase:
    busy = f"busy:{_digest('busy', request.COOKIES, request).hex()}"
    # Without the cache, `add` gives None and the form is simply carried out.
    while await _ask(cache.add, busy, 1, LONGEST_WAIT_SECONDS) is False:  # noqa: ASYNC110
        await asyncio.sleep(POLL_SECONDS)
    try:
        if earlier := _opened(request, await _ask(cache.get, _slot(request.COOKIES))):
            return earlier
        response = await get_response(request)
        # The repeat comes with the old cookies or, if the first answer got through, the new.
        renewed = request.COOKIES | {name: c.value for name, c in response.cookies.items()}
        kept = {_slot(c): _sealed(request, c, response) for c in (request.COOKIES, renewed)}
        await _ask(cache.set_many, kept, KEPT_SECONDS)
        return response
    finally:
        await _ask(cache.delete, busy)


def _sealed(request: HttpRequest, cookies: Mapping[str, str], response: HttpResponseBase) -> str:
    """Empty for a form that was refused, since trying that again is a new try."""
    if not isinstance(response, HttpResponse):
        return ""
    shows_secret = b"data-shown-once" in response.content and _FORM_TOKEN.search(request.body)
    if not (response.status_code in (302, 303) or shows_secret):
        return ""
    set_cookies = {name: (c.value, dict(c)) for name, c in response.cookies.items()}
    answer = (response.status_code, response.text, dict(response.headers), set_cookies)
    return _cipher(request, cookies).encrypt(json.dumps(answer).encode()).decode()


def _opened(request: HttpRequest, sealed: str | None) -> HttpResponse | None:
    with suppress(InvalidToken):  # It answered another form.
        answer = _cipher(request, request.COOKIES).decrypt(sealed or "")
        status, text, headers, set_cookies = json.loads(answer)
        response = HttpResponse(text, status=status, headers=headers)
        for name, (value, attributes) in set_cookies.items():
            response.cookies[name] = value
            response.cookies[name].update(attributes)
        return response
    return None


def _slot(cookies: Mapping[str, str]) -> str:
    """One for each browser, so that only its latest form can be a repeat."""
    return f"answer:{_digest('slot', cookies).hex()}"


def _cipher(request: HttpRequest, cookies: Mapping[str, str]) -> Fernet:
    return Fernet(urlsafe_b64encode(_digest("key", cookies, request)))


def _digest(purpose: str, cookies: Mapping[str, str], form: HttpRequest | None = None) -> bytes:
    names = (settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME)
    parts = [cookies.get(name, "") for name in names], form and (form.get_full_path(), form.body)
    return salted_hmac(f"ullage.repeats.{purpose}", ascii(parts), algorithm="sha256").digest()


async def _ask(method: Callable[..., Any], *arguments: object) -> Any:
    try:
        return await sync_to_async(method)(*arguments)
    except Exception as error:  # Redis is away, which must not stop anyone from signing in.
        log.warning("a repeated form cannot be recognised: %s", type(error).__name__)
        return None
