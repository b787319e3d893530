import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
from redis import Redis as RedisClient

from tests.support import event, eventually, reading
from tests.support.ledger import request
from tests.support.provider import vllm_models
from tests.support.server import Api, exchange
from ullage import Reporter


@contextmanager
def board_of(server):
    """Yields a function that reads pushes until one holds a text, and returns all of them."""
    cookies = httpx.get(server.run("login-link").stdout.strip(), trust_env=False).cookies
    headers = {"Cookie": f"ullage_session={cookies['ullage_session']}"}
    with server.socket("/ws/board", headers, origin=server.url) as socket:
        pushed = []

        def until(text):
            deadline = time.monotonic() + 40
            while text not in "".join(pushed):
                pushed.append(socket.recv(deadline - time.monotonic()))
            return "".join(pushed)

        yield until


def test_sender_prober_switcher_and_viewer_on_four_processes(machine, mock_provider):
    provider = mock_provider({"/v1/models": vllm_models(a=258_400, b=64_000)}).hold()
    # Each process has its own key, so the provider can tell which of them is asking.
    servers = {f"Bearer {n}": machine(ULLAGE_KEY_P=str(n)) for n in range(4)}
    with ThreadPoolExecutor() as pool:
        first, *_ = pool.map(lambda server: server.start(), servers.values())
    token = first.api().token
    Api(first, token).send(event("open", provider="p", model="a"))
    first.run(
        "provider", "add", "p", "--kind", "vllm", "--url", provider.url, "--key-env", "ULLAGE_KEY_P"
    )
    provider.wait_until_asked()
    prober = servers.pop(provider.seen[0].headers["Authorization"])
    prober.stop(kill=True)
    sender, switcher, viewer = servers.values()

    with board_of(viewer) as until, Api(sender, token).socket() as socket:
        exchange(socket, {"seq": 1, "source": "laptop", "events": [reading(15_400, 128_000)]})
        until("15,400")
        api = Api(switcher, token)
        api.send(event("configure", model="b"))
        provider.release()
        until("64,000")
        eventually(lambda: ("dropped", 258_400, "model_changed") in api.corrections(), 40)
        exchange(socket, {"seq": 2, "source": "laptop", "events": [reading(16_000)]})
        assert "258,400" not in until("16,000")
    assert len(provider.seen) >= 3


def test_processes_that_write_the_same_sessions_count_each_request_once(machine):
    servers = [machine().start() for _ in range(2)]
    token = servers[0].api().token

    def send(server):
        with Api(server, token).socket() as socket:
            for seq in range(150):
                own = request(f"{server.port}-{seq}", 1, f"s{seq % 5}", model="gpt-5")
                events = [own, request(f"both-{seq}", 1000, f"s{seq % 3}")]
                assert exchange(socket, {"seq": seq, "events": events}) == {"ack": seq}

    with ThreadPoolExecutor() as pool:
        list(pool.map(send, servers))
    assert Api(servers[1], token).spent() == (450, 150_300)
    servers[0].assert_exact()


def test_while_postgresql_restarts_senders_are_told_to_retry(machine, postgres, tmp_path):
    server = machine().start()
    api = server.api()
    with Reporter(server.url, api.token, home=tmp_path) as reporter, api.socket() as socket:
        for n in range(2000):
            reporter.request("s", f"r{n}", input=10, output=1)
        eventually(api.session)
        postgres.stop(signal.SIGQUIT)
        assert exchange(socket, {"seq": 1, "events": [request("refused")]})["retry"]
        assert api.http.post("/events", json={"events": []}).status_code == 503
        assert httpx.get(f"{server.url}/healthz", trust_env=False).status_code == 503
        reporter.request("s", "meanwhile", input=10, output=1)
        postgres.start()
        assert reporter.flush(60)
    assert api.spent() == (2001, 20_010)
    server.assert_exact()


def test_while_redis_restarts_nothing_is_lost_and_hints_resume(machine, redis):
    sender, viewer = machine().start(), machine().start()
    api = sender.api()
    with board_of(viewer) as until:
        redis.stop(signal.SIGKILL)
        api.send(request("away", 1110))
        redis.start()
        until("1,111")
        with RedisClient.from_url(redis.url) as client, client.pubsub() as hints:
            eventually(lambda: client.pubsub_numsub("ullage:changes:postgres")[0][1] == 2)
            hints.subscribe("ullage:changes:postgres")
            hints.get_message(timeout=15)
            api.send(request("back", 2221))
            assert json.loads(hints.get_message(timeout=15)["data"])[1] == [1]
        until("2,222")
    assert api.spent() == (2, 3331)


def test_workers_share_a_port_are_replaced_and_stop_together(machine):
    server = machine()
    with Reporter(home=server.home) as early:
        early.usage_update("spooled", 1)
    api, pid = server.start("--workers", "2").api(), server.process.pid
    eventually(lambda: api.session("spooled"), 30)

    def workers():
        return set(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))

    api.send(request("before"))
    first = workers()
    for worker in first:
        os.kill(worker, signal.SIGKILL)
    second = eventually(lambda: len(workers() - first) == 2 and workers())
    server.api().send(request("after"))
    assert (len(first), server.api().spent()) == (2, (2, 200))
    os.kill(min(second), signal.SIGINT)  # As Ctrl-C does, before the supervisor's own signal.
    server.stop()
    assert server.process.returncode == 0
    assert not any(Path(f"/proc/{worker}").exists() for worker in second)
