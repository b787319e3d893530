"""Changes reach live sessions in short jobs, and silent ones when they next report."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from django.db import OperationalError, connection
from django.utils import timezone

from sessions_app.db.errors import Unavailable
from sessions_app.jobs.probing import Resolver
from sessions_app.limits import cache
from sessions_app.models import Correction, LimitEntry, LimitWait, Override, Session
from sessions_app.models.sessions import UNANALYSED
from sessions_app.writing import corrections
from sessions_app.writing.writer import writer
from tests.support import event, eventually, reading
from tests.support.ledger import request, working
from tests.support.probing import probe_entries, resolve_sessions
from tests.support.provider import vllm_models
from ullage.probes import Answer, Figure
from ullage.probes.runner import Outcome


def days_ago(days):
    return (timezone.now() - timedelta(days=days)).isoformat()


def opened(name="s", **fields):
    return event("open", name, provider="local", model="a", **fields)


@pytest.fixture
def outdated(api, register):
    """Session `s` fell silent at 1,000, and the server has since moved to 2,000."""
    mock = register(a=1000)
    api.send(opened("live"))
    probe_entries()
    api.send(opened(at=days_ago(3)), reading(500, at=days_ago(3)))
    mock.routes["/v1/models"] = vllm_models(a=2000)
    probe_entries()
    resolve_sessions()
    assert (api.limit("live"), api.limit()) == ((2000, "served"), (1000, "served"))
    return mock


def test_no_start_answer_or_override_writes_to_a_silent_session(unstarted_server, api, register):
    mock = register(a=1000)
    unstarted_server.start()
    api.send(*(opened(f"old{n}", at=days_ago(3)) for n in range(60)), opened())
    silent = Session.objects.filter(name__startswith="old").order_by("pk")
    eventually(lambda: not silent.filter(UNANALYSED).exists())  # That writes to each, once.
    before = list(silent.values_list("version", flat=True))
    eventually(lambda: api.limit() == (1000, "served"))
    override = Override.objects.create(provider=mock.row, model="a", tokens=500, reason="r")
    eventually(lambda: api.limit() == (500, "override"))
    unstarted_server.stop()
    override.delete()
    unstarted_server.start()
    eventually(lambda: api.limit() == (1000, "served"))
    assert list(silent.values_list("version", flat=True)) == before
    assert Correction.objects.count() == 3


@pytest.mark.parametrize(
    "news",
    [
        reading(600),
        request("r"),
        opened(),
        event("state", state="working"),
        event("configure", title="t"),
        event("compaction"),
    ],
    ids=lambda news: news["type"],
)
def test_whatever_it_says_brings_its_limit_up_to_date_at_once(outdated, api, news):
    api.send(news)
    assert (api.limit(), api.session()["limit"]["stale"]) == ((2000, "served"), False)
    assert api.corrections() == [("applied", 2000, None)]
    assert Session.objects.get(name="s").events.latest("pk").limit == 2000


def test_more_old_history_and_a_close_leave_it_alone(outdated, api):
    api.send(reading(600, at=days_ago(2)))
    api.send(event("close"))
    assert (api.limit(), api.corrections()) == ((1000, "served"), [])


def test_it_finds_a_provider_and_an_override_that_came_meanwhile(api, register):
    api.send(opened(at=days_ago(3)))
    Override.objects.create(provider=register(a=1000).row, model="a", tokens=500, reason="r")
    api.send(reading(1))
    assert (api.limit(), api.session()["limit"]["pending"]) == ((500, "override"), True)
    probe_entries()
    assert api.session()["limit"]["candidates"] == {"override": 500, "served": 1000}


def test_its_page_does_not_give_the_old_limit_as_current(outdated, api, text_of):
    silent, live = (text_of(f"/sessions/{api.session(name)['id']}/") for name in ("s", "live"))
    assert "limit may be out of date" in silent
    assert "limit may be out of date" not in live
    assert "max_model_len checked" in live
    assert "max_model_len checked" not in silent
    assert [api.session(name)["limit"]["stale"] for name in ("s", "live")] == [True, False]


def test_silent_sessions_keep_no_entry_due_or_from_eviction(api, register, monkeypatch):
    monkeypatch.setattr(cache, "MAX_ENTRIES_FOR_ONE_PROVIDER", 1)
    register()
    api.send(opened(at=days_ago(3)), event("open", "unbound"))
    assert not cache.due(timezone.now())
    api.send(event("open", "new", provider="local", model="b"))
    assert LimitEntry.objects.get().model == "b"


def test_an_answer_reaches_many_sessions_a_few_at_a_time(api, register, monkeypatch):
    monkeypatch.setattr(corrections, "SESSIONS_PER_JOB", 2)
    register()
    api.send(*(opened(f"s{n}") for n in range(5)))
    for tokens in (1000, 2000):  # First to those that wait, then to those that do not.
        outcome, sizes = Outcome(Answer(Figure(tokens, "f")), "", "vllm", 1), []
        with working() as work:
            owed = corrections.deliver(LimitEntry.objects.get().pk, outcome, work)
        sizes.append(len(work.sessions.loaded()))
        if tokens == 2000:
            api.send(event("configure", f"s{4}", model="b"), event("close", "s3"))
        while owed:
            with working() as work:
                owed = corrections.pass_on(owed, work)
            sizes.append(len(work.sessions.loaded()))
        assert sizes == [2, 2, 1]
    assert [api.limit(f"s{n}")[0] for n in (2, 4)] == [2000, None]
    assert not LimitWait.objects.filter(entry__model="a").exists()


@pytest.mark.parametrize("action", ["clear_cache", "delete", "save"])
def test_silent_sessions_leave_a_cleared_cache_a_few_at_a_time(api, register, monkeypatch, action):
    monkeypatch.setattr("sessions_app.models.providers.UNLINKED_AT_ONCE", 2)
    provider, unlinked = register().row, []
    api.send(*(opened(f"s{n}", at=days_ago(3)) for n in range(5)))

    def count(execute, sql, *arguments):
        result = execute(sql, *arguments)
        if sql.startswith('UPDATE "sessions_app_session"'):
            unlinked.append(arguments[-1]["cursor"].rowcount)
        return result

    provider.url = "http://127.0.0.1:1"
    with connection.execute_wrapper(count):
        getattr(provider, action)()
    assert unlinked == [2, 2, 1, 0]


def test_sessions_that_a_failed_write_left_out_are_told_afterwards(api, register, monkeypatch):
    monkeypatch.setattr(corrections, "SESSIONS_PER_JOB", 1)
    register(a=1000)
    resolver, pass_on = Resolver(writer), corrections.pass_on
    monkeypatch.setattr(resolver, "_database", SimpleNamespace(call=lambda f: sync_to_async(f)()))
    async_to_sync(resolver._step)()
    api.send(opened("first"), opened())

    def fail_at_the_last(owed, work):
        if len(owed.session_ids) == 1:
            raise OperationalError("disk I/O error")
        return pass_on(owed, work)

    monkeypatch.setattr(corrections, "pass_on", fail_at_the_last)
    with pytest.raises(Unavailable):
        async_to_sync(resolver._probe)(LimitEntry.objects.select_related("provider").get())
    assert (api.limit("first"), api.limit()) == ((1000, "served"), (None, "unknown"))
    async_to_sync(resolver._step)()
    assert api.limit() == (1000, "served")
