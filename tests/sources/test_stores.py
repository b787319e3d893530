"""An agent that keeps its records in SQLite needs only a store, and one line to register it."""

import sqlite3
from contextlib import closing
from dataclasses import asdict, dataclass

import pytest
from click.testing import CliRunner

from tests.support.ledger import request
from ullage.client.connection import Connection
from ullage.client.home import Address
from ullage.commands.importer import import_files
from ullage.commands.watcher import Follower
from ullage.sources import agents
from ullage.sources.bookmarks import Bookmarks
from ullage.sources.records.store import Cursor, RecordFile, Store


@dataclass
class LastRow(Cursor):
    store_name = "Acme"
    row: int = 0

    def read(self, path, complain):
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            calls = database.execute("SELECT id, tokens FROM calls WHERE id > ?", [self.row])
            for self.row, tokens in calls:
                yield [request(f"acme-{self.row}", tokens)]

    def dump(self):
        return asdict(self)


class Acme(Store):
    name = "Acme"

    def usual_folders(self):
        return []

    def find(self, path):
        if path.name in ("acme.db", "acme.db-wal"):
            return RecordFile(path.with_name("acme.db"), (path.with_name("acme.db-wal"),))
        return None

    def start(self, path):
        return LastRow() if path.name == "acme.db" else None

    def load(self, dumped):
        return LastRow(**dumped)


@pytest.fixture
def call(tmp_path, monkeypatch):
    """Has the agent record a call. It stays open, so only its `-wal` file changes."""
    monkeypatch.setattr(agents, "STORES", [*agents.STORES, Acme()])
    with closing(sqlite3.connect(tmp_path / "acme.db", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode=WAL")
        database.execute("CREATE TABLE calls (id INTEGER PRIMARY KEY, tokens)")
        yield lambda tokens: database.execute("INSERT INTO calls (tokens) VALUES (?)", [tokens])


def test_a_database_is_followed_through_its_wal_and_resumed_from_a_bookmark(
    server, api, call, tmp_path
):
    wal = [tmp_path / "acme.db-wal"]
    with (
        closing(Connection(Address(server.url, api.token))) as connection,
        closing(Bookmarks(tmp_path / "home" / "watch" / "marks")) as bookmarks,
    ):
        follower, new_requests = Follower(connection, bookmarks, [tmp_path]), []
        for tokens in (1, 20):
            call(tokens)
            new_requests.append(follower.read(agents.records_in(wal)))
        call(300)
        restarted = Follower(connection, bookmarks, [tmp_path])
        new_requests.append(restarted.read(agents.records_in([tmp_path])))

    assert (new_requests, api.spent()) == ([1, 1, 1], (3, 321))


def test_a_database_is_imported(server, api, call, tmp_path):
    call(7)
    address = {"ULLAGE_URL": server.url, "ULLAGE_TOKEN": api.token}
    result = CliRunner().invoke(import_files, [str(tmp_path)], env=address)
    assert (result.exit_code, api.spent()) == (0, (1, 7))
