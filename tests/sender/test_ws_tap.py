import json
import subprocess
import threading
from contextlib import contextmanager

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect
from websockets.sync.server import serve

from tests.support import ULLAGE, eventually, free_port
from tests.support.recordings import frames


@contextmanager
def agent(handler, **options):
    with serve(handler, "127.0.0.1", 0, max_size=None, **options) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{listener.socket.getsockname()[1]}"


@contextmanager
def relay(server, target):
    command = [ULLAGE, "tap", "--listen", "0", "--to", target]
    with subprocess.Popen(command, env=server.env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()
    assert process.returncode == 0


def echo(socket):
    for message in socket:
        socket.close(4001, "done") if message == "bye" else socket.send(message)


def test_a_recorded_goose_is_reported_and_closed_with_its_last_connection(server, api):
    recorded = [
        f
        for f in frames("goose-ws")
        if "from" in f and f["message"].get("method") != "session/close"
    ]

    def play(side, socket):
        for frame in recorded:
            text = json.dumps(frame["message"], indent=1)
            if frame["from"] == side:
                socket.send(text)
            else:
                assert socket.recv(10) == text

    def goose(socket):
        play("agent", socket)
        echo(socket)

    updates = [f["message"].get("params", {}) for f in recorded]
    last = [p for p in updates if p.get("update", {}).get("used")][-1]
    name = last["sessionId"]
    with agent(goose) as target, relay(server, target) as url:
        with connect(url, proxy=None) as client:
            play("client", client)
            eventually(lambda: (api.session(name) or {}).get("used") == last["update"]["used"])
            with connect(url, proxy=None) as second:
                play("client", second)
            client.send(
                json.dumps({"id": "x", "method": "session/prompt", "params": {"sessionId": name}})
            )
            eventually(lambda: api.session(name)["state"] == "working")
        eventually(lambda: api.session(name)["state"] == "closed")
    assert [event["type"] for event in api.items("events", name)].count("close") == 1


def test_everything_passes_unchanged_with_no_server(unstarted_server):
    heard = []

    def greet(socket, request, response):
        heard.append((request.path, request.headers["Cookie"]))
        response.headers["Acp-Connection-Id"] = "c1"

    with (
        agent(echo, process_response=greet, subprotocols=["acp"]) as target,
        relay(unstarted_server, target) as url,
        connect(
            f"{url}/acp?token=t",
            proxy=None,
            max_size=None,
            subprotocols=["x", "acp"],
            additional_headers={"Cookie": "a=1"},
        ) as client,
    ):
        assert (client.subprotocol, client.response.headers["Acp-Connection-Id"]) == ("acp", "c1")
        for message in ("not\njson", b"\0\xff", "é" * 3_000_000, ""):
            client.send(message)
            assert client.recv(10) == message
        client.send("bye")
        with pytest.raises(ConnectionClosed) as closed:
            client.recv(10)
    assert (closed.value.rcvd.code, closed.value.rcvd.reason) == (4001, "done")
    assert heard == [("/acp?token=t", "a=1")]


def test_refusals_reach_the_client_and_a_web_page_cannot_borrow_the_secret(unstarted_server):
    def status(url, **options):
        with pytest.raises(InvalidStatus) as refusal:
            connect(url, proxy=None, **options)
        return refusal.value.response.status_code

    with (
        agent(echo, process_request=lambda socket, _: socket.respond(401, "no")) as target,
        relay(unstarted_server, f"{target}/acp?token=secret") as url,
    ):
        assert (status(url), status(url, origin="https://example.com")) == (401, 403)
    with relay(unstarted_server, f"ws://127.0.0.1:{free_port()}") as url:
        assert status(url) == 502


@pytest.mark.parametrize("options", [["--listen", "0"], ["--listen", "0", "--to", "http://x"], []])
def test_half_a_relay_is_explained(unstarted_server, options):
    result = unstarted_server.run("tap", *options)
    assert result.returncode == 2
    assert "--to" in result.stderr
