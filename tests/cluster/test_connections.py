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


def test_a_request_waits_while_others_have_every_connection(machine, postgres, connect):
    api = machine().start().api()
    with ThreadPoolExecutor() as threads, ExitStack() as held:
        own = held.enter_context(connect())
        with suppress(psycopg.OperationalError):
            while True:
                held.enter_context(connect())
        # The server's own connections are all stuck behind this, so it needs more.
        own.execute("BEGIN; LOCK sessions_app_token")
        before = refusals(postgres)
        asked = [threads.submit(api.spent) for _ in range(6)]
        eventually(lambda: refusals(postgres) > before)
        held.close()
        assert [answer.result() for answer in asked] == [(0, 0)] * 6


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
