import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from sessions_app.jobs import repricing
from sessions_app.ledger import price_state, pricing
from sessions_app.ledger.totals import RunningTotals
from sessions_app.models import Price, Provider, Request
from tests.support import event, eventually, reading
from tests.support.database import assert_exact, writes_locked
from tests.support.ledger import Ledger, request, working
from tests.support.server import Server

MILLION = 10**6


def history(admin, size, model="mine", **fields):
    ledger = Ledger(admin)
    ledger.send(*(request(str(n), 1, output=0, model=model, **fields) for n in range(size)))
    assert repricing.catch_up(60)
    return ledger


def costs():
    return list(Request.objects.order_by("pk").values_list("cost", flat=True))


def step():
    with writes_locked(), working() as work:
        return repricing.step(work)


@pytest.fixture
def small_jobs(monkeypatch):
    monkeypatch.setattr(repricing, "ROWS_PER_JOB", 2)
    monkeypatch.setattr(repricing, "SESSIONS_PER_JOB", 2)


def test_progress_is_true_before_any_job_and_a_second_change_starts_again(admin, small_jobs):
    assert price_state.progress() is None
    history(admin, 5)
    assert price_state.progress() is None
    price = Price.objects.create(model="mine", input=1, output=0)
    assert price_state.progress() == 0
    assert (step(), costs()) == (False, [None] * 3 + [MILLION] * 2)
    assert 0 <= price_state.progress() < 100
    Price.objects.filter(pk=price.pk).update(input=2)
    assert [step(), step(), step()] == [False, False, True]
    assert (costs(), price_state.progress()) == ([2 * MILLION] * 5, None)
    assert_exact()


def test_a_new_rule_reprices_and_writes_only_what_differs(admin, monkeypatch):
    history(admin, 3, "gpt-4o")
    monkeypatch.setattr(pricing, "RULE_VERSION", pricing.RULE_VERSION + 1)
    assert price_state.progress() == 0
    with CaptureQueriesContext(connection) as queries:
        assert step()
    writes = [query["sql"] for query in queries if "UPDATE" in query["sql"]]
    assert ["sessions_app_repricing" in sql for sql in writes] == [True]


def test_registering_a_server_takes_the_hosted_price_from_its_history(admin):
    ledger = history(admin, 1, "gpt-4o", provider="attic", cost=5)
    box = Provider.objects.create(name="box", kind="vllm", url="http://127.0.0.1:1")
    assert (repricing.catch_up(), costs()) == (True, [2_500_000])
    box.aliases = ["attic"]
    box.save()
    assert (repricing.catch_up(), ledger.session().totals.estimated) == (True, None)
    Provider.objects.update(kind="auto", detected_kind="litellm")
    assert (repricing.catch_up(), costs()) == (True, [2_500_000])
    assert_exact()


def test_a_change_that_is_undone_before_any_check_is_not_missed(admin):
    ledger = history(admin, 0)
    box = Provider.objects.create(name="box", kind="vllm", url="http://127.0.0.1:1")
    ledger.send(request("a", 1, output=0, model="gpt-4o", provider="box"))
    box.delete()
    assert (costs(), repricing.catch_up(), costs()) == ([None], True, [2_500_000])


def test_sessions_with_other_accounts_are_judged_again(admin, small_jobs, monkeypatch):
    ledger, regrouped = Ledger(admin), []
    for name in "abc":
        ledger.send(event("state", name, state="idle", usage={"input": 5, "output": 1}))
    ledger.send(reading(1, None, "d", cost={"amount": 1, "currency": "USD"}), request("r"))
    monkeypatch.setattr(RunningTotals, "regroup", lambda _, session: regrouped.append(session.name))
    assert repricing.catch_up(60)
    assert sorted(regrouped) == list("abcd")


def test_the_admin_does_a_bounded_part_and_says_so(admin, small_jobs, monkeypatch):
    history(admin, 5)
    monkeypatch.setattr(repricing.catch_up, "__defaults__", (0,))
    client, form = Client(), {"model": "mine", "input": 1, "output": 1}
    client.force_login(admin)
    page = client.post("/admin/sessions_app/price/add/", form, follow=True)
    assert ("repriced in the background" in page.text, costs().count(None)) == (True, 3)
    repricing.reprice("Mine")
    assert (costs(), price_state.progress()) == ([MILLION] * 5, None)


def test_a_restored_backup_is_repriced(admin, unstarted_server, tmp_path):
    history(admin, 1)
    Price.objects.create(model="mine", input=3, output=0)
    assert unstarted_server.run("backup", str(tmp_path / "copy")).returncode == 0
    (folder := tmp_path / "new").mkdir()
    other = Server(folder)
    assert other.run("restore", str(tmp_path / "copy")).returncode == 0
    assert "repriced" not in other.run("prices", "list").stdout
    assert "0% repriced" in unstarted_server.run("prices", "list").stdout


def test_a_server_goes_on_where_a_killed_process_stopped(admin, unstarted_server):
    ledger = history(admin, 5)
    Price.objects.create(model="mine", input=1, output=0)
    # It dies in its second job, with that job's rows written but not committed.
    script = """if True:
        import os, signal
        from sessions_app.jobs import repricing
        from sessions_app.models import Repricing

        repricing.ROWS_PER_JOB, save = 2, Repricing.save
        def save_once(state):
            Repricing.save = lambda _: os.kill(os.getpid(), signal.SIGKILL)
            save(state)
        Repricing.save = save_once
        repricing.catch_up(60)
    """
    assert unstarted_server.run("manage", "shell", "-c", script).returncode == -9
    assert (costs(), price_state.progress() is None) == ([None] * 3 + [MILLION] * 2, False)
    unstarted_server.start()
    eventually(lambda: price_state.progress() is None)
    assert (costs(), ledger.session().totals.estimate) == ([MILLION] * 5, 5 * MILLION)
    Price.objects.all().delete()
    eventually(lambda: costs() == [None] * 5)
    assert_exact()


def test_verify_tries_again_when_the_database_was_busy(admin, monkeypatch):
    history(admin, 3)
    Price.objects.create(model="mine", input=1, output=0)
    tries = iter([lambda seconds: False, repricing.catch_up])
    monkeypatch.setattr(repricing, "catch_up", lambda seconds: next(tries)(seconds))
    assert_exact()
    assert costs() == [MILLION] * 3
