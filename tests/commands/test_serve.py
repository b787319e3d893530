import re
import socket
import sqlite3
import stat
from contextlib import closing
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from tests.support import eventually
from tests.support.processes import from_scratch
from tests.support.server import Server


@pytest.fixture
def fresh(tmp_path):
    server = Server(tmp_path)
    server.launch = from_scratch
    yield server
    server.stop()


def browser(server):
    return httpx.Client(base_url=server.url, trust_env=False, follow_redirects=True, timeout=30)


def test_a_first_start_needs_nothing_and_keeps_its_files_private(fresh):
    fresh.start()
    visitor = browser(fresh)
    assert visitor.get("/healthz").status_code == 200
    assert visitor.get("/static/live.js").status_code == 200
    assert visitor.get("/").url.path == "/login/"
    assert "DEBUG" not in visitor.get("/nowhere").text
    assert "Connect your first agent" in visitor.get(fresh.link).text
    assert browser(fresh).get(fresh.link).status_code == 403
    for path in (fresh.home, *fresh.home.iterdir()):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", fresh.port))

    fresh.stop()
    assert fresh.process.returncode == 0
    fresh.start()
    assert "Connect your first agent" in visitor.get("/").text
    assert browser(fresh).get(fresh.run("login-link").stdout.strip()).url.path == "/"
    assert fresh.run("token", "list").stdout.count("this machine") == 1


def test_a_busy_port_gives_one_line(fresh):
    with socket.create_server(("127.0.0.1", fresh.port)):
        result = fresh.run("serve", "--port", str(fresh.port))
    assert result.returncode == 1
    assert (
        result.stderr == f"Error: port {fresh.port} is already in use; choose another with --port\n"
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ULLAGE_DEFAULT_LIMIT", "128K"),
        ("ULLAGE_PUBLIC_URL", "ullage.example.com"),
        ("ULLAGE_DATABASE_URL", "nonsense"),
        ("ULLAGE_REDIS_URL", "localhost:6379"),
        ("ULLAGE_REDIS_URL", "redis://127.0.0.1:63x9"),
        ("ULLAGE_PUBLIC_URL", "https://ullage.example.com?x=1"),
        ("ULLAGE_RETENTION_DAYS", "-1"),
        ("ULLAGE_PROBES", "no-kind"),
        ("ULLAGE_STAFF_SEES", "total"),
        ("ULLAGE_TIME_ZONE", "Paris"),
        ("ULLAGE_MEMBER_DESTINATIONS", "ntfys://ntfy.example.com/topic"),
        ("ULLAGE_OIDC_ISSUER", "http://login.example.com"),
        ("ULLAGE_OIDC_CLIENT_ID", "ullage"),
        ("ULLAGE_HOME", "/dev/null/ullage"),
    ],
)
def test_a_bad_setting_gives_one_line(fresh, name, value):
    result = fresh.run("serve", "--port", "0", env={**fresh.env, name: value})
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert name in result.stderr


def test_workers_are_refused_without_postgresql_and_redis(fresh):
    result = fresh.run("serve", "--port", "0", "--workers", "2")
    assert result.returncode == 1
    assert "--workers needs PostgreSQL and Redis" in result.stderr


def test_behind_an_https_proxy_the_deploy_checks_are_clean_and_sign_in_works(fresh):
    fresh.env["ULLAGE_PUBLIC_URL"] = "https://ullage.example.com"
    result = fresh.run("manage", "check", "--deploy", "--fail-level", "WARNING")
    assert (result.returncode, result.stderr) == (0, "")
    path = fresh.start().link.removeprefix("https://ullage.example.com")
    proxied = {"Host": "ullage.example.com", "X-Forwarded-Proto": "https"}
    reply = httpx.get(fresh.url + path, headers=proxied, trust_env=False)
    assert (reply.headers["location"], "; Secure" in reply.headers["set-cookie"]) == ("/", True)
    assert browser(fresh).get("/healthz").status_code == 200


def test_the_demo_shows_every_scene_and_touches_no_real_data(fresh):
    visitor = browser(fresh.start("--demo"))
    # Until its history is stored, signing in would compete with that for the database.
    home = re.search(r"ULLAGE_HOME=(\S+)", fresh.log)[1]
    with closing(sqlite3.connect(f"{home}/ullage.sqlite3")) as database:
        today = "SELECT count(DISTINCT session_id) FROM sessions_app_request WHERE at > ?"
        began = [f"{datetime.now(UTC) - timedelta(minutes=5):%Y-%m-%d %H:%M:%S}"]
        eventually(lambda: database.execute(today, began).fetchone() >= (15,), 90)
        full = "SELECT count(*) FROM sessions_app_quotawindow WHERE peak = 100 AND as_of > ?"
        lately = [f"{datetime.now(UTC) - timedelta(hours=2):%Y-%m-%d %H:%M:%S}"]
        eventually(lambda: database.execute(full, lately).fetchone() >= (1,), 90)
    assert "Demo data" in visitor.get(fresh.link).text

    def seen(route, field):
        sessions = visitor.get("/api/v1/board").json()["items"]
        urls = (f"/api/v1/sessions/{s['id']}/{route}?limit=1000" for s in sessions)
        pages = (visitor.get(url).json() for url in urls)
        return {item[field] for page in pages for item in page["items"]}

    eventually(lambda: seen("corrections", "outcome") == {"applied", "dropped"}, 60)
    eventually(lambda: "compaction" in seen("events", "type"), 60)
    eventually(lambda: len(visitor.get("/api/v1/board").json()["items"]) == 18, 60)
    eventually(lambda: "has finished" in visitor.get("/alerts/").text, 60)
    board = visitor.get("/api/v1/board").json()
    shops = {one["short_id"] or one["branch"] for one in board["items"] if one["project"] == "shop"}
    assert (shops, board["stopped_watchers"]) == ({"a3c7", "6d20", "search-cache"}, ["old-laptop"])
    assert len(visitor.get("/api/v1/usage").json()["items"]) > 20
    assert {"Claude (personal) 5-hour", "ChatGPT (personal) weekly"} <= {
        quota["label"] for quota in board["quotas"]
    }
    eventually(lambda: "before the reset" in visitor.get("/quotas/").text, 60)
    assert not fresh.home.exists()
    assert "Traceback" not in fresh.log
