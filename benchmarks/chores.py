"""How long each chore keeps another user waiting, beside a history of a million requests."""

import json
import sqlite3
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import httpx
from websockets.sync.client import connect

from benchmarks import made_up, servers
from benchmarks.copies import COPIES, multiply
from benchmarks.results import Result

SESSIONS, REQUESTS_EACH = 1_000, 100
"""Before they are copied."""
LARGE_SESSION = 20_000
IDLE_SECONDS = 20
_PEOPLE = """
from django.contrib.auth.models import User
from sesame.utils import get_query_string
User.objects.create_user("heavy")
for user in User.objects.bulk_create(User(username=f"visitor{n}") for n in range(2000)):
    print("/login/link/" + get_query_string(user))
"""


@dataclass
class Waits:
    """In milliseconds."""

    acks: list[float] = field(default_factory=list)
    sign_ins: list[float] = field(default_factory=list)


class Bystanders:
    """One user who sends a reading every 50 ms, and others who sign in, two a second."""

    def __init__(self, server: servers.Running, links: list[str]) -> None:
        self._server, self._links = server, links

    def during(self, chore: Callable[[], object]) -> Waits:
        waits, over = Waits(), threading.Event()
        others = [
            threading.Thread(target=self._send, args=(waits.acks, over)),
            threading.Thread(target=self._sign_in, args=(waits.sign_ins, over)),
        ]
        for thread in others:
            thread.start()
        try:
            chore()
            if not all(thread.is_alive() for thread in others):
                raise RuntimeError("a reading or a sign-in failed")
        finally:
            over.set()
        for thread in others:
            thread.join()
        return waits

    def _send(self, waits: list[float], over: threading.Event) -> None:
        url, headers = self._server.socket_url("/ws/ingest"), self._server.headers
        with connect(url, additional_headers=headers, proxy=None) as socket:
            for seq in count():
                reading = {"type": "usage_update", "session": "bystander", "used": seq}
                started = time.perf_counter()
                socket.send(json.dumps({"seq": seq, "events": [reading]}))
                if (reply := json.loads(socket.recv())) != {"ack": seq}:
                    raise RuntimeError(reply)
                waits.append((time.perf_counter() - started) * 1000)
                if over.wait(0.05):
                    return

    def _sign_in(self, waits: list[float], over: threading.Event) -> None:
        with httpx.Client(base_url=self._server.url, trust_env=False, timeout=60) as browser:
            while True:
                browser.cookies.clear()
                started = time.perf_counter()
                if not (reply := browser.get(self._links.pop())).is_redirect:
                    raise RuntimeError(reply.status_code)
                waits.append((time.perf_counter() - started) * 1000)
                if over.wait(0.5):
                    return


class Chores:
    """All on the data of the user `heavy`. Each returns once its work has ended."""

    def __init__(self, server: servers.Running, token: str) -> None:
        self._server, self._token = server, token
        self._api, self._admin = _client(server, token), server.signed_in()
        (self._export,) = made_up.exports(20_000, per_export=20_000)
        made_up.write_transcripts(server.folder / "transcripts", 100)
        _send(self._api, _large_session())
        self._large = self._api.get("/api/v1/sessions?session=large").json()["items"][0]["id"]

    def import_transcripts(self) -> None:
        env = servers.environment(self._server.folder)
        env |= {"ULLAGE_URL": self._server.url, "ULLAGE_TOKEN": self._token}
        command = [f"{servers.BIN}/ullage", "import", f"{self._server.folder}/transcripts"]
        subprocess.run(command, env=env, check=True, capture_output=True)

    def export(self) -> None:
        kind = {"Content-Type": "application/x-protobuf"}
        self._api.post("/v1/traces", content=self._export, headers=kind).raise_for_status()

    def command(self, *arguments: str) -> Callable[[], object]:
        return lambda: servers.ullage(self._server.folder, *arguments)

    def save_price(self) -> None:
        self._post("/admin/sessions_app/price/add/", model="mine", input="1", output="2")
        self._wait_for_no("sessions_app_repricing WHERE next_request OR next_session")

    def delete_session(self) -> None:
        self._api.delete(f"/api/v1/sessions/{self._large}").raise_for_status()
        self._wait_for_no("sessions_app_deletion")

    def delete_user(self) -> None:
        self._post("/admin/auth/user/2/delete/", post="yes")
        self._wait_for_no("auth_user WHERE id = 2")

    def _post(self, path: str, **form: str) -> None:
        self._admin.get(path).raise_for_status()
        form["csrfmiddlewaretoken"] = self._admin.cookies["ullage_csrf"]
        if not (reply := self._admin.post(path, data=form)).is_redirect:
            raise RuntimeError(f"{path} answered {reply.status_code}")

    def _wait_for_no(self, rows: str) -> None:
        with closing(sqlite3.connect(_database(self._server.folder))) as db:
            while db.execute(f"SELECT 1 FROM {rows}").fetchall():
                time.sleep(0.2)


