"""On SQLite, whoever waits for the write lock gets it before its holder gets it again."""

import fcntl
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from django.conf import settings
from django.contrib.auth.models import Group
from django.db import IntegrityError, OperationalError, connection, transaction

from sessions_app.db.snapshots import snapshot
from sessions_app.db.sqlite import write_queue
from tests.support import DATA, eventually
from tests.support.database import writes_locked

only_sqlite = pytest.mark.skipif(settings.ON_POSTGRES, reason="PostgreSQL queues its own locks")


@pytest.fixture
def queue(transactional_db):
    return write_queue.queue_of(str(connection.settings_dict["NAME"]))


def on_a_thread(work):
    thread = threading.Thread(target=lambda: (work(), connection.close()))
    thread.start()
    return thread


def written():
    return list(Group.objects.order_by("pk").values_list("name", flat=True))


def someone_is_next():
    with Path(f"{connection.settings_dict['NAME']}-queue").open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@only_sqlite
def test_threads_write_in_order_of_arrival(queue):
    with transaction.atomic():
        for place, name in enumerate("abc", 2):
            write = Group(name=name).save
            on_a_thread(transaction.atomic(write) if name == "b" else write)
            eventually(lambda place=place: len(queue) == place)
    Group.objects.create(name="the holder")
    assert written() == ["a", "b", "c", "the holder"]


@only_sqlite
def test_another_process_goes_before_the_holders_next_write(queue, unstarted_server, monkeypatch):
    monkeypatch.setattr(write_queue, "YIELD_SECONDS", 60)
    script = "from django.contrib.auth.models import Group; input(); Group(name='command').save()"
    command = [sys.executable, DATA.parents[1] / "manage.py", "shell", "-v0", "-c"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [*command, f"print(flush=True); {script}"], env=unstarted_server.env, **pipes
    ) as other:
        other.stdout.readline()
        with transaction.atomic():
            other.stdin.write("\n")
            other.stdin.flush()
            eventually(someone_is_next)
        Group.objects.create(name="the holder")
    assert written() == ["command", "the holder"]


@only_sqlite
def test_a_suspended_process_does_not_keep_its_place(queue, monkeypatch):
    monkeypatch.setattr(write_queue, "YIELD_SECONDS", 0.01)
    with Path(f"{connection.settings_dict['NAME']}-queue").open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        Group.objects.create(name="a")
    assert written() == ["a"]


@only_sqlite
def test_a_turn_ends_however_its_write_does(queue, monkeypatch):
    Group.objects.create(name="a")
    for write in (Group(name="a").save, transaction.atomic(Group(name="a").save)):
        with pytest.raises(IntegrityError):
            write()
        assert len(queue) == 0

    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0.01)
    queue.join(holder := object(), 1)
    with pytest.raises(OperationalError, match="database is locked"):
        Group.objects.create(name="b")
    queue.leave(holder)
    assert (len(queue), written()) == (0, ["a"])


def test_a_snapshot_holds_still_and_holds_up_nobody(transactional_db):
    def write():
        with writes_locked():
            Group.objects.create(name="a")

    with snapshot():
        assert written() == []
        on_a_thread(write).join()
        assert written() == []
    assert written() == ["a"]
