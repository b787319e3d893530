"""Many requests and sockets at the same moment."""

import asyncio
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import httpx

from tests.support.ledger import request

OTHERS = 40
"""Of each kind but events."""
_KINDS = ("page", "api", "export", "otlp", "sign-in", "sender", "viewer")


def all_answered(posts):
    return {("events", 200): posts} | {(kind, 200): OTHERS for kind in _KINDS}


def of_everything(server, api, posts):
    """How many of each kind got each status. A socket that works counts as 200."""
    cookies = httpx.get(server.link, trust_env=False).cookies
    browser = {"Cookie": f"ullage_session={cookies['ullage_session']}", "Origin": server.url}

    async def ask(client, kind, path, headers, **body):
        method = "POST" if body else "GET"
        async with client.request(method, path, headers=headers, **body) as reply:
            await reply.read()
            return kind, reply.status

    async def sender(client):
        async with client.ws_connect("/ws/ingest", headers=api.headers) as socket:
            await socket.send_json({"seq": 1, "events": []})
            return "sender", 200 if await socket.receive_json() == {"ack": 1} else 503

    async def viewer(client):
        async with client.ws_connect("/ws/board", headers=browser) as socket:
            return "viewer", 200 if (await socket.receive()).type == aiohttp.WSMsgType.TEXT else 503

    def one_of_each(client, n):
        yield ask(client, "page", "/usage/", browser)
        yield ask(client, "api", "/api/v1/sessions", api.headers)
        yield ask(client, "export", "/api/v1/usage/export", api.headers)
        yield ask(client, "otlp", "/v1/traces", api.headers, json={})
        # With no password the form is refused before the hash, which is slow on purpose.
        form = {"csrfmiddlewaretoken": (csrf := f"{n:032}"), "username": f"visitor-{n}"}
        cookie = {"Cookie": f"ullage_csrf={csrf}; {browser['Cookie']}"}
        yield ask(client, "sign-in", "/login/", cookie, data=form)
        yield sender(client)
        yield viewer(client)

    async def everything():
        options = {
            "connector": aiohttp.TCPConnector(limit=0),
            "cookie_jar": aiohttp.DummyCookieJar(),
        }
        async with aiohttp.ClientSession(server.url, **options) as client:
            frames = [{"events": [request(f"r{n}", session=f"s{n % 10}")]} for n in range(posts)]
            return await asyncio.gather(
                *(ask(client, "events", "/api/v1/events", api.headers, json=f) for f in frames),
                *(asking for n in range(OTHERS) for asking in one_of_each(client, n)),
            )

    # Playwright may have left an event loop running on the tests' own thread.
    with ThreadPoolExecutor(1) as thread:
        return Counter(thread.submit(asyncio.run, everything()).result())
