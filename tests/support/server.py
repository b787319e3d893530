import json
import os
import re
import subprocess
from contextlib import contextmanager, suppress

import httpx
from django.db import transaction
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from sessions_app.db.locks import lock_writes
from tests.support import ULLAGE, eventually, free_port


class Server:
    """A real `ullage serve`."""

    def __init__(self, folder, **settings):
        self.folder = folder
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.home = folder / "ullage"
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "ULLAGE_HOME": str(self.home),
            **settings,
        }
        self.process = None

    def start(self, *arguments):
        with (self.folder / "server.log").open("w") as log:
            self.process = subprocess.Popen(
                [ULLAGE, "serve", "--port", str(self.port), *arguments],
                env=self.env,
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        eventually(lambda: "sesame=" in self.log or self.process.poll() is not None, 60)
        assert self.process.poll() is None, self.log
        return self

    def stop(self, *, kill=False):
        if self.process and self.process.poll() is None:
            self.process.kill() if kill else self.process.terminate()
            self.process.wait(20)

    @property
    def log(self):
        return (self.folder / "server.log").read_text()

    @property
    def link(self):
        return re.search(r"http\S+", self.log)[0]

    def run(self, *arguments, **options):
        options.setdefault("env", self.env)
        return subprocess.run(
            [ULLAGE, *arguments], capture_output=True, text=True, timeout=60, **options
        )

    def api(self):
        """For a server whose database the test does not share."""
        return Api(self, self.run("token", "create", "cli", "--scope", "admin").stdout.strip())

    def assert_exact(self):
        result = self.run("verify")
        assert result.returncode == 0, result.stdout + result.stderr

    def socket(self, path, headers=None, **options):
        url = f"ws://127.0.0.1:{self.port}{path}"
        return connect(url, additional_headers=headers, proxy=None, max_queue=None, **options)


class Api:
    """One token's view of a server."""

    def __init__(self, server, token):
        self.server, self.token = server, token
        self.headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(
            base_url=f"{server.url}/api/v1", headers=self.headers, trust_env=False, timeout=30
        )

    def post(self, *events, source="laptop"):
        reply = self.http.post("/events", content=json.dumps({"source": source, "events": events}))
        assert reply.status_code == 200, reply.text
        return reply.json()

    def send(self, *events, **options):
        assert "rejected" not in (receipt := self.post(*events, **options)), receipt

    def get(self, path, **query):
        reply = self.http.get(path, params=query)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def session(self, name="s"):
        return next(iter(self.get("/sessions", session=name)["items"]), None)

    def spent(self):
        total = self.get("/usage")["total"]
        return total["requests"], total["input"]

    def limit(self, name="s"):
        limit = self.session(name)["limit"]
        return limit["tokens"], limit["origin"]

    def settled(self, name="s"):
        """The session, once no probe is awaited."""
        eventually(lambda: not self.session(name)["limit"]["pending"])
        return self.session(name)

    def items(self, route, name="s"):
        return self.get(f"/sessions/{self.session(name)['id']}/{route}", limit=1000)["items"]

    def corrections(self, name="s"):
        return [(c["outcome"], c["tokens"], c["reason"]) for c in self.items("corrections", name)]

    def socket(self, path="/ws/ingest"):
        return self.server.socket(path, self.headers)


def exchange(socket, frame):
    socket.send(frame if isinstance(frame, str | bytes) else json.dumps(frame))
    return json.loads(socket.recv(15))


def replies_until_closed(socket):
    replies = []
    with suppress(ConnectionClosed):
        while True:
            replies.append(json.loads(socket.recv(30)))
    return replies


@contextmanager
def writes_locked():
    with transaction.atomic():
        lock_writes()
        yield
