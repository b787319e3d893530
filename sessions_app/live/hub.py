"""Renders each watched page once, and sends what changed to all who watch it."""

import asyncio
import time
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Protocol

from sessions_app.background import log_failure, repeat
from sessions_app.db.thread import DatabaseThread
from sessions_app.pages.base import Fragment, LivePage
from sessions_app.writing.changes import Changes

TICK_SECONDS = 0.025
REFRESH_SECONDS = 10.0
"""Time alone changes a page too, as when a session stops being recent."""
MAX_BUSY_SHARE = 0.4
"""A page that is slow to render is rendered less often, so that ingest keeps the processor."""


class Subscriber(Protocol):
    async def push(self, html: str) -> None: ...

    async def dismiss(self) -> None: ...


@dataclass(slots=True)
class _Feed:
    viewers: set[Subscriber] = field(default_factory=set)
    newcomers: set[Subscriber] = field(default_factory=set)
    shown: dict[str, Fragment] = field(default_factory=dict)
    stale: bool = True
    not_before: float = 0.0
    effort: float = 0.0


class Hub:
    def __init__(self) -> None:
        self._feeds: dict[LivePage, _Feed] = {}
        self._renderer = DatabaseThread("pages")
        self._wake = asyncio.Event()

    def join(self, page: LivePage, viewer: Subscriber) -> None:
        feed = self._feeds.setdefault(page, _Feed())
        feed.newcomers.add(viewer)
        feed.stale = True
        self._wake.set()

    def leave(self, page: LivePage, viewer: Subscriber) -> None:
        if feed := self._feeds.get(page):
            feed.viewers.discard(viewer)
            feed.newcomers.discard(viewer)
            if not (feed.viewers or feed.newcomers):
                del self._feeds[page]

    def notice(self, changes: Changes) -> None:
        for page, feed in self._feeds.items():
            if not feed.stale and page.is_affected_by(changes):
                feed.stale = True
                self._wake.set()

    def refresh_all(self) -> None:
        for feed in self._feeds.values():
            feed.stale = True

    async def run(self) -> None:
        await repeat(self._publish_due, TICK_SECONDS, self._wake)

    async def _publish_due(self) -> None:
        for page, feed in list(self._feeds.items()):
            started = time.monotonic()
            if started < feed.not_before + (0 if feed.stale else REFRESH_SECONDS):
                continue
            feed.stale = False
            try:
                await self._publish(page, feed)
            except Exception as error:
                # Its viewers must not take a frozen page for a live one.
                log_failure(error)
                await self._dismiss_all(feed)
            feed.not_before = started + max(page.min_gap, feed.effort / MAX_BUSY_SHARE)

    async def _publish(self, page: LivePage, feed: _Feed) -> None:
        fragments, feed.effort = await self._renderer.call(partial(_render, page))
        if not fragments:
            await self._dismiss_all(feed)
            return
        changed = [
            h for name, f in fragments.items() for h in f.changes_since(feed.shown.get(name))
        ]
        feed.shown = fragments
        regulars, newcomers = list(feed.viewers), list(feed.newcomers)
        feed.viewers |= feed.newcomers
        feed.newcomers.clear()
        await _send(regulars, changed)
        await _send(newcomers, [fragment.html for fragment in fragments.values()])

    async def _dismiss_all(self, feed: _Feed) -> None:
        for viewer in feed.viewers | feed.newcomers:
            await viewer.dismiss()


def _render(page: LivePage) -> tuple[dict[str, Fragment], float]:
    """With the processor time that it took. Time spent waiting for ingest is not its fault."""
    started = time.thread_time()
    return page.fragments(), time.thread_time() - started


async def _send(viewers: list[Subscriber], elements: list[str]) -> None:
    # A browser parses table rows only in a message that holds nothing else.
    for _, alike in groupby(elements, key=lambda html: html.lstrip().startswith("<tr")):
        message = "".join(alike)
        for viewer in viewers:
            await viewer.push(message)


hub = Hub()
