"""Decides, for each watched page, what a change needs: nothing, a patch or a whole rendering."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import partial
from operator import attrgetter

from django.utils import timezone

from sessions_app.allowance import Allowance
from sessions_app.background import log_failure, repeat, work_through
from sessions_app.db.thread import DatabaseThread
from sessions_app.live.feed import PUSH_GAP_SECONDS, Feed
from sessions_app.live.feed import Subscriber as Subscriber
from sessions_app.live.renderer import TICK_SECONDS as TICK_SECONDS
from sessions_app.live.renderer import Renderer
from sessions_app.models import Session
from sessions_app.models.sessions import sessions_numbered
from sessions_app.pages.base import Fragment, LivePage, Patch
from sessions_app.writing.changes import Changes

REFRESH_SECONDS = 10.0
"""A page may also change unannounced, as by a command, or when a session stops being recent."""
REFRESH_SHARE = 0.02
"""Of a core. With many pages open, or large ones, each is refreshed less often."""
MAX_BUSY_SHARE = 0.4
"""Of a core, for lists such as the board."""
DETAILS_SHARE, SLOW_SHARE = 0.3, 0.1
SLOW_SECONDS = 0.15
"""A detailed page that takes longer waits only behind others like it."""

_NEVER = datetime.max.replace(tzinfo=UTC)


class Hub:
    def __init__(self) -> None:
        self.misses_changes = False
        """Other processes cannot be heard, so every page is refreshed, whatever that costs."""
        self._feeds: dict[LivePage, Feed] = {}
        self._following: defaultdict[int | None, set[Feed]] = defaultdict(set)
        """By user, with None for those that follow everyone."""
        self._touched: dict[Feed, None] = {}
        self._wake = asyncio.Event()
        self._patching = DatabaseThread("patches")
        self._refreshing = Allowance(REFRESH_SHARE)
        allowances = {
            "pages": Allowance(MAX_BUSY_SHARE),
            "details": Allowance(DETAILS_SHARE, when_busy=DETAILS_SHARE / 5),
            "slow-pages": Allowance(SLOW_SHARE, when_busy=SLOW_SHARE / 5),
        }
        self._renderers = [Renderer(*named, self._on_rendered) for named in allowances.items()]

    def join(self, page: LivePage, viewer: Subscriber) -> None:
        if (feed := self._feeds.get(page)) is None:
            feed = self._feeds[page] = Feed(page)
            for user_id in _keys_of(feed):
                self._following[user_id].add(feed)
        feed.newcomers.add(viewer)
        self._render_whole(feed)

    def leave(self, page: LivePage, viewer: Subscriber) -> None:
        if feed := self._feeds.get(page):
            feed.viewers.discard(viewer)
            feed.newcomers.discard(viewer)
            if not (feed.viewers or feed.newcomers):
                del self._feeds[page]
                for user_id in _keys_of(feed):
                    self._following[user_id].discard(feed)
                for queue in (self._touched, *(one.waiting for one in self._renderers)):
                    queue.pop(feed, None)

    def notice(self, changes: Changes) -> None:
        concerned: Iterable[Feed] = self._feeds.values()
        if not (changes.limits or changes.alerts):
            concerned = set().union(*(self._following[pk] for pk in (None, *changes.users)))
        for feed in concerned:
            if feed.page.is_affected_by(changes):
                feed.note(changes)
                self._touched[feed] = None
                self._wake.set()

    def refresh_all(self) -> None:
        for feed in self._feeds.values():
            self._render_whole(feed)

    async def run(self) -> None:
        await asyncio.gather(
            work_through(self._touched, self._patch_due, TICK_SECONDS, self._wake),
            repeat(self._refresh, 1.0),
            *(renderer.run() for renderer in self._renderers),
        )

    def _on_rendered(self) -> None:
        if self._touched:
            self._wake.set()

    def _render_whole(self, feed: Feed) -> None:
        self._renderer_of(feed).ask(feed)

    def _is_queued(self, feed: Feed) -> bool:
        return any(feed in renderer.waiting for renderer in self._renderers)

    def _renderer_of(self, feed: Feed) -> Renderer:
        lists, details, slow = self._renderers
        detailed = slow if feed.effort > SLOW_SECONDS else details
        usual = detailed if feed.page.is_detailed else lists
        return next((one for one in self._renderers if feed in one.waiting), usual)

    async def _patch_due(self) -> None:
        patches, now = {}, time.monotonic()
        for feed in list(self._touched):
            # Patches leave gaps for a whole rendering that is waiting.
            turns = 1 + self._is_queued(feed)
            if feed.is_busy or now < feed.pushed_at + turns * PUSH_GAP_SECONDS:
                continue
            del self._touched[feed]
            touched = feed.take_touched()
            renderer = self._renderer_of(feed)
            if is_outdated := feed.rendering.is_outdated_by(touched):
                renderer.ask(feed)
            # A page that is about to come whole changes all at once.
            if is_outdated and renderer.is_prompt_for(feed):
                continue
            if patch := feed.rendering.patch_for(touched):
                patches[feed], feed.is_busy = patch, True
        # Boards first. The sessions are read once for both.
        sessions = _Sessions({pk for patch in patches.values() for pk in patch.sessions})
        for is_detailed in (False, True):
            if some := {f: p for f, p in patches.items() if f.page.is_detailed == is_detailed}:
                await self._apply(some, sessions)

    async def _apply(self, patches: dict[Feed, Patch], sessions: "_Sessions") -> None:
        try:
            drawn = await self._patching.call(partial(sessions.draw, list(patches.values())))
            for feed, fragments in zip(patches, drawn, strict=True):
                await feed.amend(fragments)
        except Exception as error:
            log_failure(error)
            for feed in patches:
                self._render_whole(feed)  # Which dismisses the viewers if it fails too.
        for feed in patches:
            feed.is_busy = False

    async def _refresh(self) -> None:
        now, moment = time.monotonic(), timezone.now()
        for feed in sorted(self._feeds.values(), key=attrgetter("rendered_at")):
            if feed.is_busy or self._is_queued(feed):
                continue
            is_old = now > feed.rendered_at + REFRESH_SECONDS
            has_expired = (feed.rendering.expires_at or _NEVER) <= moment
            if has_expired or (is_old and self.misses_changes):
                self._render_whole(feed)
            elif is_old and self._refreshing.is_left:
                self._refreshing.spend(min(feed.effort, SLOW_SECONDS))
                self._render_whole(feed)


class _Sessions:
    def __init__(self, ids: set[int]) -> None:
        self._ids = ids
        self._read: dict[int, Session] | None = None

    def draw(self, patches: list[Patch]) -> list[dict[str, Fragment]]:
        if self._read is None:
            self._read = sessions_numbered(self._ids)
        return [patch.draw(self._read) for patch in patches]


def _keys_of(feed: Feed) -> Iterable[int | None]:
    return [None] if feed.users is None else feed.users


hub = Hub()
