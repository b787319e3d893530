"""What staff read of a year of fifty people, against a year of five, and `verify` on both."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from statistics import median

import httpx

from benchmarks import servers, team
from benchmarks.results import Result

ROUNDS = 11
GROUPINGS = ("day", "model", "provider", "project", "agent", "user", "team")
ZONE = "Asia/Kolkata"
"""Its days begin on no whole hour of UTC, which is the most work."""


def _pages() -> dict[str, list[str]]:
    """Of several paths, the one with the worst ratio is reported."""
    pages = {}
    for name, days, period in (("30 days", 30, "30"), ("a year", 365, "all")):
        since = datetime.now(UTC) - timedelta(days=days)
        pages[f"Usage page, {name}"] = [f"/usage/?period={period}"]
        pages[f"Usage by the API, {name}, the worst grouping"] = [
            f"/api/v1/usage?group_by={by}&tz={ZONE}&since={since:%FT%TZ}" for by in GROUPINGS
        ]
    return pages | {
        "Usage page, a year by its dates": [
            f"/usage/?first={since:%F}&last={datetime.now(UTC):%F}"
        ],
        "`/metrics`": ["/metrics"],
        "Board": ["/"],
        "Board, All time": ["/?state=all"],
        "Search": ["/?q=ticket+12", "/?q=project-1", "/?q=nothing-has-this"],
    }


def _client(server: servers.Running, company: team.Company) -> httpx.Client:
    cookies = {"ullage_session": company.staff_cookie, "ullage_zone": ZONE}
    return httpx.Client(base_url=server.url, cookies=cookies, trust_env=False, timeout=120)


def ms_to_get(client: httpx.Client, path: str) -> float:
    started = time.perf_counter()
    client.get(path).raise_for_status()
    return (time.perf_counter() - started) * 1000


def _compared(clients: list[httpx.Client], path: str) -> tuple[float, float]:
    rounds = [[ms_to_get(client, path) for client in clients] for _ in range(ROUNDS)]
    ours, baseline = map(median, zip(*rounds, strict=True))
    return ours, baseline


def for_staff() -> Iterator[Result]:
    with (
        team.company(team.WITH_HISTORY) as large,
        team.company(team.A_TENTH) as small,
        servers.product(large.folder) as whole,
        servers.product(small.folder) as tenth,
    ):
        clients = [_client(whole, large), _client(tenth, small)]
        for name, paths in _pages().items():
            times = max((_compared(clients, path) for path in paths), key=lambda ms: ms[0] / ms[1])
            yield Result(f"{name}, ms, against a tenth of the people", *times, most=2)


def _seconds_to_verify(size: int) -> float:
    with team.company(size) as company:
        started = time.perf_counter()
        servers.ullage(company.folder, "verify")
        return time.perf_counter() - started


def verifying() -> Iterator[Result]:
    ours, baseline = map(_seconds_to_verify, (team.WITH_HISTORY, team.A_TENTH))
    yield Result("`verify`, seconds, against a tenth of the history", ours, baseline, most=10)
