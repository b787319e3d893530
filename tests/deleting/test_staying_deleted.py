"""What does, and what does not, bring a deleted session back."""

import json
from decimal import Decimal

import pytest
from django.core import serializers

from sessions_app.models import DeletedSession, Session
from tests.ledger.test_real_files import files_in, read
from tests.support import DATA, event, eventually, otlp, reading
from tests.support.deleting import delete, stamped
from tests.support.ledger import Ledger, request
from tests.support.meters import stamp
from tests.support.transcripts import CLAUDE, CODEX, INTERACTIVE, SAMPLES, A, events_in
from tests.transcripts.test_commands import STATUS, watching
from ullage.client.reporter import Reporter
from ullage.sources.claude_code.status_line import Status


def names(ledger):
    return sorted(ledger.sessions.values_list("name", flat=True))


def as_watched(path):
    return [{**e, "restore": False} if e["type"] == "open" else e for e in events_in(path)]


def test_a_reporter_that_reconnects_does_not_bring_it_back(own_server, api, tmp_path):
    with Reporter(own_server.url, api.token, "laptop", home=tmp_path) as reporter:
        for name in ("s", "kept"):
            reporter.open(name, agent="goose")
            reporter.state(name, "waiting")
        assert reporter.flush()
        api.http.delete(f"/sessions/{api.session()['id']}")
        own_server.stop()
        own_server.start()
        eventually(lambda: len(api.items("events", "kept")) == 3)
        assert reporter.flush()
    assert [one["session"] for one in api.get("/sessions")["items"]] == ["kept"]


@pytest.mark.parametrize(
    "later",
    [
        event("open", agent="goose"),
        event("configure", model="b"),
        event("state", state="working"),
        event("state", state="idle"),
        event("compaction"),
        event("close"),
        event("cost_update", cost={"amount": 1, "currency": "USD"}),
        reading(500),
        reading(0),
    ],
    ids=lambda one: one["type"],
)
def test_an_event_that_shows_no_new_work_is_dropped(ledger, later):
    delete(ledger.send(reading(500)).session())
    assert names(ledger.send(later, *stamped(later))) == []


def test_a_resent_spool_counts_for_nothing_even_once_the_session_has_gone_on(ledger):
    usage = {"input": 7, "output": 1}
    spool = stamped(event("open"), request("r1"), event("state", state="idle", usage=usage))
    unsent = stamped(request("r2"), reading(77))
    delete(ledger.send(*spool).session())
    assert names(ledger.send(*spool, *unsent)) == []
    ledger.send(*stamped(request("r3", 3)), *spool, *unsent).send(*spool)
    assert (ledger.total().input, ledger.session().meter.used) == (3, 4)


def test_a_session_that_goes_on_is_new_with_its_names_and_its_whole_running_cost(ledger):
    opened = event("open", agent="goose", project="shop", model="a")
    delete(ledger.send(opened, reading(5, cost={"amount": 2, "currency": "USD"})).session())
    ledger.send(opened).send(event("open", title="Again"), event("state", state="working"))
    ledger.send(reading(9, cost={"amount": 3, "currency": "USD"}))
    meter = ledger.session().meter
    assert (meter.agent, meter.project, meter.title) == ("goose", "shop", "Again")
    assert (meter.state, meter.used, meter.cost) == ("working", 9, Decimal(3))
    assert not DeletedSession.objects.exists()


def test_a_forks_open_neither_brings_its_origin_back_nor_inherits_from_it_later(ledger):
    forked = event("open", "fork", forked_from="s")
    delete(ledger.send(request("r1"), forked).session())
    assert names(ledger.send(forked, event("open", "new", forked_from="s"))) == ["fork", "new"]
    ledger.send(request("r2"), forked)
    assert ledger.session("fork").forked_from is None


def test_a_new_subagent_stands_alone_until_its_parent_goes_on(ledger):
    old = event("open", "old", parent="s")
    delete(ledger.send(request("r1"), old).session())
    ledger.send(old, event("open", "new", parent="s"), request("r2", 20, "new"))
    assert names(ledger) == ["new"]
    assert ledger.send(request("r3", 3)).figures() == (3, 0, 20)
    assert ledger.total().input == 23


