"""Runs probes so that none can harm its host: each on its own thread, against a deadline."""

import asyncio
import ssl
import threading
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Generic, TypeVar

import httpx

from ullage import wire
from ullage.probes import (
    Answer,
    Endpoint,
    Figure,
    Probe,
    ProbeError,
    Server,
    UnexpectedReply,
    registry,
)
from ullage.probes.base import CANNOT_LIST, NotListed
from ullage.probes.server import Replies, Unreachable

TIME_LIMIT = 5.0
PLUGIN_RECOGNITION_LIMIT = 1.0
MAX_THREADS_FOR_ONE_SERVER = 32
MAX_LISTED_MODELS = 2_000

Value = TypeVar("Value")
Question = Callable[[Probe, Server], Awaitable[Value]]

_threads: Counter[Endpoint] = Counter()
_threads_lock = threading.Lock()


@dataclass(frozen=True, slots=True)
class Outcome(Generic[Value]):
    value: Value | None
    error: str
    kind: str
    """The kind that answered, which for `auto` is the one recognised. Empty if none was."""
    latency_ms: int
    not_listed: bool = False
    """The server answered, and has no such model."""


async def ask_limit(endpoint: Endpoint, model: str) -> Outcome[Answer]:
    async def question(probe: Probe, server: Server) -> Answer:
        return _checked(await probe.limit(server, model))

    return await _ask(endpoint, question)


async def ask_models(endpoint: Endpoint) -> Outcome[dict[str, Answer]]:
    async def question(probe: Probe, server: Server) -> dict[str, Answer]:
        listed = list((await probe.models(server)).items())[:MAX_LISTED_MODELS]
        return {_clean(name, wire.MAX_NAME_LENGTH): _checked(answer) for name, answer in listed}

    return await _ask(endpoint, question)


async def ask_status(endpoint: Endpoint, model: str = "", *, known: bool = False) -> Outcome[bool]:
    """True if the server is well, and False if there is no telling.

    A plugin that cannot list its models is asked about `model`, which it has `known` before.
    """

    async def question(probe: Probe, server: Server) -> bool:
        try:
            await probe.check(server)
        except ProbeError as error:
            if str(error) != CANNOT_LIST:
                raise
            return bool(model) and await _answers_for(probe, server, model, known)
        return True

    return await _ask(endpoint, question)


async def _answers_for(probe: Probe, server: Server, model: str, known: bool) -> bool:
    try:
        await probe.limit(server, model)
    except NotListed:
        pass
    except UnexpectedReply as reply:
        if reply.status not in (400, 404, 422):
            raise
        return False
    except ProbeError as error:
        if known or isinstance(error, Unreachable):
            raise
        return False
    return True


async def _ask(endpoint: Endpoint, question: Question[Value]) -> Outcome[Value]:
    started = time.monotonic()
    value, error, not_listed = None, "", False
    # Shared by every kind that `auto` tries, so that each route is asked once.
    replies: Replies = {}
    try:
        async with asyncio.timeout(TIME_LIMIT):
            if endpoint.kind == registry.AUTO:
                endpoint = replace(endpoint, kind=await _recognise(endpoint, replies))
            try:
                value = await _isolated(endpoint, replies, question)
            except UnexpectedReply as reply:
                if not (endpoint.recognised and reply.status in (200, 404)):
                    raise
                endpoint = replace(endpoint, kind=await _recognise(endpoint, replies))
                value = await _isolated(endpoint, replies, question)
    except TimeoutError:
        error = f"no complete answer within {TIME_LIMIT:g} s"
    except ProbeError as failure:
        error, not_listed = str(failure), isinstance(failure, NotListed)
    kind = "" if endpoint.kind == registry.AUTO else endpoint.kind
    return Outcome(value, error, kind, round((time.monotonic() - started) * 1000), not_listed)


async def _recognise(endpoint: Endpoint, replies: Replies) -> str:
    async def asked(kind: str) -> bool:
        return await _isolated(replace(endpoint, kind=kind), replies, lambda p, s: p.recognises(s))

    async def plugin_claims(kind: str) -> bool:
        try:
            return await asyncio.wait_for(asked(kind), PLUGIN_RECOGNITION_LIMIT)
        except (ProbeError, TimeoutError):
            return False

    for kind in registry.BUILT_IN:
        if kind == registry.GENERIC:
            break
        try:
            if await asked(kind):
                return kind
        except UnexpectedReply as reply:
            # A server that is loading, busy or failing has not said no.
            if reply.status == 429 or reply.status >= 500:
                raise
    plugins = list(registry.plugins())
    for kind, claims in zip(
        plugins, await asyncio.gather(*map(plugin_claims, plugins)), strict=True
    ):
        if claims:
            return kind
    try:
        await asked(registry.GENERIC)
    except UnexpectedReply as reply:
        raise ProbeError(f"no known kind of server answers here. {reply}") from None
    return registry.GENERIC


async def _isolated(endpoint: Endpoint, replies: Replies, question: Question[Value]) -> Value:
    """A plugin may block instead of awaiting, so it never runs on the caller's event loop."""
    with _threads_lock:
        if _threads[endpoint] >= MAX_THREADS_FOR_ONE_SERVER:
            raise ProbeError("earlier probes of this provider never returned; restart Ullage")
        _threads[endpoint] += 1
    result: Future[Value] = Future()
    result.set_running_or_notify_cancel()
    threading.Thread(target=partial(_run, endpoint, replies, question, result), daemon=True).start()
    return await asyncio.wrap_future(result)


def _run(
    endpoint: Endpoint, replies: Replies, question: Question[Value], result: Future[Value]
) -> None:
    key = ""
    try:
        key = endpoint.read_key()
        result.set_result(asyncio.run(_converse(endpoint, replies, key, question)))
    except TimeoutError as error:
        result.set_exception(error)
    except BaseException as error:  # A plugin may even call sys.exit().
        told = str(error) if isinstance(error, ProbeError) else f"the probe failed: {error!r}"
        message = _clean(told.replace(key, "[key]") if key else told, 300)
        unexpected = isinstance(error, UnexpectedReply) and UnexpectedReply(message, error.status)
        plain = NotListed if isinstance(error, NotListed) else ProbeError
        result.set_exception(unexpected or plain(message))
    finally:
        with _threads_lock:
            _threads[endpoint] -= 1


async def _converse(
    endpoint: Endpoint, replies: Replies, key: str, question: Question[Value]
) -> Value:
    probe = registry.load(endpoint.kind)
    # The environment's proxy is for the internet, and would hide a server on the local network.
    client = httpx.AsyncClient(verify=_tls(), timeout=None, trust_env=not endpoint.self_hosted)
    async with asyncio.timeout(TIME_LIMIT), client:
        return await question(probe, Server(endpoint.root, client, probe.headers(key), replies))


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _checked(answer: Answer) -> Answer:
    if not isinstance(answer, Answer):
        raise ProbeError("the probe returned something other than an Answer")
    served, advertised = (
        found and Figure(found.tokens, _clean(found.field, 200))
        for found in (answer.served, answer.advertised)
    )
    # RoPE scaling lets a server go past the trained length, which is then no ceiling.
    if served and advertised and advertised.tokens < served.tokens:
        advertised = None
    return Answer(served, advertised, bool(answer.unloaded) and served is None)


def _clean(text: str, length: int) -> str:
    return "".join(character for character in text[:length] if character.isprintable())
