"""What earlier releases stored opens whole. `tests/data/README.md` describes the samples."""

import gzip
import json
import re
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from datetime import UTC, datetime

import httpx
import pytest

from sessions_app.core.ledger import COUNT_NAMES
from tests.support import DATA, ULLAGE, eventually, otlp, reading
from tests.support.ledger import request
from tests.support.server import Server
from tests.support.services import Postgres
from tests.support.transcripts import CLAUDE, CODEX, copy_of

STORED = DATA / "stored"
WAYS = ["in place", "restored into PostgreSQL"]


def kept_of(now, then):
    """`now`, without the fields that have been added since."""
    if isinstance(then, dict):
        return {key: kept_of(now[key], then[key]) for key in then}
    if isinstance(then, list):
        return [kept_of(*pair) for pair in zip(now, then, strict=True)]
    return now


def unpacked(version, file):
    file.write_bytes(gzip.decompress((STORED / f"{version}.sqlite3.gz").read_bytes()))
    return file


def run_sql(file, statement, *values):
    with closing(sqlite3.connect(file)) as database, database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(statement, values)]


def rows_in(file, table):
    rows = run_sql(file, f"SELECT * FROM {table} ORDER BY rowid")
    for row in rows:
        row["updated_at"] = row["version"] = None
        if "stored_totals" in row:
            row["stored_totals"] = totals = json.loads(row["stored_totals"])
            # Each row of usage says that now.
            totals["turns_counted"] = totals["charges_counted"] = None
    return rows


def correct_costs(said):
    """That release left turn usage and counters out of the cost, and did not say so."""
    costs = {one["session"][:8]: one["cost"] for one in said["sessions"]["items"]}
    costs["aaaaaaaa"]["unpriced_models"] = ["unknown"]
    costs["ff9584c3"] |= {"estimated": "0.017335", "currency": "USD"}
    said["usage"]["cost"]["USD"] = "0.3674125"
    for line in said["usage"].pop("items"):
        said.setdefault("lines", {})[line["key"]] = {name: line[name] for name in COUNT_NAMES}


def assert_says_what_it_said(api, version):
    then = json.loads((STORED / f"{version}.json").read_text())
    if version == "0004":
        correct_costs(then)
    now = {"sessions": api.get("/sessions"), "usage": api.get("/usage", group_by="model")}
    now["lines"] = {line["key"]: line for line in now["usage"]["items"]}
    assert kept_of(now, then) == then


@pytest.fixture
def upgraded(tmp_path, request):
    """Makes a server of this release, not yet started, on a database of an earlier one."""

    def make(version, way="in place"):
        file = unpacked(version, tmp_path / "old.sqlite3")
        if version != "0001":  # A trace is forgotten after two days.
            now = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
            run_sql(file, "UPDATE sessions_app_trace SET updated_at = ?", now)
        url = f"sqlite:///{file}"
        if way != "in place":
            postgres = Postgres(tmp_path, request.getfixturevalue("migrated_postgres")).start()
            request.addfinalizer(postgres.stop)
            url = postgres.url()
        server = Server(tmp_path, ULLAGE_DATABASE_URL=url, ULLAGE_SOURCE="laptop")
        request.addfinalizer(server.stop)
        assert way == "in place" or server.run("restore", str(file)).returncode == 0
        return server

    return make


@pytest.mark.parametrize("way", WAYS)
def test_a_database_of_the_first_release_opens_whole(upgraded, way):
    server = upgraded("0001", way).start()
    api = server.api()

    assert_says_what_it_said(api, "0001")
    assert [(c["before"], c["after"]) for c in api.items("compactions", "a")] == [(9_100, 2_000)]
    days = api.get("/usage", tz="Asia/Tokyo", project="shop")["items"]
    assert [(day["key"], day["input"]) for day in days] == [
        ("2026-03-01", 9_000),
        ("2026-03-02", 2_500),
    ]

    api.send(request("h1", 9_001, "a"), reading(3_000, session="a"))
    assert (api.session("a")["usage"]["own"]["input"], api.session("a")["used"]) == (11_501, 3_000)
    server.assert_exact()


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("version", ["0004", "0006", "0013"])
def test_a_database_with_alerts_and_traces_opens_whole(upgraded, version, way):
    server = upgraded(version, way).start()
    api = server.api()

    server.assert_exact()  # Which waits for the repricing.
    assert_says_what_it_said(api, version)
    assert [(c["before"], c["after"]) for c in api.items("compactions", "cut")] == [(3_900, 700)]

    # The stored trace holds one call, whose parent span now arrives and names its session.
    otlp.post(api, json=otlp.traces(otlp.span(1, session__id="traced"))).raise_for_status()
    assert api.session("traced")["usage"]["own"]["input"] == 700
    assert api.session(f"trace-{otlp.TRACE}") is None
    server.assert_exact()


