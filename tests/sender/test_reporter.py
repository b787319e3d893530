import asyncio
import socket
import subprocess
import sys

import pytest

from tests.support import eventually
from ullage import Reporter
from ullage.client import background_sender
from ullage.client.home import Address, find_server, publish_local_server


@pytest.fixture
def reporter_for(api, tmp_path):
    started = []

    def start(**options):
        options = {
            "url": api.server.url,
            "token": api.token,
            "home": tmp_path / "sender",
            **options,
        }
        started.append(Reporter(source="laptop", **options))
        return started[-1]

    yield start
    for reporter in started:
        reporter.shutdown()


def readings(api):
    return [e["used"] for e in api.items("events") if e["type"] == "usage_update"]


def test_a_coroutine_on_the_servers_machine_needs_no_settings(server, api):
    async def host():
        async with Reporter(home=server.home) as reporter:
            reporter.open("s", agent="mine", model="m", metadata={"ticket": 7})
            reporter.usage_update("s", 1200, 8000, cost=0.25)
            reporter.override_limit("s", 4000)
            return await reporter.aflush()

    with asyncio.Runner() as runner:
        assert runner.run(host())
    session = api.session()
    assert (session["used"], session["cost"]["reported"]) == (1200, "0.25")
    assert (session["source"], session["metadata"]) == (socket.gethostname(), {"ticket": 7})
    assert api.limit() == (4000, "override")


def test_events_survive_a_killed_server_in_order_and_once(own_server, api, reporter_for):
    reporter = reporter_for()
    for used in range(1, 601):
        reporter.usage_update("s", used)
        if used == 300:
            assert reporter.flush()
        if used == 400:
            own_server.stop(kill=True)
    own_server.start()
    assert reporter.flush(30)
    assert readings(api) == list(range(1, 601))


def test_what_one_process_spooled_the_next_delivers(unstarted_server, api, reporter_for):
    first = reporter_for()
    first.usage_update("s", 1)
    assert first.shutdown() is False
    unstarted_server.start()
    second = reporter_for()
    second.usage_update("s", 2)
    assert second.flush()
    assert readings(api) == [1, 2]


def test_the_server_delivers_the_local_spool_when_it_starts(unstarted_server, api):
    reporter = Reporter(home=unstarted_server.home)
    reporter.usage_update("s", 5)
    reporter.shutdown()
    unstarted_server.start()
    assert eventually(api.session)["used"] == 5


def test_shutting_down_tries_the_server_once_more(
    unstarted_server, api, reporter_for, monkeypatch, caplog
):
    monkeypatch.setattr(background_sender, "FIRST_RETRY", 600)
    reporter = reporter_for()
    reporter.usage_update("s", 1)
    eventually(lambda: "cannot report" in caplog.text)
    unstarted_server.start()
    assert reporter.shutdown(timeout=30)
    assert readings(api) == [1]


def test_forked_workers_deliver_their_events(server, api):
    script = (
        "import multiprocessing, ullage; reporter = ullage.Reporter();"
        "fork = multiprocessing.get_context('fork');"
        "worker = fork.Process(target=reporter.usage_update, args=('s', 4));"
        "worker.start(); worker.join()"
    )
    subprocess.run([sys.executable, "-c", script], env=server.env, check=True)
    assert readings(api) == [4]


def test_a_full_spool_drops_the_oldest_and_says_so(unstarted_server, api, reporter_for, caplog):
    reporter = reporter_for(spool_bytes=2000)
    for used in range(100):
        reporter.usage_update("s", used)
    reporter.shutdown()
    assert "dropping events: the spool is full" in caplog.text
    unstarted_server.start()
    assert reporter_for().flush()
    assert 0 < reporter.dropped < 100
    assert readings(api) == list(range(reporter.dropped, 100))


def test_a_turn_is_restated_after_a_reconnect(own_server, api, reporter_for):
    reporter = reporter_for()
    reporter.state("s", "working")
    assert reporter.flush()
    own_server.stop(kill=True)
    own_server.start()
    eventually(lambda: len(api.items("events")) >= 2)
    assert api.session()["state"] == "working"


def test_bad_events_are_logged_and_never_raised(server, api, reporter_for, caplog):
    reporter = reporter_for()
    reporter.usage_update("s", float("nan"))
    reporter.usage_update("s", -1)
    reporter.configure("s", title="x" * 3_000_000)
    reporter.send(None)
    reporter.usage_update("s", 7)
    assert reporter.flush()
    assert readings(api) == [7]
    assert caplog.text.count("dropped an event that cannot be sent") == 3
    assert "rejected an event: used: Input should be greater than or equal to 0" in caplog.text


def test_a_refused_token_is_named(server, reporter_for, caplog):
    reporter_for(token="wrong").usage_update("s", 1)
    eventually(lambda: "refused the token" in caplog.text)


def test_a_server_that_never_answers_loses_nothing(unstarted_server, api, reporter_for):
    with socket.create_server(("127.0.0.1", unstarted_server.port)):
        reporter = reporter_for()
        reporter.usage_update("s", 3)
        assert reporter.shutdown(timeout=0.1) is False
    unstarted_server.start()
    assert reporter_for().flush()
    assert readings(api) == [3]


def test_the_local_token_is_offered_to_no_other_address(tmp_path):
    publish_local_server(tmp_path, Address("http://127.0.0.1:8000", "secret"))
    assert find_server(tmp_path, "http://localhost:8000/", None).token == "secret"
    with pytest.raises(LookupError, match="ULLAGE_TOKEN must be set too"):
        find_server(tmp_path, "http://127.0.0.1:9000", None)
