"""A company's open pages: how late they are, and what they cost."""

import asyncio
import time
from collections.abc import Awaitable, Iterator, Sequence
from contextlib import AsyncExitStack
from operator import attrgetter
from statistics import median, quantiles

from benchmarks import servers, team, viewers
from benchmarks.results import Result
from benchmarks.servers import Running
from benchmarks.team import Person
from benchmarks.viewers import Worker, lags_ms

SECONDS = 30
FEW, MANY, IDLE_VIEWERS = 5, 200, 1_000
BOARD, METER, CHART = map(attrgetter, ("board", "meter", "chart"))


def _worked(server: Running, people: Sequence[Person], staff: Person | None) -> list[Worker]:
    workers = [Worker(server, person) for person in people]
    asyncio.run(viewers.work(server, workers, SECONDS, staff))
    return workers


def _crowd(server: Running, people: Sequence[Person], staff: Person | None) -> Iterator[Result]:
    few, many = (_worked(server, people[:n], staff) for n in (FEW, MANY))
    ours, baseline = lags_ms(many, BOARD), lags_ms(few, BOARD)
    what = "With requests, turns and a staff board" if staff else "Board lag"
    measure = f"{what}, median ms: {MANY} people, against {FEW}"
    yield Result(measure, median(ours), median(baseline), most=3)
    yield Result("Its 95th percentile", *(quantiles(ms, n=20)[-1] for ms in (ours, baseline)))
    for name, part in (("meter", METER), ("chart", CHART)):
        ours, baseline = lags_ms(many, part), lags_ms(few, part)
        yield Result(f"The session page's {name}, median ms", median(ours), median(baseline))


def _beside_large_sessions(server: Running, people: Sequence[Person], staff: Person) -> Result:
    alone = _worked(server, people[:FEW], staff)
    beside = _worked(server, [*people[:FEW], *(people[n] for n in team.LARGE)], staff)
    measure = f"Board lag, median ms, beside five open sessions of {team.LARGE_REQUESTS:,} requests"
    return Result(
        measure, median(lags_ms(beside[:FEW], BOARD)), median(lags_ms(alone, BOARD)), most=2
    )


async def _percent_of_a_core(server: Running, during: Awaitable[object]) -> float:
    started, used = time.perf_counter(), server.cpu_seconds()
    await during
    return (server.cpu_seconds() - used) / (time.perf_counter() - started) * 100


async def _unrelated_reports(server: Running, person: Person) -> Result:
    """Its owner's other session reports twice a second."""
    other = Worker(server, person, "unrelated")
    await other.report(1, in_full=True, gap=0.5)
    closed = await _percent_of_a_core(server, other.report(SECONDS, in_full=True, gap=0.5))
    async with viewers.page(server, person, f"/ws/sessions/{person.page}"):
        opened = await _percent_of_a_core(server, other.report(SECONDS, in_full=True, gap=0.5))
    measure = "Percent of a core as another session reports: a large session open, against none"
    return Result(measure, opened, closed)


async def _idle_viewers(server: Running, people: Sequence[Person]) -> Result:
    """Each person has five tabs open, of five different pages."""
    async with AsyncExitStack() as stack:
        for person in people[: IDLE_VIEWERS // 5]:
            boards = ("/ws/board", "/ws/board?state=all", "/ws/board?flag=waiting")
            for path in (*boards, f"/ws/sessions/{person.page}", "/ws/alerts?feed=1"):
                await stack.enter_async_context(viewers.page(server, person, path))
        await asyncio.sleep(2)
        percent = await _percent_of_a_core(server, asyncio.sleep(SECONDS))
    measure = f"Percent of a core with {IDLE_VIEWERS:,} idle viewers, against a whole core"
    return Result(measure, percent, 100, most=0.1)


def pages() -> Iterator[Result]:
    with team.company(team.EVERYONE) as company, servers.product(company.folder) as server:
        people, staff = company.people, Person("", company.staff_cookie, "", 0)
        yield asyncio.run(_idle_viewers(server, people))
        yield asyncio.run(_unrelated_reports(server, people[team.LARGE[0]]))
        yield from _crowd(server, people, None)
        yield from _crowd(server, people, staff)
        yield _beside_large_sessions(server, people, staff)
