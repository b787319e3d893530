"""When nothing can be stored, every page and check says so, and recovers by itself."""

import resource
import shutil
import sys
import threading
from contextlib import contextmanager

import httpx
import pytest
from django.conf import settings
from django.db import OperationalError
from django.test import Client

from dashboard.session_store import SessionStore
from sessions_app.accounts import sign_in_link
from sessions_app.models import Session, TrialWrite
from sessions_app.writing import writer as writing
from sessions_app.writing.writer import writer
from tests.support import eventually, reading
from tests.support.database import assert_exact, writes_locked
from tests.support.ledger import request


@pytest.fixture(autouse=True)
def no_earlier_failure(monkeypatch):
    monkeypatch.setattr(writer, "failure", None)


def health():
    reply = Client().get("/healthz")
    return reply.status_code, reply.text


@contextmanager
def full_disk(server):
    limit, pid = resource.RLIMIT_FSIZE, server.process.pid
    resource.prlimit(pid, limit, (4_000, resource.RLIM_INFINITY))
    yield
    resource.prlimit(pid, limit, (resource.RLIM_INFINITY,) * 2)


@pytest.mark.skipif(settings.ON_POSTGRES, reason="fills SQLite's file")
@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_is_named_until_there_is_room(own_server, api):
    api.send(request("a"))
    delete = f"/sessions/{api.session()['id']}/delete/"
    with httpx.Client(base_url=own_server.url, trust_env=False, timeout=30) as browser:
        with full_disk(own_server):
            assert browser.get(own_server.link).status_code == 503
        browser.get(own_server.link, follow_redirects=True).raise_for_status()
        form = {"csrfmiddlewaretoken": browser.cookies["ullage_csrf"]}

        with full_disk(own_server):
            page = browser.post(delete, data=form)
            assert (page.status_code, "disk I/O error" in page.text) == (503, True)
            check = browser.get("/healthz")
            assert (check.status_code, "disk I/O error" in check.text) == (503, True)
            doctor = own_server.run("doctor")
            assert doctor.returncode == 1
            assert "FAIL  The server cannot store events: the database is" in doctor.stdout

        assert eventually(lambda: browser.get("/healthz").is_success)
        assert own_server.run("doctor").returncode == 0
        assert browser.post(delete, data=form).status_code == 302
    assert (Session.objects.count(), TrialWrite.objects.count()) == (0, 0)


@pytest.mark.skipif(settings.ON_POSTGRES, reason="PostgreSQL's disk may be on another machine")
def test_a_full_disk_is_noticed_before_a_write_fails(admin, monkeypatch):
    assert health() == (200, "ok")
    usage = shutil.disk_usage("/")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=4096))
    assert health() == (503, "the disk that holds the database is full")


@pytest.mark.parametrize("error", [ZeroDivisionError, SystemExit])
def test_a_listener_that_raises_costs_no_event_and_no_other_listener(api, monkeypatch, error):
    def broken(changes):
        raise error

    monkeypatch.setattr(writer, "listeners", [broken, (heard := []).append])
    api.send(reading(1))
    api.send(reading(2))
    assert (api.session()["used"], len(heard), health()) == (2, 2, (200, "ok"))


def test_a_bug_that_fails_every_write_fails_the_health_check(api, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(writer, "transaction_listeners", [lambda work: 1 / 0])
        assert api.http.post("/events", json={"events": [reading(1)]}).status_code == 503
        assert health() == (503, "the server failed to store something; its log has the cause")
    assert eventually(lambda: health() == (200, "ok"))


def test_a_writer_that_hangs_fails_the_health_check(admin, monkeypatch):
    monkeypatch.setattr(writing, "PATIENCE_SECONDS", 0)
    entered, gate = threading.Event(), threading.Event()
    writer.call(lambda work: (entered.set(), gate.wait()))
    entered.wait()
    status, text = health()
    gate.set()
    assert (status, "has not answered" in text) == (503, True)
    assert eventually(lambda: health() == (200, "ok"))


def test_a_sign_in_that_fails_at_its_last_write_leaves_the_link_good(admin, monkeypatch):
    link, save = sign_in_link(admin), SessionStore.save

    def fail_once_signed_in(store, must_create=False):
        if not must_create:
            raise OperationalError("database is locked")
        save(store, must_create)

    with monkeypatch.context() as patch:
        patch.setattr(SessionStore, "save", fail_once_signed_in)
        page = Client().get(link)
    assert (page.status_code, "database is locked" in page.text) == (503, True)
    assert (visitor := Client()).get(link).status_code == 302
    assert (visitor.get("/").status_code, Client().get(link).status_code) == (200, 403)


def test_a_signed_in_visitor_who_cannot_be_read_is_told_the_cause(admin, monkeypatch):
    def fail(store):
        raise OperationalError("connection refused")

    (visitor := Client()).force_login(admin)
    monkeypatch.setattr(SessionStore, "load", fail)
    for path in ("/", "/alerts/", "/login/", "/admin/"):
        page = visitor.get(path)
        assert (page.status_code, "connection refused" in page.text) == (503, True), path
    notice = visitor.post("/providers/1/probe/", headers={"HX-Request": "true"})
    assert notice.text == "the database is unavailable (connection refused)"


def test_verify_needs_no_write_lock(api):
    api.send(request("a", model="gpt-5"))
    assert_exact()  # The first one records the prices.
    held, gate = threading.Event(), threading.Event()

    def hold():
        with writes_locked():
            held.set()
            gate.wait()

    (holder := threading.Thread(target=hold)).start()
    held.wait()
    try:
        assert_exact()
    finally:
        gate.set()
        holder.join()