@pytest.mark.parametrize(("version", "count"), [("0004", 26), ("0006", 30), ("0013", 52)])
def test_migrating_keeps_every_row_of_every_table(upgraded, tmp_path, version, count):
    server = upgraded(version)
    migrate = [sys.executable, DATA.parents[1] / "manage.py", "migrate"]
    subprocess.run(migrate, env=server.env, check=True, capture_output=True)

    before = unpacked(version, tmp_path / "before.sqlite3")
    ours = "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'sessions_app_%'"
    tables = [table["name"] for table in run_sql(before, ours)]
    assert len(tables) == count
    for table in tables:
        then, now = (rows_in(file, table) for file in (before, tmp_path / "old.sqlite3"))
        assert kept_of(now, then) == then, table


@pytest.mark.parametrize("way", WAYS)
def test_old_sessions_are_found_in_order_and_their_days_are_rolled_up(upgraded, way):
    server = upgraded("0013", way)
    api = server.api()

    def days():
        by_day = api.get("/usage", tz="Asia/Kolkata", until="2026-12-01T00:00:00Z")["items"]
        return [(day["key"], day["input"]) for day in by_day if day["key"].startswith("2026-11")]

    def is_rolled_up():
        count = "from sessions_app.models import *; print(StaleDay.objects.filter(whose=0).count())"
        return server.run("manage", "shell", "-v0", "-c", count).stdout == "0\n"

    server.start()
    assert days() == [("2026-11-01", 20_000), ("2026-11-03", 30_000)]
    eventually(is_rolled_up, 60)
    assert days() == [("2026-11-01", 20_000), ("2026-11-03", 30_000)]
    assert [one["session"] for one in api.get("/sessions", q="STRASSE fix")["items"]] == [
        "teamwork"
    ]
    with httpx.Client(trust_env=False, follow_redirects=True, base_url=server.url) as browser:
        browser.get(server.link)
        assert re.search(r'<tr id="session-\d+" class="(\S+)', browser.get("/?state=all").text)[
            1
        ] == ("is-waiting")
    assert [line["key"] for line in api.get("/usage", group_by="team")["items"]] == ["web"]
    server.assert_exact()


@pytest.mark.parametrize(("version", "new"), [("0004", 20), ("0006", 20), ("0013", 10)])
def test_a_spool_is_delivered_and_a_watcher_goes_on(upgraded, tmp_path, version, new):
    """It reads its old files once more, for what fills their windows, and counts nothing twice."""
    server, folder = upgraded(version), tmp_path / "transcripts"
    with tarfile.open(STORED / f"{version}-sender.tar.gz") as archive:
        archive.extractall(server.home, filter="data")
    # The release had read two thirds of each of these files, in another folder.
    for name in (CLAUDE, CODEX):
        copy_of(name, folder / name)
    (bookmarks,) = server.home.glob("watch/*")
    move = "UPDATE bookmarks SET path = CAST(replace(path, '/tmp/sample', ?) AS BLOB)"
    run_sql(bookmarks, move, str(tmp_path))
    api = server.start().api()

    eventually(lambda: (api.session("spooled") or {}).get("state") == "closed")
    spooled = api.session("spooled")
    assert (spooled["used"], spooled["usage"]["own"]["input"]) == (1_500, 1_000)
    assert (spooled["project"], spooled["cost"]["reported"]) == ("blog", "0.25")

    command = [ULLAGE, "watch", "--until-eof", folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    for requests in (new, 0):
        with subprocess.Popen(command, env=server.env, **pipes) as watcher:
            assert f"Transcripts: 8. New requests: {requests}." in watcher.stdout.readline()
    for session in api.get("/sessions")["items"]:
        if session["agent"] in ("claude-code", "codex"):
            assert len(api.items("compactions", session["session"])) <= 1
            assert session["state"] == "idle"
    for agent, tokens in (("claude-code", 161_210), ("codex", 155_555)):
        total = api.get("/usage", agent=agent)["total"]
        assert total["input"] + total["output"] == tokens
    server.assert_exact()