def _database(folder: Path) -> Path:
    return folder / "ullage" / "ullage.sqlite3"


def _client(server: servers.Running, token: str) -> httpx.Client:
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=120)


def _send(api: httpx.Client, events: list[dict[str, object]]) -> None:
    for start in range(0, len(events), 1000):
        api.post("/api/v1/events", json={"events": events[start : start + 1000]}).raise_for_status()


def _request(session: str, n: int, at: datetime, model: str) -> dict[str, object]:
    named = {"type": "request", "session": session, "request": f"{session}-{n}", "model": model}
    return {**named, "input": 1000 + n, "output": 99, "at": at.isoformat()}


def _history() -> list[dict[str, object]]:
    """Never closed, as imported sessions are. A tenth of them have no price yet."""
    now = datetime.now(UTC)
    return [
        _request(f"s{s}", n, now - timedelta(hours=48 + 2 * s, seconds=-9 * n), model)
        for s in range(SESSIONS)
        for model in ["gpt-5" if s % 10 else "mine"]
        for n in range(REQUESTS_EACH)
    ]


def _large_session() -> list[dict[str, object]]:
    """In turns of 50 requests, each with a reported cost."""
    events: list[dict[str, object]] = []
    start = datetime.now(UTC) - timedelta(days=2)
    for n in range(LARGE_SESSION):
        at = start + timedelta(seconds=5 * n)
        if n % 50 == 0:
            common = {"session": "large", "at": (at - timedelta(seconds=1)).isoformat()}
            cost = {"amount": n / 100, "currency": "USD"}
            events.append({"type": "usage_update", "used": 1000, "cost": cost, **common})
            events += ({"type": "state", "state": s, **common} for s in ("idle", "working"))
        events.append(_request("large", n, at, "mine"))
    return events


def waits() -> Iterator[Result]:
    with servers.scratch() as folder:
        servers.ullage(folder, "login-link")  # Makes the admin.
        links = servers.ullage(folder, "manage", "shell", "-v0", "-c", _PEOPLE).split()
        token = servers.ullage(folder, "token", "create", "t", "--scope=admin", "--user=heavy")
        with servers.product(folder) as server:
            _send(_client(server, token), _history())
        multiply(_database(folder))

        with servers.product(folder) as server:
            others, chores = Bystanders(server, links), Chores(server, token)
            others.during(lambda: time.sleep(2))  # The first sign-in loads code.
            idle = others.during(lambda: time.sleep(IDLE_SECONDS))
            longest, usual = max(idle.acks), statistics.median(idle.sign_ins)
            requests = SESSIONS * REQUESTS_EACH * (COPIES + 1)
            for name, chore in {
                "Importing 100 transcripts": chores.import_transcripts,
                "An export of 20,000 spans": chores.export,
                "Saving a price": chores.save_price,
                "`verify`": chores.command("verify"),
                "`backup`": chores.command("backup", str(folder / "copy")),
                f"Deleting a session of {LARGE_SESSION:,} requests": chores.delete_session,
                f"Deleting a user with {requests:,}": chores.delete_user,
            }.items():
                started, held = time.monotonic(), others.during(chore)
                name += f" ({time.monotonic() - started:.0f} s)"
                yield Result(f"{name}: acknowledgement", max(held.acks), longest, most=20)
                yield Result("The same: sign-in", max(held.sign_ins), usual, most=10)
