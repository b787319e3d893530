"""People who report their work and watch their own pages, as senders and browsers do."""

import asyncio
import json
import random
import re
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from itertools import count

from websockets.asyncio.client import ClientConnection, connect
from websockets.typing import Origin

from benchmarks import workdays
from benchmarks.servers import Running
from benchmarks.team import Person

GAP_SECONDS = 2.0
_STATES = {0: "working", 11: "waiting", 12: "working", 21: "idle"}
"""By step, in a turn of 25."""
_fills = count(60_000)
"""Each reading has a fill of its own, higher than the last, by which a page is seen to show it."""


@dataclass
class Lags:
    """From sending each reading until one part of a page shows it, or a later one."""

    pattern: re.Pattern[str]
    seconds: list[float] = field(default_factory=list)
    awaited: deque[tuple[int, float]] = field(default_factory=deque)

    def look_in(self, html: str) -> None:
        if self.awaited and (found := self.pattern.search(html)):
            shown = int(found[1].replace(",", ""))
            while self.awaited and self.awaited[0][0] <= shown <= self.awaited[-1][0]:
                self.seconds.append(time.perf_counter() - self.awaited.popleft()[1])

    def give_up(self) -> None:
        """What was never shown counts with its wait so far."""
        self.seconds += (time.perf_counter() - sent for _, sent in self.awaited)
        self.awaited.clear()


@asynccontextmanager
async def page(
    server: Running, person: Person, path: str, *parts: Lags
) -> AsyncIterator[ClientConnection]:
    """Open, once it has had its first message."""

    async def read() -> None:
        confirmed = ""
        async for message in link:
            text = str(message)
            if not text.startswith("<!-- heartbeat"):
                has_arrived.set()
                for part in parts:
                    part.look_in(text)
            elif confirmed != (confirmed := text.split()[2]):
                await link.send(confirmed)

    has_arrived = asyncio.Event()
    async with connect(
        server.socket_url(path),
        origin=Origin(server.url),
        additional_headers={"Cookie": f"ullage_session={person.cookie}"},
        proxy=None,
        ping_interval=None,
        open_timeout=300,
        close_timeout=0,
        max_size=None,
    ) as link:
        reading = asyncio.create_task(read())
        await asyncio.wait_for(has_arrived.wait(), 300)
        yield link
        if reading.done():
            raise RuntimeError(f"the server closed {path} with {link.close_code}")
        reading.cancel()


class Worker:
    """One person at work in one session."""

    def __init__(self, server: Running, person: Person, session: str = "") -> None:
        self._server, self._person = server, person
        self._session, self._sent = session or person.session, count()
        row = rf'<tr id="session-{person.page}".*?aria-valuenow="(\d+)"'
        self.board = Lags(re.compile(row, re.DOTALL))
        self.meter = Lags(re.compile(r'<section id="head".*?aria-valuenow="(\d+)"', re.DOTALL))
        self.chart = Lags(re.compile(r"over time, now ([\d,]+) tokens"))

    async def open_pages(self, stack: AsyncExitStack) -> None:
        server, person = self._server, self._person
        await stack.enter_async_context(page(server, person, "/ws/board", self.board))
        path = f"/ws/sessions/{person.page}"
        await stack.enter_async_context(page(server, person, path, self.meter, self.chart))

    async def report(self, seconds: float, *, in_full: bool, gap: float = GAP_SECONDS) -> None:
        """`in_full` adds a priced request to every fifth reading, in turns that each wait once."""
        luck, url = random.Random(self._person.page), self._server.socket_url("/ws/ingest")
        headers = {"Authorization": f"Bearer {self._person.token}"}
        async with connect(
            url, additional_headers=headers, proxy=None, ping_interval=None, open_timeout=300
        ) as link:
            due, first = time.perf_counter() + 1 + luck.random() * gap, luck.randrange(25)
            for step in range(first, first + int(seconds / gap)):
                await asyncio.sleep(due - time.perf_counter())
                used, due = next(_fills), due + gap
                events = _step(step, used) if in_full else []
                events.append({"type": "usage_update", "used": used, "size": workdays.WINDOW})
                for part in (self.board, self.meter, self.chart):
                    part.awaited.append((used, time.perf_counter()))
                named = [{**event, "session": self._session} for event in events]
                await link.send(json.dumps({"seq": (seq := next(self._sent)), "events": named}))
                if (reply := json.loads(await link.recv())) != {"ack": seq}:
                    raise RuntimeError(reply)


def _step(step: int, used: int) -> list[workdays.Event]:
    if state := _STATES.get(step % 25):
        return [{"type": "state", "state": state}]
    if step % 5:
        return []
    counts = {"input": used - 150, "output": 150, "cache_read": used - 400, "cache_write": 250}
    items = [{"category": "tool_results", "tool": "Read", "size": 400}]
    return [{"type": "request", "request": f"live-{used}", "items": items, **counts}]


async def work(
    server: Running, workers: Sequence[Worker], seconds: float, staff: Person | None
) -> None:
    """With their pages open throughout. With `staff`, who watch everyone, they report in full."""
    in_full = staff is not None
    async with AsyncExitStack() as stack:
        if staff:
            await stack.enter_async_context(page(server, staff, "/ws/board"))
        for worker in workers:
            await worker.open_pages(stack)
        await asyncio.gather(*(worker.report(seconds, in_full=in_full) for worker in workers))
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline and any(w.chart.awaited for w in workers):  # noqa: ASYNC110
            await asyncio.sleep(0.1)


def lags_ms(workers: Iterable[Worker], part: Callable[[Worker], Lags]) -> list[float]:
    parts = list(map(part, workers))
    for one in parts:
        one.give_up()
    return [seconds * 1000 for one in parts for seconds in one.seconds]
