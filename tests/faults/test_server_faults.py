"""Faults in real processes. Totals must be exact afterwards."""

import json
import resource
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import pytest
from django.conf import settings
from websockets.exceptions import ConnectionClosed

from sessions_app.ledger.price_state import is_settled
from sessions_app.models import Request
from tests.support import eventually, reading
from tests.support.database import assert_exact, writes_locked
from tests.support.ledger import request
from tests.support.server import exchange, replies_until_closed
from ullage import Reporter


def test_killing_the_server_again_and_again_in_mid_stream(own_server, api, tmp_path):
    with Reporter(own_server.url, api.token, home=tmp_path) as reporter:
        for round_ in range(4):
            for n in range(3000):
                reporter.request(f"s{n % 7}", f"r{round_}-{n}", input=10, output=1, model="gpt-5")
            eventually(lambda done=round_: Request.objects.count() > done * 3000, 60)
            own_server.stop(kill=True)
            own_server.start()
        assert reporter.flush(60)
    assert api.spent() == (12_000, 120_000)
    assert_exact()


def test_sigterm_answers_for_what_it_took_and_exits_cleanly(own_server, api):
    with api.socket() as socket:
        with writes_locked():
            for seq in range(100):
                socket.send(json.dumps({"seq": seq, "events": [request(f"r{seq}")]}))
            assert socket.ping().wait(15)
            own_server.process.send_signal(signal.SIGTERM)
            refusal = json.loads(socket.recv(15))
        acks = replies_until_closed(socket)
    assert own_server.process.wait(20) == 0
    assert "stopping" in refusal["error"]
    assert 0 < len(acks) == refusal["frame"] - 1 == Request.objects.count()


def test_a_frame_that_fails_while_draining_is_named_for_resending(own_server, api):
    eventually(is_settled)  # Or the server's first repricing job waits for the lock instead.
    with api.socket() as socket, writes_locked():
        socket.send(json.dumps({"seq": 1, "events": [request("r")]}))
        assert socket.ping().wait(15)
        own_server.process.send_signal(signal.SIGTERM)
        replies = replies_until_closed(socket)
    assert (replies[-1]["frame"], Request.objects.count()) == (1, 0)


def test_a_sender_killed_with_a_full_spool(unstarted_server, api_for, admin):
    script = """if True:
        import time, ullage
        reporter = ullage.Reporter(spool_bytes=50_000)
        for n in range(1000):
            reporter.request("s", f"r{n}", input=10, output=1)
        reporter.shutdown()
        print(reporter.dropped, flush=True)
        time.sleep(60)
    """
    options = {"env": unstarted_server.env, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **options) as sender:
        dropped = int(sender.stdout.readline())
        sender.kill()
        assert b"the spool is full" in sender.stderr.read()
    unstarted_server.start()
    api, kept = api_for(admin), 1000 - dropped
    eventually(lambda: api.spent() == (kept, kept * 10))
    assert 0 < kept < 1000
    assert_exact()


@pytest.mark.skipif(settings.ON_POSTGRES, reason="fills SQLite's file")
@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_acknowledges_nothing_until_there_is_room(own_server, api):
    frame = {"seq": 1, "events": [request(f"r{n}", 10) for n in range(1000)]}
    api.send(request("first", 10))
    resource.prlimit(
        own_server.process.pid, resource.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY)
    )
    with api.socket() as socket:
        assert exchange(socket, frame)["retry"]
    refused = api.http.post("/events", json=frame)
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert Request.objects.count() == 1

    resource.prlimit(own_server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    with api.socket() as socket:
        assert exchange(socket, frame) == {"ack": 1}
    assert api.spent() == (1001, 10_010)
    assert_exact()


def test_others_are_served_throughout_a_flood(server, api, api_for, member):
    flooder, enough, refusals = api_for(member), threading.Event(), []
    frames = [json.dumps({"seq": n, "events": [reading(n)] * 1000}) for n in range(40)]

    def flood():
        for _ in range(20):
            with flooder.socket() as socket, suppress(ConnectionClosed):
                for frame in frames:
                    socket.send(frame)
                refusals.append(
                    next((r for _ in frames if "retry" in (r := socket.recv(60))), None)
                )
            if enough.is_set():
                break

    flooding = threading.Thread(target=flood)
    flooding.start()
    eventually(flooder.session)
    with api.socket() as socket:
        for seq in range(10):
            assert exchange(socket, {"seq": seq, "events": [request(f"r{seq}", 10)]}) == {
                "ack": seq
            }
    enough.set()
    flooding.join()
    assert api.spent() == (10, 100)
    assert any(refusals)
    assert_exact()
