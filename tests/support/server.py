import json
import os
import re
import shutil
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

import httpx
from django.core.handlers.wsgi import WSGIHandler
from django.urls import reverse
from sesame.utils import get_query_string
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from sessions_app.accounts import LOCAL_TOKEN_NAME
from sessions_app.models import Token
from tests.support import ULLAGE, eventually, free_port
from tests.support.processes import Forked
from ullage.client.home import Address, private_folder, publish_local_server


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
        self.process, self.launch = None, Forked

    def start(self, *arguments):
        (log := self.folder / "server.log").write_text("")
        command = ["serve", "--port", str(self.port), *arguments]
        self.process = self.launch(command, self.env, self.folder, log, log)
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

    def run(self, *arguments, env=None, input=None):
        env = env or self.env
        if input is not None:
            options = {"env": env, "input": input, "capture_output": True, "text": True}
            return subprocess.run([ULLAGE, *arguments], timeout=60, **options)
        with NamedTemporaryFile("r") as stdout, NamedTemporaryFile("r") as stderr:
            outputs = Path(stdout.name), Path(stderr.name)
            status = self.launch(list(arguments), env, self.folder, *outputs).wait(60)
            return subprocess.CompletedProcess(arguments, status, stdout.read(), stderr.read())

    def api(self):
        """For a server whose database the test does not share."""
        return Api(self, self.run("token", "create", "cli", "--scope", "admin").stdout.strip())

    def assert_exact(self):
        result = self.run("verify")
        assert result.returncode == 0, result.stdout + result.stderr

    def socket(self, path, headers=None, **options):
        url = f"ws://127.0.0.1:{self.port}{path}"
        return connect(url, additional_headers=headers, proxy=None, max_queue=None, **options)


class SharedServer(Server):
    """Serves one test after another, and looks newly started to each."""

    def lend_to(self, admin):
        self._log_start = 0
        if self.process is None or self.process.poll() is not None:
            self.start()
        self._log_start, self._admin = len(self.log), admin
        shutil.rmtree(self.home)
        token = Token(user=admin, name=LOCAL_TOKEN_NAME).issue()
        publish_local_server(private_folder(self.home), Address(self.url, token))
        return self

    @property
    def log(self):
        return super().log[self._log_start :]

    @property
    def link(self):
        return self.url + reverse("login-link") + get_query_string(self._admin)


@cache
def _in_this_process():
    return httpx.WSGITransport(WSGIHandler())


class Api:
    """One token's view of a server or, with none, of Django's handler in this process."""

    def __init__(self, server, token):
        self.server, self.token = server, token
        self.headers = {"Authorization": f"Bearer {token}"}
        self.url = server.url if server else "http://localhost"
        self.http = httpx.Client(
            base_url=f"{self.url}/api/v1",
            headers=self.headers,
            trust_env=False,
            timeout=30,
            # Loading the certificates, which plain HTTP never needs, takes longer than most tests.
            transport=httpx.HTTPTransport(verify=False) if server else _in_this_process(),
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
