"""An export adds up an advisor reply's passes. Its transcript corrects that, whenever it comes."""

import random
from datetime import UTC, datetime

import pytest
from django.contrib.auth.models import User
from django.db.models import Max

from sessions_app.models import ObservedPoint, RememberedLimit
from tests.support import event as sent
from tests.support import reading
from tests.support.ledger import Ledger, request
from tests.support.otlp import NANOS, event, events, export
from tests.support.transcripts import A, claude_row, events_in, reply, written

OPUS = "claude-opus-4-7"
ADVISED = (150_000, 152_000)


def at(second):
    return datetime.fromtimestamp(NANOS // 10**9 + second, UTC).isoformat()


def opened(name, **fields):
    return sent("open", name, agent="claude-code", provider="anthropic", model=OPUS, **fields)


def both_accounts(tmp_path, steps, lag=1, ids=True, window=200_000):
    """A step is a prompt, the prompts of a reply's passes, or the negative of a compaction's."""
    rows, logs = [], []
    for number, step in enumerate(steps):
        second, passes = 5 + number * 5, step if isinstance(step, tuple) else (step,)
        if passes[0] < 0:
            sizes = {"trigger": "auto", "preTokens": -step}
            rows.append(
                claude_row("system", second, subtype="compact_boundary", compactMetadata=sizes)
            )
            name, given = "compaction", {"trigger": "auto", "pre_tokens": -step}
        else:
            given = {"input_tokens": sum(passes), "output_tokens": 10 * len(passes)}
            row = reply(f"msg_{number}", sum(passes), second, output=10 * len(passes), model=OPUS)
            each = [{"type": "message", "input_tokens": n, "output_tokens": 10} for n in passes]
            row["message"]["usage"]["iterations"] = each
            rows.append(row | ({"requestId": f"req_{number}"} if ids else {}))
            given |= {"request_id": f"req_{number}"} if ids else {}
            given |= {"context_window_size": window} if window else {}
            name, given = "api_request", given | {"model": OPUS}
        logs.append(
            events(event(name, second + lag, session__id=A, **given), service="claude-code")
        )
    return events_in(written(tmp_path / f"{A}.jsonl", *rows)), logs


def outcome(ledger):
    session, user = ledger.session(A), ledger.sender.token.user
    meter, compactions = session.meter, session.compactions.order_by("at")
    assert meter.compactions == len(compactions)
    return {
        "used": meter.used,
        "limit": (meter.limit.tokens, meter.limit.disputed),
        "accepted": meter.accepted,
        "compactions": list(compactions.values_list("number", "before", "inferred")),
        "chart": session.events.aggregate(used=Max("used"))["used"],
        "remembered": [row.tokens for row in RememberedLimit.objects.filter(user=user)],
        "points": [(row.window, row.tokens) for row in ObservedPoint.objects.filter(user=user)],
    }


@pytest.mark.parametrize(("lag", "ids"), [(1, True), (-1, True), (1, False)])
@pytest.mark.parametrize(
    ("steps", "used", "accepted", "compactions"),
    [
        ([140_000, ADVISED], 152_010, 152_010, []),
        ([140_000, ADVISED, 155_000], 155_010, 155_000, []),
        ([ADVISED, 153_000, (154_000, 156_000), 157_000], 157_010, 157_000, []),
        ([(100_000, 101_000, 102_000), 103_000, ADVISED], 152_010, 152_010, []),
        ([ADVISED, 153_000, 154_000, 30_000], 30_010, 154_000, [(1, 154_010, True)]),
        ([ADVISED, 30_000], 30_010, 152_010, [(1, 152_010, True)]),
        ([ADVISED, -167_000, 30_000], 30_010, 152_010, [(1, 167_000, False)]),
        ([ADVISED, 160_000, -167_000, 30_000], 30_010, 160_000, [(1, 167_000, False)]),
        ([160_000, -167_000, ADVISED, 155_000], 155_010, 160_000, [(1, 167_000, False)]),
    ],
)
def test_the_meter_is_the_same_in_either_order(
    ledger, tmp_path, steps, used, accepted, compactions, lag, ids
):
    transcript, logs = both_accounts(tmp_path, steps, lag, ids)
    other = export(Ledger(User.objects.create_user("other")).send(*transcript), *logs)
    export(ledger, *logs).send(*transcript)

    expected = {
        "used": used,
        "limit": (200_000, False),
        "accepted": accepted,
        "compactions": compactions,
        "chart": max(used, accepted + 10 * (accepted % 100 == 0)),
        "remembered": [200_000],
        "points": [(200_000, 167_000)] * (-167_000 in steps),
    }
    assert outcome(ledger) == expected
    assert outcome(other) == expected
    assert not ledger.session(A).events.filter(limit__gt=200_000)
    assert ledger.total() == other.total()


@pytest.mark.parametrize("seed", range(8))
def test_the_two_accounts_may_interleave_in_any_way(ledger, tmp_path, seed):
    steps = [140_000, ADVISED, 153_000, (154_000, 156_000), 157_000, (158_000, 159_000)]
    transcript, logs = both_accounts(tmp_path, steps)
    turns = [True] * len(logs) + [False] * len(transcript)
    random.Random(seed).shuffle(turns)
    export(ledger, logs.pop(0))
    for is_log in turns:
        if not is_log:
            ledger.send(transcript.pop(0))
        elif logs:
            export(ledger, logs.pop(0))
    found = outcome(ledger)
    assert (found["used"], found["limit"]) == (159_010, (200_000, False))
    assert (found["compactions"], found["remembered"]) == ([], [200_000])


def test_an_export_may_come_between_a_replys_first_row_and_its_last(ledger, tmp_path):
    transcript, logs = both_accounts(tmp_path, [ADVISED, 155_000])
    begun = reply("msg_0", ADVISED[0], 5, stop=None, output=1, model=OPUS, requestId="req_0")
    ledger.send(*events_in(written(tmp_path / f"{A}.jsonl", begun)))
    found = outcome(export(ledger, *logs).send(*transcript))
    assert (found["used"], found["chart"], found["limit"]) == (155_010, 155_010, (200_000, False))
    assert (found["compactions"], found["remembered"]) == ([], [200_000])


def test_a_prompt_that_really_was_larger_still_disproves_the_window(ledger, tmp_path):
    transcript, logs = both_accounts(tmp_path, [250_000, (251_000, 252_000)])
    found = outcome(export(ledger, *logs).send(*transcript))
    assert (found["limit"], found["accepted"], found["remembered"]) == ((10**6, True), 252_010, [])


@pytest.mark.parametrize(
    ("earlier", "origin"),
    [
        (reading(5, 200_000, "old"), "remembered"),
        (sent("compaction", "old", before=170_000, automatic=True, at=at(-9)), "stock"),
    ],
)
def test_what_an_earlier_session_showed_is_restored(ledger, tmp_path, earlier, origin):
    transcript, logs = both_accounts(tmp_path, [ADVISED, 153_000], window=None)
    export(ledger.send(opened("old", at=at(-10)), earlier), *logs)
    assert ledger.session(A).meter.limit.tokens == 10**6

    looked_up_again = [sent("configure", A, limit=limit, at=at(0)) for limit in (900_000, None)]
    ledger.send(*looked_up_again).send(*transcript, opened("next"))
    limits = [ledger.session(name).meter.limit for name in (A, "next")]
    assert [(limit.tokens, limit.origin) for limit in limits] == [(200_000, origin)] * 2


def test_turns_left_outlasts_a_compaction_that_is_withdrawn(ledger):
    def turn(key, tokens):
        return sent("state", state="working"), request(key, tokens), sent("state", state="idle")

    for number, tokens in enumerate([10_000, 20_000, 30_000, 79_000, 45_000]):
        ledger.send(*turn(f"r{number}", tokens))
    assert ledger.session().meter.compactions == 1
    meter = ledger.send(request("r3", 79_000, fill=40_001)).session().meter
    assert (meter.compactions, meter.turn_fills) == (0, (10_001, 20_001, 30_001, 40_001, 45_001))


def test_a_request_grows_under_its_http_id_too(ledger):
    ledger.send(request("msg", 500, http_request="req"), request("req", 500, output=90))
    assert ledger.session().meter.used == 590
