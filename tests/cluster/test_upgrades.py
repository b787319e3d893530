import gzip
import json

import pytest

from tests.support import DATA, reading
from tests.support.ledger import request

STORED = DATA / "stored"


def kept_of(now, then):
    """`now`, without the fields that have been added since."""
    if isinstance(then, dict):
        return {key: kept_of(now[key], then[key]) for key in then}
    if isinstance(then, list):
        return [kept_of(*pair) for pair in zip(now, then, strict=True)]
    return now


@pytest.mark.parametrize("way", ["in place", "restored into PostgreSQL"])
def test_a_database_of_the_first_release_opens_whole(machine, tmp_path, way):
    file = tmp_path / "old.sqlite3"
    file.write_bytes(gzip.decompress((STORED / "0001.sqlite3.gz").read_bytes()))
    if way == "in place":
        server = machine(ULLAGE_DATABASE_URL=f"sqlite:///{file}")
    else:
        server = machine()
        assert server.run("restore", str(file)).returncode == 0
    api, then = server.start().api(), json.loads((STORED / "0001.json").read_text())

    now = {"sessions": api.get("/sessions"), "usage": api.get("/usage", group_by="model")}
    assert kept_of(now, then) == then
    assert [(c["before"], c["after"]) for c in api.items("compactions", "a")] == [(9_100, 2_000)]
    days = api.get("/usage", tz="Asia/Tokyo", project="shop")["items"]
    assert [(day["key"], day["input"]) for day in days] == [
        ("2026-03-01", 9_000),
        ("2026-03-02", 2_500),
    ]

    api.send(request("h1", 9_001, "a"), reading(3_000, session="a"))
    assert (api.session("a")["usage"]["own"]["input"], api.session("a")["used"]) == (11_501, 3_000)
    server.assert_exact()
