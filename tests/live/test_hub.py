"""The hub itself, with pages whose drawing waits at a gate."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone
from django.utils.safestring import mark_safe

from sessions_app import allowance
from sessions_app.live.hub import Hub
from sessions_app.pages.base import Fragment, LivePage, Patch, Rendering
from sessions_app.writing.changes import Changes, Touched


@dataclass(eq=False)
class Counter(LivePage):
    """Shows `value`. A change to session 1 is patched, and any other needs the whole page."""

    user: int
    is_detailed: bool = False
    value: int = 0
    life: timedelta | None = None
    gate: threading.Event = field(default_factory=threading.Event)
    begun: threading.Event = field(default_factory=threading.Event)

    @property
    def users(self):
        return frozenset([self.user])

    def is_affected_by(self, changes):
        return self.user in changes.users

    def fragments(self):
        return {"only": Fragment(mark_safe(f"{self.value:d}"))}

    def render(self):
        read = self.fragments()
        self.begun.set()
        assert self.gate.wait(15)
        return Shown(read, self, expires_at=self.life and timezone.now() + self.life)


@dataclass
class Shown(Rendering):
    page: Counter

    def is_outdated_by(self, touched):
        return bool(touched.sessions - {1})

    def patch_for(self, touched):
        return Patch(set(), lambda _: self.page.fragments()) if 1 in touched.sessions else None


class Browser:
    def __init__(self, hub, page):
        self.hub, self.page, self.pushed = hub, page, asyncio.Queue()
        page.gate.set()
        hub.join(page, self)

    async def push(self, html):
        self.pushed.put_nowait(html)

    async def dismiss(self):
        self.pushed.put_nowait("dismissed")

    async def next(self):
        return await asyncio.wait_for(self.pushed.get(), 8)

    def change(self, session):
        self.page.value += 1
        self.hub.notice(Changes({self.page.user}, touched={self.page.user: Touched({session})}))

    async def hold_in_rendering(self):
        self.page.gate.clear()
        self.page.begun.clear()
        self.change(session=2)
        assert await asyncio.to_thread(self.page.begun.wait, 15)


@pytest.fixture
def run():
    def with_hub(scenario):
        async def main():
            running = asyncio.create_task((hub := Hub()).run())
            await scenario(hub)
            running.cancel()

        # On a thread of its own, since a browser test may have left this one a loop.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, main()).result()

    return with_hub


def test_a_slow_session_page_holds_up_neither_a_board_nor_another_meter(run):
    async def scenario(hub):
        slow, other = (Browser(hub, Counter(user, is_detailed=True)) for user in (1, 2))
        board = Browser(hub, Counter(3))
        assert [await one.next() for one in (slow, other, board)] == ["0"] * 3
        await slow.hold_in_rendering()
        other.change(session=1)
        board.change(session=2)
        assert (await other.next(), await board.next(), slow.pushed.empty()) == ("1", "1", True)
        slow.page.gate.set()
        assert await slow.next() == "1"

    run(scenario)


def test_a_rendering_that_read_early_never_follows_a_newer_patch(run):
    async def scenario(hub):
        browser, bystander = Browser(hub, Counter(1)), Browser(hub, Counter(2))
        assert (await browser.next(), await bystander.next()) == ("0", "0")
        await browser.hold_in_rendering()
        for _ in range(3):  # By now its own patch would have been sent.
            browser.change(session=1)
            bystander.change(session=1)
            await bystander.next()
        browser.page.gate.set()
        assert (await browser.next(), await browser.next()) == ("1", "4")

    run(scenario)


def test_a_page_is_drawn_again_when_it_expires(run):
    async def scenario(hub):
        browser = Browser(hub, Counter(1, life=timedelta(microseconds=1)))
        assert await browser.next() == "0"
        browser.page.value = 7
        assert await browser.next() == "7"

    run(scenario)


def test_every_page_is_refreshed_while_other_processes_cannot_be_heard(run, monkeypatch):
    monkeypatch.setattr("sessions_app.live.hub.REFRESH_SECONDS", 0)
    monkeypatch.setattr("sessions_app.live.hub.REFRESH_SHARE", 1e-12)

    async def scenario(hub):
        hub.misses_changes, browser = True, Browser(hub, Counter(1))
        for value in range(3):
            browser.page.value = value
            assert await browser.next() == f"{value}"

    run(scenario)


def test_a_page_that_cannot_be_patched_or_drawn_dismisses_its_viewers(run):
    async def scenario(hub):
        browser = Browser(hub, Counter(1))
        assert await browser.next() == "0"
        browser.page.value = 0.5
        browser.change(session=1)
        assert await browser.next() == "dismissed"

    run(scenario)


@pytest.mark.parametrize(("others", "seconds"), [(0, 10), (0.7, 2)])
def test_an_allowance_keeps_work_to_its_share(monkeypatch, others, seconds):
    now = worked = 0
    clock = SimpleNamespace(monotonic=lambda: now, process_time=lambda: worked + others * now)
    monkeypatch.setattr(allowance, "time", clock)
    tenth = allowance.Allowance(0.1, when_busy=0.02)
    while now < 100:
        if tenth.is_left:
            tenth.spend(0.05)
            worked += 0.05
        now += 0.05
    assert seconds <= worked <= seconds + 0.4
