"""One page, those who watch it, and what they have been sent."""

import time
from itertools import groupby
from typing import Protocol

from sessions_app.pages.base import Fragment, LivePage, Rendering
from sessions_app.writing.changes import Changes, Touched

PUSH_GAP_SECONDS = 0.1


class Subscriber(Protocol):
    async def push(self, html: str) -> None: ...

    async def dismiss(self) -> None: ...


class Feed:
    def __init__(self, page: LivePage) -> None:
        self.page, self.users = page, page.users
        self.viewers: set[Subscriber] = set()
        self.newcomers: set[Subscriber] = set()
        self.rendering = Rendering({})
        self.touched = Touched()
        """What has changed that it does not show yet."""
        self.is_busy = False
        """It is being drawn. One drawing at a time, so that an older never follows a newer."""
        self.rendered_at = self.pushed_at = -float("inf")
        self.effort = 0.0
        """The processor's seconds for its last whole rendering."""

    def note(self, changes: Changes) -> None:
        for user_id in changes.users if self.users is None else changes.users & self.users:
            self.touched.absorb(changes.of(user_id))
        self.touched.limits |= changes.limits

    def take_touched(self) -> Touched:
        """Rows that may have moved stay out of patches until the next whole rendering."""
        taken = self.touched
        self.touched = Touched(rearranged=set(taken.rearranged), anything=taken.anything)
        return taken

    async def show(self, rendering: Rendering) -> None:
        changed = self._changes_in(rendering.fragments)
        self.rendering = rendering
        regulars, newcomers = list(self.viewers), list(self.newcomers)
        self.viewers |= self.newcomers
        self.newcomers.clear()
        await self._send(regulars, changed)
        await self._send(newcomers, [fragment.html for fragment in rendering.fragments.values()])

    async def amend(self, fragments: dict[str, Fragment]) -> None:
        changed = self._changes_in(fragments)
        self.rendering.fragments |= fragments
        await self._send(list(self.viewers), changed)

    async def dismiss_all(self) -> None:
        for viewer in self.viewers | self.newcomers:
            await viewer.dismiss()

    def _changes_in(self, fragments: dict[str, Fragment]) -> list[str]:
        shown = self.rendering.fragments
        return [
            html for name, one in fragments.items() for html in one.changes_since(shown.get(name))
        ]

    async def _send(self, viewers: list[Subscriber], elements: list[str]) -> None:
        if viewers and elements:
            self.pushed_at = time.monotonic()
        # A browser parses table rows only in a message that holds nothing else.
        for _, alike in groupby(elements, key=lambda html: html.lstrip().startswith("<tr")):
            message = "".join(alike)
            for viewer in viewers:
                await viewer.push(message)
