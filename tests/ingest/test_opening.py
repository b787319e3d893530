"""What an `open` leaves behind when it is refused or repeated."""

import json
from functools import partial

import pytest

from sessions_app.writing import presence, relations
from tests.support import event, reading
from tests.support.ledger import request, working
from tests.transcripts.test_commands import STATUS
from ullage.sources.claude_code.status_line import Status

WORKING = event("state", state="working")


@pytest.mark.parametrize(
    "refused",
    [
        event("open", parent="another"),
        event("open", "parent", parent="s", forked_from="another"),
        event("open", "new", parent="new"),
        event("open", "new", parent="another", forked_from="new"),
        event("open", "new", parent="s", forked_from="another"),
    ],
)
def test_a_rejected_open_creates_no_session(api, refused, monkeypatch):
    monkeypatch.setattr(relations, "MAX_CHAIN", 1)
    api.send(event("open", parent="parent"))
    assert len(api.post(refused)["rejected"]) == 1
    assert {one["session"] for one in api.get("/sessions")["items"]} == {"s", "parent"}


def test_a_session_outlives_its_rejected_event_if_another_needs_it(api):
    refused = [event("open", name, parent=name) for name in ("a", "b")]
    receipt = api.post(*refused, reading(5, session="a"), event("open", parent="b"))
    assert len(receipt["rejected"]) == 2
    assert {one["session"] for one in api.get("/sessions")["items"]} == {"s", "a", "b"}


def test_status_line_refreshes_store_one_open(ledger):
    status = next(Status(one) for one in map(json.loads, STATUS) if Status(one).used)
    for n in range(4):
        events = status.events()
        ledger.send(*events, request(f"r{n}", session=events[0]["session"], secondhand=True))
    assert ledger.sessions.get().events.filter(type="open").count() == 1


def test_a_repeated_open_that_changes_something_is_kept(ledger):
    opened = event("open", model="a")
    ledger.send(opened, opened, event("close"), opened, event("configure", model="b"), opened)
    session = ledger.session()
    assert (session.state, session.model) == ("idle", "a")
    assert session.events.filter(type="open").count() == 3


@pytest.mark.parametrize(
    ("heard", "owner"),
    [
        ([("tap", WORKING), ("", event("open", model="a")), ("", reading(5))], "tap"),
        ([("tap", WORKING), ("", request("r"))], "tap"),
        ([("tap", WORKING), ("", WORKING)], None),
        ([("tap", WORKING), ("watcher", WORKING | {"secondhand": True})], "tap"),
        ([("old", WORKING), ("old", event("open")), ("new", event("open"))], "new"),
        (
            [
                ("old", WORKING | {"secondhand": True}),
                ("", event("open", model="a")),
                ("new", WORKING | {"secondhand": True}),
            ],
            "new",
        ),
    ],
)
def test_only_the_end_of_the_socket_that_owns_it_disconnects_it(ledger, heard, owner):
    def state_after(*sockets):
        with working() as work:
            list(map(partial(presence.socket_ended, work=work), sockets))
        return ledger.session().state

    for ledger.sender.connection, one in heard:
        ledger.send(one)
    assert state_after(*{socket for socket, _ in heard} - {owner}) == "working"
    assert state_after(owner) == ("disconnected" if owner else "working")
