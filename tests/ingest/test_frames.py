import json

import pytest

from sessions_app.ingest.frames import UnreadableFrame, read_frame
from tests.support import event, reading


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("text", "must be a JSON object"),
        ({"session": "s"}, "type: None is not one of"),
        (event("\ud800"), "is not one of"),
        ({"type": "close"}, "session: Field required"),
        (event("close", ""), "session: "),
        (event("close", "x" * 256), "at most 255"),
        (reading("12"), "used: Input should be a valid integer"),
        (reading(True), "used: Input should be a valid integer"),
        (reading(float("nan")), "used: Input should be a valid integer"),
        (reading(-1), "used: Input should be greater than or equal to 0"),
        (reading(1, 10**30), "size: Input should be less than or equal to 1000000000"),
        (reading(1, cost={"amount": float("inf"), "currency": "USD"}), "cost.amount: "),
        (reading(1, cost={"amount": -1, "currency": "USD"}), "cost.amount: "),
        (reading(1, at="yesterday"), "at: must be an RFC 3339 timestamp"),
        (reading(1, at="2026-01-01T00:00:00"), "at: Input should have timezone info"),
        (reading(1, at="0001-01-01T00:00:00+14:00"), "at: is before 1970"),
        (event("open", title="a\0b"), "title: text holds a NUL character"),
        (event("open", model="\ud83d"), "model: text holds a lone surrogate"),
        (event("open", metadata={"k": [{"\0": 1}]}), "metadata: text holds a NUL character"),
        (event("open", metadata={"\ud83d": 1}), "metadata: text holds a lone surrogate"),
        (event("open", metadata={"k": float("nan")}), "not finite"),
        (event("open", metadata={"k": "x" * 20_000}), "larger than 16,384 bytes"),
        (event("configure", limit=0), "limit: "),
        (event("state", state="asleep"), "state: Input should be 'working'"),
    ],
)
def test_a_bad_event_is_named_and_its_neighbours_are_kept(bad, cause):
    frame = read_frame(json.dumps({"events": [reading(1), bad, reading(2, unknown="ignored")]}))
    assert list(frame.events) == [0, 2]
    assert cause in frame.rejected[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"events": [', "not valid JSON"),
        (b'{"events": ["\xff"]}', "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        ("[]", "must be a JSON object"),
        ('{"events": {}}', "events: Input should be a valid list"),
        ('{"seq": "1", "events": []}', "seq: "),
        ('{"source": "\\u0000", "events": []}', "source: text holds a NUL"),
        (json.dumps({"events": [{}] * 1001}), "too many events"),
        (" " * 3_000_000, "too large"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unreadable_frame_is_named(text, cause):
    with pytest.raises(UnreadableFrame, match=cause):
        read_frame(text)
