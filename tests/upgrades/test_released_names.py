"""A program written against an earlier release keeps working."""

import subprocess
import sys
from importlib import import_module

import pytest
from django.utils import timezone

from sessions_app.models import Alert
from tests.support import DATA, reading
from tests.support.database import assert_exact
from tests.support.ledger import Ledger, request
from tests.support.transcripts import CODEX, SAMPLES
from ullage.client import background_sender
from ullage.events import parse_event


@pytest.mark.parametrize(("version", "modules"), [("0004", 209), ("0006", 301), ("0013", 558)])
def test_every_released_name_can_be_imported_from_where_it_was(version, modules):
    lines = (DATA / "stored" / f"{version}-names.txt").read_text().splitlines()
    # These two would start an event loop in the tests' own process, and have not moved.
    served = ("dashboard.asgi", "dashboard.daphne_server")
    lost = [
        f"{module}.{name}"
        for module, *names in map(str.split, lines)
        if module not in served and (found := import_module(module))
        for name in names
        if not hasattr(found, name)
    ]
    assert (lost, len(lines)) == ([], modules)


def test_a_name_that_never_existed_is_still_an_error():
    with pytest.raises(ImportError, match="Nothing"):
        from ullage.link import Nothing  # noqa: F401
    with pytest.raises(ModuleNotFoundError):
        import_module("ullage.acp.nothing")


def test_old_paths_and_the_probes_need_no_django():
    script = """if True:
        import sys, ullage
        from ullage.link import *
        from ullage.probes import runner
        import sessions_app.limits.probes as first_home, ullage.probes

        assert first_home.__all__ == ullage.probes.__all__ and first_home.Probe is runner.Probe
        assert ullage.reporter.Reporter is ullage.Reporter and Link.deliver and is_loopback
        assert "django" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_setting_a_constant_by_its_old_path_takes_effect(monkeypatch):
    monkeypatch.setattr("ullage.courier.FIRST_RETRY", 600)
    assert background_sender.FIRST_RETRY == 600


def test_transcripts_are_read_by_the_old_functions():
    from ullage.transcripts import files, places

    events = []
    for path in places.transcripts_in([SAMPLES / CODEX]):
        mark = files.Bookmark(dialect=files.recognise(path).dialect)
        events += (event for some in files.read_on(path, mark, pytest.fail) for event in some)
        assert files.still_holds(path, mark)
    assert sum(e["input"] + e["output"] for e in events if e["type"] == "request") == 155_555


def test_events_are_stored_and_reported_by_the_old_classes(admin, member):
    from sessions_app.ingest.batch import Batch
    from sessions_app.ingest.submissions import Intake, Submission

    from sessions_app.ledger.report import Breakdown, Slice, UsageReport

    batch, events = Batch(timezone.now()), [request("r", 70), reading(95, 100)]
    sent = Submission(
        Ledger(admin).sender, "x", dict(enumerate(map(parse_event, events))), batch.now
    )
    assert Intake(batch, [sent]).accept(sent) == {}
    assert batch.book.find(admin.pk, "r").input == 70
    assert batch.save().users == {admin.pk}

    assert Alert.objects.get().title == "s is 95% full"
    assert [UsageReport(user, "day").total.counts.input for user in (admin, member)] == [70, 0]
    assert [Breakdown(Slice(pk), []).total.counts.input for pk in (None, member.pk)] == [70, 0]
    assert_exact()
