"""The conventions' log event for a model call, alone and beside the call's span."""

import pytest

from sessions_app.core.ledger import Counts
from tests.support.otlp import call, event, events, export, in_every_order, owned, span, traces

NAME = "gen_ai.client.inference.operation.details"
ID = {"gen_ai__response__id": "r1"}


def logged(seconds=1, during=None, tokens=100, **more):
    usage = {"gen_ai__usage__input_tokens": tokens, "gen_ai__usage__output_tokens": 5}
    return event(NAME, seconds, during, gen_ai__operation__name="chat", **usage, **more)


def test_it_counts_by_itself_once(ledger):
    named = {"gen_ai__conversation__id": "s", "gen_ai__provider__name": "openai"}
    in_its_own_field = logged(3, tokens=300, **named) | {"body": {"stringValue": "A reply"}}
    in_its_own_field |= {"eventName": NAME, "attributes": in_its_own_field["attributes"][1:]}
    body = events(logged(**named, **ID), logged(2, **named), in_its_own_field, event(NAME))
    assert owned(export(ledger, body, body)) == {"s": (3, 500)}
    assert (ledger.session().provider, ledger.session().meter.used) == ("openai", 305)


@pytest.mark.parametrize(
    ("during", "of_log", "of_span"),
    [
        (1, ID, ID),
        (1, {}, {}),
        (1, ID, {}),
        (1, {}, ID),
        (9, ID, ID),
        (9, {}, {}),
        (None, ID, ID),
        (1, *[{"gen_ai__response__id": "chatcmpl-7"}] * 2),
    ],
)
def test_it_adds_nothing_to_the_span_of_the_same_call(db, during, of_log, of_span):
    bodies = events(logged(1, during, **of_log)), traces(call(1, 9, **of_span))
    for ledger in in_every_order(*bodies, traces(span(9, session__id="s"))):
        assert (owned(ledger), ledger.session().meter.used) == ({"s": (1, 100)}, 105)


def test_what_only_one_of_the_two_knows_is_kept(db):
    cached = logged(1, 1, gen_ai__usage__cache_read__input_tokens=60, session__id="s")
    for ledger in in_every_order(events(cached), traces(call(1, gen_ai__system="openai"))):
        assert (ledger.total(), ledger.sessions.get().name) == (Counts(1, 100, 5, 60), "s")
        assert ledger.session().requests.get().provider == "openai"


def test_several_during_one_agents_span_are_several_calls_and_its_total_is_none(db):
    total = traces(call(9, tokens=200, kind="invoke_agent", session__id="s"))
    for ledger in in_every_order(events(logged(1, 9)), events(logged(2, 9)), total):
        assert owned(ledger) == {"s": (2, 200)}


def test_another_id_is_another_call(ledger):
    spans = traces(call(1, 9, **ID), span(9, session__id="s"))
    export(ledger, spans, events(logged(2, 9, gen_ai__response__id="r2")))
    assert owned(ledger) == {"s": (2, 200)}


def test_gemini_clis_is_left_out_even_in_an_export_of_its_own(ledger):
    renamed = events(logged(session__id="s"))
    renamed["resourceLogs"][0]["scopeLogs"][0]["scope"] = {"name": "gemini-cli"}
    export(ledger, events(logged(session__id="s"), service="gemini-cli"), renamed)
    assert owned(ledger) == {}
