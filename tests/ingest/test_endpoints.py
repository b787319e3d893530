import json

import pytest
from websockets.exceptions import InvalidStatus

from sessions_app.models import Event, Session, Token
from tests.support import event, eventually, reading
from tests.support.database import writes_locked
from tests.support.recordings import EXPECTED, frames
from tests.support.server import Api, exchange, replies_until_closed
from ullage import wire


def frame(seq, *events):
    return {"seq": seq, "events": events}


def test_what_is_acknowledged_survives_a_kill(own_server, api):
    with api.socket() as socket:
        assert exchange(socket, frame(7, reading(1), event("state", state="working"))) == {"ack": 7}
        own_server.stop(kill=True)
    own_server.start()
    assert (api.session()["used"], api.session()["source"]) == (1, "test-token")
    eventually(lambda: api.session()["state"] == "disconnected", 40)


def test_a_repeated_id_changes_nothing_through_any_endpoint(server, api):
    first = reading(1, id="a")
    api.send(first, first, reading(2, id="b"), reading(9, None, "other", id="a"), source=None)
    with api.socket() as socket:
        assert exchange(socket, frame(1, first)) == {"ack": 1}
    assert [e["used"] for e in api.items("events")] == [1, 2]
    assert (api.session()["used"], api.session("other")["used"]) == (2, 9)


def test_a_socket_outlives_bad_frames_and_keeps_good_events(server, api):
    with api.socket() as socket:
        assert "not valid JSON" in exchange(socket, "{")["error"]
        assert "too large" in exchange(socket, " " * (wire.MAX_FRAME_BYTES + 1))["error"]
        assert "seq" in exchange(socket, {"events": []})["error"]
        reply = exchange(socket, frame(1, event("open", title="\ud800"), reading(5)))
        assert "must rise" in exchange(socket, frame(1))["error"]
    error = "title: text holds a lone surrogate"
    assert reply == {"ack": 1, "rejected": [{"seq": 1, "index": 0, "error": error}]}
    assert api.session()["used"] == 5


def test_http_names_what_it_refuses(server, api):
    assert api.post(reading(-1), reading(3))["rejected"][0]["index"] == 0
    broken = api.http.post("/events", content="{")
    huge = api.http.post("/events", content=" " * (wire.MAX_FRAME_BYTES + 1))
    assert (broken.status_code, huge.status_code) == (400, 413)
    assert "not valid JSON" in broken.json()["error"]
    assert "too large" in huge.json()["error"]


def test_a_sender_that_outruns_the_writer_is_told_and_nothing_is_skipped(server, api):
    with api.socket() as socket:
        with writes_locked():
            for seq in range(wire.MAX_UNACKED_FRAMES + 50):
                socket.send(json.dumps(frame(seq, reading(seq))))
            refusal = json.loads(socket.recv(15))
        acks = replies_until_closed(socket)
    assert "too many unacknowledged frames" in refusal["error"]
    assert refusal["frame"] == wire.MAX_UNACKED_FRAMES + 1
    assert [ack["ack"] for ack in acks] == list(range(wire.MAX_UNACKED_FRAMES))
    assert Event.objects.count() == wire.MAX_UNACKED_FRAMES


def test_while_the_database_is_locked_nothing_is_acknowledged(server, api):
    with api.socket() as socket, writes_locked():
        reply = exchange(socket, frame(1, reading(1)))
    assert reply["retry"]
    assert "database is unavailable" in reply["error"]
    assert not Session.objects.exists()


def test_every_endpoint_needs_an_ingest_token(server, api_for, admin):
    for outsider, status in ((Api(server, "wrong"), 401), (api_for(admin, "read"), 403)):
        assert outsider.http.post("/events", json={"events": []}).status_code == status
        for path in ("/ws/ingest", "/ws/acp"):
            with pytest.raises(InvalidStatus, match="403"), outsider.socket(path):
                pass


def test_revoking_a_token_ends_its_sockets(server, api):
    assert api.token not in str(list(Token.objects.values()))
    with api.socket() as ingest, api.socket("/ws/acp") as acp:
        assert server.run("token", "revoke", "test-token").returncode == 0
        for socket in (ingest, acp):
            assert "revoked" in replies_until_closed(socket)[0]["error"]
            assert socket.close_code == 4401


def test_a_deactivated_users_next_frame_is_not_stored(server, api_for, member):
    with api_for(member).socket() as socket:
        member.is_active = False
        member.save()
        assert "revoked" in exchange(socket, frame(1, reading(1)))["error"]
    assert not Session.objects.exists()


def test_sessions_are_told_apart_by_user_and_source(api, api_for, member):
    api.send(reading(1))
    api.send(reading(2), source="desktop")
    api_for(member).send(reading(3))
    assert [session["used"] for session in api.get("/sessions")["items"]] == [3, 2, 1]


def test_only_the_socket_last_heard_can_leave_a_session_disconnected(server, api):
    working = event("state", state="working")
    with api.socket() as new:
        with api.socket() as old:
            exchange(old, frame(1, working, {**working, "session": "left-behind"}))
            exchange(new, frame(1, reading(1)))
        eventually(lambda: api.session("left-behind")["state"] == "disconnected")
        assert api.session()["state"] == "working"
    eventually(lambda: api.session()["state"] == "disconnected")


def test_a_cycle_of_parents_is_refused(api):
    receipt = api.post(event("open", "a", parent="b"), event("open", "b", parent="a"), reading(1))
    assert [(r["index"], r["error"]) for r in receipt["rejected"]] == [
        (1, "parent: 'a' would make a cycle")
    ]
    assert api.session("a")["parent"] == api.session("b")["id"]


def test_recordings_sent_to_the_acp_endpoint_give_the_listed_meters(server, api):
    for name, changes in EXPECTED.items():
        with api.socket(f"/ws/acp?source={name}") as socket:
            for recorded in frames(name):
                socket.send(json.dumps(recorded))
            # Errors come in order, so this one shows that everything before it is stored.
            assert "not valid JSON" in exchange(socket, "{")["error"]
        stored = {
            s["session"]: (s["model"], s["used"], s["limit"]["candidates"].get("agent"))
            for s in api.get("/sessions", source=name)["items"]
        }
        assert stored == {c["session"]: (c["model"], c["used"], c["agent"]) for c in changes}


def test_the_acp_endpoint_takes_bare_messages_and_names_bad_ones(server, api):
    def update(used):
        fields = {"sessionUpdate": "usage_update", "used": used, "size": 100}
        return {"method": "session/update", "params": {"sessionId": "s", "update": fields}}

    with api.socket("/ws/acp") as socket:
        socket.send(json.dumps(update(40)))
        assert "used: " in exchange(socket, update(-1))["error"]
        assert "from: " in exchange(socket, {"from": "editor"})["error"]
    assert api.session()["used"] == 40
