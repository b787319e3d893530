"""Rendering whole pages, in turn and within a share of the processor."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from itertools import islice

from sessions_app.allowance import Allowance
from sessions_app.background import log_failure, work_through
from sessions_app.db.thread import DatabaseThread
from sessions_app.live.feed import PUSH_GAP_SECONDS, Feed
from sessions_app.pages.base import LivePage, Rendering
from sessions_app.writing.changes import Touched

TICK_SECONDS = 0.025
PROMPT_SECONDS = 0.5
PAGE_SHARE = 0.15
"""Of a core. A page that is slow to render is rendered less often."""


class Renderer:
    def __init__(self, name: str, allowance: Allowance, on_rendered: Callable[[], object]) -> None:
        self.waiting: dict[Feed, None] = {}
        """Oldest first."""
        self._thread, self._allowance = DatabaseThread(name), allowance
        self._on_rendered = on_rendered
        self._wake = asyncio.Event()
        self._current: Feed | None = None

    def is_prompt_for(self, feed: Feed) -> bool:
        """Whether it would be rendered within about half a second."""
        current, queued = self._current, sum(one.effort for one in islice(self.waiting, 50))
        is_held_up = current and time.monotonic() - current.rendered_at > PROMPT_SECONDS
        is_quick = max(feed.effort / PAGE_SHARE, queued) < PROMPT_SECONDS
        return self._allowance.is_left and is_quick and not is_held_up

    def ask(self, feed: Feed) -> None:
        if feed.newcomers or self._allowance.is_left or not self.waiting:
            self._wake.set()
        self.waiting[feed] = None

    async def run(self) -> None:
        await work_through(self.waiting, self._render_due, TICK_SECONDS, self._wake)

    async def _render_due(self) -> None:
        while feed := self._next():
            del self.waiting[feed]
            self._current = feed
            feed.is_busy, feed.touched, feed.rendered_at = True, Touched(), time.monotonic()
            try:
                await self._publish(feed)
            except Exception as error:
                # Its viewers must not take a frozen page for a live one.
                log_failure(error)
                await feed.dismiss_all()
            feed.is_busy, self._current = False, None
            self._on_rendered()

    def _next(self) -> Feed | None:
        """Whoever has just opened a page goes first, and waits for no allowance."""
        now = time.monotonic()
        due = (
            feed
            for feed in self.waiting
            if not feed.is_busy
            and now >= feed.pushed_at + PUSH_GAP_SECONDS
            and now >= feed.rendered_at + max(feed.page.min_gap, feed.effort / PAGE_SHARE)
        )
        opened = (
            feed
            for feed in self.waiting
            if feed.newcomers and not feed.is_busy and now >= feed.rendered_at + feed.page.min_gap
        )
        return next(opened, None) or (next(due, None) if self._allowance.is_left else None)

    async def _publish(self, feed: Feed) -> None:
        is_asked_for = bool(feed.newcomers)
        rendering, feed.effort = await self._thread.call(partial(_render, feed.page))
        self._allowance.spend(0 if is_asked_for else feed.effort)
        await (feed.show(rendering) if rendering.fragments else feed.dismiss_all())


def _render(page: LivePage) -> tuple[Rendering, float]:
    """With the processor time that it took. Time spent waiting for ingest is not its fault."""
    started = time.thread_time()
    return page.render(), time.thread_time() - started
