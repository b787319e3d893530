import stat

from tests.support import DATA, event, reading
from tests.support.ledger import request
from tests.support.server import Api
from ullage import Reporter


def everything(api):
    sessions = api.get("/sessions")["items"]
    routes = ("events", "requests", "corrections")
    details = [api.get(f"/sessions/{s['id']}/{route}") for s in sessions for route in routes]
    # Each server checks its providers anew.
    status = {"error": None, "checked_at": None}
    providers = [provider | status for provider in api.get("/limits")["providers"]]
    return sessions, details, providers, api.get("/usage", group_by="model")


def test_moving_from_sqlite_to_postgresql_and_back_keeps_everything(machine, tmp_path):
    on_sqlite = {"ULLAGE_DATABASE_URL": "", "ULLAGE_REDIS_URL": ""}
    old = machine(**on_sqlite).start()
    api = old.api()
    old.run("provider", "add", "box", "--url", "http://127.0.0.1:1", "--alias", "gpu")
    old.run("import", str(DATA / "run-states" / "openai_agents_js"))
    cost = {"amount": 0.1087, "currency": "USD"}
    api.send(event("open", model="a", metadata={"é": [1]}), reading(5, 9, cost=cost, id="once"))
    api.send(event("configure", model="b"), reading(6, 9))
    api.http.put(f"/sessions/{api.session()['id']}/budget", json={"cost": "1.25"})
    before = everything(api)

    source = old
    for index, target in enumerate([machine(), machine(**on_sqlite)]):
        file = tmp_path / f"backup-{index}.sqlite3"
        assert source.run("backup", str(file)).returncode == 0
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        restored = target.run("restore", str(file))
        assert restored.returncode == 0, restored.stderr
        moved = Api(target.start(), api.token)
        assert everything(moved) == before
        moved.send(reading(5, 9, id="once"), request(f"new-{index}", 1, f"new-{index}"))
        assert moved.session()["used"] == 6
        target.assert_exact()
        source, before = target, everything(moved)

    assert "already has users" in source.run("restore", str(file)).stderr
    assert "exists already" in source.run("backup", str(file)).stderr
    assert "is not a backup of Ullage" in machine(**on_sqlite).run("restore", __file__).stderr


def test_a_backup_taken_in_mid_stream_is_whole(machine, tmp_path):
    for index, database in enumerate([{}, {"ULLAGE_DATABASE_URL": ""}]):
        server, file = machine(**database).start(), tmp_path / f"backup-{index}.sqlite3"
        with Reporter(home=server.home) as reporter:
            reporter.request("s", "first", input=1, output=1)
            assert reporter.flush()
            for n in range(10_000):
                reporter.request(f"s{n % 9}", f"r{n}", input=1, output=1)
            assert server.run("backup", str(file)).returncode == 0
        copy = machine(ULLAGE_DATABASE_URL=f"sqlite:///{file}")
        assert "Sessions checked: 10." in copy.run("verify").stdout
