import json
from concurrent.futures import ThreadPoolExecutor

import psycopg

from tests.support import event, eventually, reading
from tests.support.server import Api


def test_three_processes_raise_and_send_each_alert_once(machine, postgres, mock_provider):
    hook = mock_provider({"/hook": {}})
    empty = postgres.url("template1")  # So that they also race to migrate it.
    machines = [machine(ULLAGE_DATABASE_URL=empty) for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        servers = list(pool.map(lambda server: server.start(), machines))
    token, url = servers[0].api().token, hook.url.replace("http", "json") + "/hook"
    with psycopg.connect(empty, autocommit=True) as db:
        db.execute(
            "INSERT INTO sessions_app_destination (name, url, shown_url, kinds) "
            "VALUES ('h', %s, '', '[]')",
            [url],
        )
        columns = "id, fill_percent, waiting_seconds, disputed, provider, budget, quota"
        db.execute(
            f"INSERT INTO sessions_app_alertrules ({columns}) "
            "VALUES (1, 90, 1, true, true, true, true)"
        )

        def report(server):
            for n in range(10):
                Api(server, token).send(
                    reading(95, 100, f"s{n}"), event("state", f"s{n}", state="waiting")
                )

        with ThreadPoolExecutor() as pool:
            list(pool.map(report, servers))
        sent = "SELECT count(*), count(sent_at) FROM sessions_app_delivery"
        eventually(lambda: db.execute(sent).fetchone() == (20, 20), 40)
    titles = sorted(json.loads(seen.body)["title"] for seen in hook.seen)
    assert titles == [
        f"s{n} is {what}" for n in range(10) for what in ("95% full", "waiting on you")
    ]
