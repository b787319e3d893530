"""PostgreSQL allows 100 connections, however many requests there are."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial

import psycopg
import pytest

from sessions_app.db.postgresql import pool as pooling
from sessions_app.db.postgresql.pool import Pool
from tests.support import burst, eventually


@pytest.fixture
def connect(postgres):
    return partial(psycopg.connect, postgres.url(), autocommit=True)


def refusals(postgres):
    return (postgres.folder / "Postgres.log").read_text().count("too many clients")


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_burst_of_every_kind_is_answered(machine, postgres, workers):
    api = (server := machine().start("--workers", workers)).api()
    assert burst.of_everything(server, api, 300) == burst.all_answered(300)
    assert (api.spent()[0], refusals(postgres)) == (300, 0)


@pytest.mark.parametrize("freed_by", ["this process", "another"])
def test_a_thread_waits_while_postgresql_has_no_connection_to_spare(postgres, connect, freed_by):
    pool, last = Pool(), connect()
    with ThreadPoolExecutor() as threads, ExitStack() as held:
        with suppress(psycopg.OperationalError):
            while True:
                held.enter_context(connect())
        before, asked = refusals(postgres), threads.submit(pool.take, connect)
        eventually(lambda: refusals(postgres) > before + 1)
        pool.give_back(last) if freed_by == "this process" else last.close()
        assert asked.result().execute("SELECT 1").fetchone() == (1,)


def test_the_first_request_after_a_restart_is_answered(machine, postgres):
    api = machine().start().api()
    api.spent()
    postgres.stop(signal.SIGQUIT)
    postgres.start()
    assert api.spent() == (0, 0)


def test_a_connection_is_used_again_unless_it_has_ended(postgres, connect):
    (pool := Pool()).give_back(first := pool.take(connect))
    assert pool.take(connect) is first
    pool.give_back(first)
    postgres.stop()
    with pytest.raises(psycopg.OperationalError, match="refused"):
        pool.take(connect)
    assert first.closed


def test_an_open_transaction_is_never_passed_on(connect):
    (first := (pool := Pool()).take(connect)).execute("BEGIN")
    pool.give_back(first)
    assert first.closed


def test_what_a_burst_opened_is_closed_once_it_is_over(connect, monkeypatch):
    pool = Pool()
    spare, busy = pool.take(connect), pool.take(connect)
    pool.give_back(spare)
    monkeypatch.setattr(pooling, "IDLE_SECONDS", 0)
    pool.give_back(busy)
    assert (spare.closed, busy.closed) == (True, False)