@pytest.mark.parametrize("parent_goes_on", [False, True])
def test_an_old_subagent_that_is_heard_of_only_afterwards_went_with_it(ledger, parent_goes_on):
    delete(ledger.send(request("r1")).session())
    ledger.send(*[request("r2", 3)] * parent_goes_on)
    for name, parent in (("child", "s"), ("grandchild", "child")):
        ledger.send(event("open", name, parent=parent, at=stamp(0)))
        ledger.send(request(name, 20, name, at=stamp(1)))
    assert (names(ledger), ledger.total().input) == (["s"] * parent_goes_on, 3 * parent_goes_on)


def test_it_stays_deleted_under_any_source_that_named_it_but_not_for_others(ledger, member):
    events = [request("r1", session=A, at=stamp(0)), request("r2", at=stamp(0))]
    for session in list(ledger.send(*events).sessions.all()):
        delete(session)
    ledger.source = "renamed"
    assert names(ledger.send(*events)) == ["s"]
    assert names(Ledger(member).send(*events)) == [A, "s"]


def test_a_status_line_refresh_does_not_bring_it_back_but_the_next_reply_does(ledger):
    shown = [one for one in map(json.loads, STATUS) if Status(one).used]
    for status in shown[:2]:
        ledger.send(*Status(status).events())
    delete(ledger.sessions.get())
    starting = {**shown[0], "context_window": {"current_usage": None}}
    for status in (shown[1], shown[1], starting):
        assert names(ledger.send(*Status(status).events())) == []
    following = next(s for s in shown if Status(s).used > Status(shown[1]).used)
    assert ledger.send(*Status(following).events()).sessions.get().agent == "claude-code"


@pytest.mark.parametrize("agent", ["codex", "claude-code"])
def test_an_export_that_is_sent_again_does_not_bring_it_back(ledger, agent):
    otlp.export(ledger, *otlp.bodies(agent))
    delete(ledger.sessions.get(parent=None))
    otlp.export(ledger, *otlp.bodies(agent))
    assert (names(ledger), ledger.total().requests) == ([], 0)


@pytest.mark.parametrize("sample", [CLAUDE, INTERACTIVE, CODEX])
def test_files_read_again_change_nothing_whichever_session_was_deleted(ledger, sample):
    files = files_in(SAMPLES / sample)
    read(ledger, files)
    everything = names(ledger), ledger.total()
    while session := ledger.sessions.order_by("pk").first():
        delete(session)
        left = names(ledger), ledger.total()
        for path in files:
            ledger.send(*as_watched(path))
        assert (names(ledger), ledger.total()) == left
    for path in reversed(files):
        ledger.send(*(one | {"restore": True} for one in events_in(path)))
    assert (names(ledger), ledger.total()) == everything


def test_the_watcher_leaves_it_deleted_and_an_import_brings_it_back(server, api):
    def import_all():
        assert server.run("import", str(SAMPLES / CLAUDE), str(runs)).returncode == 0
        return api.spent()

    runs = min((DATA / "run-states/openai_agents_py").rglob("*.json"))
    whole = import_all()
    for session in api.get("/sessions")["items"]:
        api.http.delete(f"/sessions/{session['id']}")
    with watching(server, SAMPLES / CLAUDE):
        assert (api.get("/sessions")["items"], api.spent()) == ([], (0, 0))
    assert import_all() == whole


def test_nothing_readable_is_kept(ledger):
    ledger.send(event("open", "secret", title="secret"), reading(123456789, session="secret"))
    delete(ledger.session("secret"))
    ledger.send(event("open", "secret", title="secret"))
    kept = serializers.serialize("json", DeletedSession.objects.all())
    assert not Session.with_deleted.exists()
    assert "digest" in kept
    assert [word for word in ("secret", "laptop", "123456789") if word in kept] == []
