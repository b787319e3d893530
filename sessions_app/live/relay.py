"""Tells the other processes, through Redis, whose pages have changed.

These are only hints: a page is rendered from the database, and from time to time in any case.
One subscription serves a process, so a channel layer's queue for each socket would be wasted.
"""

import asyncio
import logging
import uuid

from pydantic import TypeAdapter
from redis.asyncio import Redis
from redis.exceptions import RedisError

from sessions_app.live.hub import hub
from sessions_app.writing.changes import Changes, Touched

log = logging.getLogger(__name__)

GAP_SECONDS = 0.02
RETRY_SECONDS = 0.5
TIMEOUT_SECONDS = 5

_HINT = TypeAdapter(tuple[str, set[int], bool, bool, dict[int, Touched]])


class Relay:
    def __init__(self, url: str, database_name: str) -> None:
        self._redis = Redis.from_url(
            url, socket_connect_timeout=TIMEOUT_SECONDS, socket_timeout=TIMEOUT_SECONDS
        )
        self._channel = f"ullage:changes:{database_name}"
        self._name = uuid.uuid4().hex
        self._unsent = Changes()
        self._has_news = asyncio.Event()

    def notice(self, changes: Changes) -> None:
        if changes.users or changes.limits or changes.alerts:
            self._unsent.absorb(changes)
            self._has_news.set()

    async def publish(self) -> None:
        while await self._has_news.wait():
            self._has_news.clear()
            changes, self._unsent = self._unsent, Changes()
            hint = _HINT.dump_json(
                (self._name, changes.users, changes.limits, changes.alerts, changes.touched)
            )
            try:
                await self._redis.publish(self._channel, hint)
            except (RedisError, OSError):
                self.notice(changes)
                await asyncio.sleep(RETRY_SECONDS)
            await asyncio.sleep(GAP_SECONDS)

    async def listen(self) -> None:
        while True:
            try:
                async with self._redis.pubsub() as subscription:
                    await subscription.subscribe(self._channel)
                    hub.misses_changes = False
                    while True:
                        self._take(await subscription.get_message(timeout=TIMEOUT_SECONDS - 1))
            except (RedisError, OSError) as error:
                if not hub.misses_changes:
                    log.warning("Redis is away (%s), so other processes' changes show late", error)
                hub.misses_changes = True
                await asyncio.sleep(RETRY_SECONDS)

    def _take(self, message: dict[str, str] | None) -> None:
        if message is None:
            return
        if message["type"] == "subscribe":
            hub.refresh_all()  # Hints may have been missed.
        elif message["type"] == "message":
            sender, users, limits, alerts, touched = _HINT.validate_json(message["data"])
            if sender != self._name:
                hub.notice(Changes(users, limits, alerts=alerts, touched=touched))
