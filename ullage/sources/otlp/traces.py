"""Which of a trace's spans are model calls, and whose.

A trace arrives in pieces, children first as a rule, so it is judged whole each time it grows:

- A span counts only if no span below it has usage. That leaves out totals and outer wrappers.
  A model call whose span stays open while its tools run does not wrap what those do.
- It belongs to the nearest session named at or above it, else to a session named after the trace.
- A session below another in the trace is its subagent.
- A log event that reports a call is a span below the one in which it was written, unless it
  repeats a span.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from ullage.names import digest
from ullage.sources.otlp import agents
from ullage.sources.otlp.attributes import (
    NAMES,
    SHARED_SESSION,
    count,
    dollars,
    name,
    optional,
    tier,
)
from ullage.sources.otlp.calls import COUNTS, Call
from ullage.sources.otlp.records import Record

MAX_DEPTH = 200
CALL_EVENT = "gen_ai.client.inference.operation.details"
_CALLS = (None, "chat", "generate_content", "text_completion", "completion", "call_llm", "llm")
_EMBEDDINGS = ("embeddings", "embedding")
_OF_PRICES = frozenset(NAMES["tier"] + NAMES["cost"])
MADE_UP = "otel-"
_REUSED_ID = re.compile(r"chatcmpl-\d{1,3}")
"""Ollama has only a thousand of them."""


@dataclass(slots=True)
class Node:
    """What is remembered of a span. It is stored as JSON."""

    parent: str = ""
    session: str | None = None
    call: Call | None = None
    is_total: bool = False
    is_step: bool = False
    """A tool, an agent or the like: anything known not to be a model call."""
    is_log: bool = False


Trace = dict[str, Node]


def node_of(span: Record) -> Node:
    """Raises `ValueError` for a span that cannot be read."""
    given = span.attributes
    if not (0 < len(span.trace) <= 32 and 0 < len(span.span) <= 16 and len(span.parent) <= 16):
        raise ValueError("its trace id must have 16 bytes, and its span id 8")
    kind = (name(given, *NAMES["kind"]) or "").casefold() or None
    node = Node(span.parent, name(given, *NAMES["session"]), is_step=kind not in _CALLS)
    if agents.is_theirs(span) or not any(counts := [count(given, *NAMES[part]) for part in COUNTS]):
        return node
    if (cached := counts[2] + counts[3]) > counts[0]:
        counts[0] += cached  # This sender leaves the cache out of its input.
    node.is_total = (
        kind not in _CALLS + _EMBEDDINGS or "gen_ai.aggregated_usage.input_tokens" in given
    )
    key = None if node.is_total else name(given, *NAMES["key"])
    node.call = call = Call.of(span, key or f"{MADE_UP}{span.trace}-{span.span}", counts)
    if _REUSED_ID.fullmatch(call.key):
        call.key, call.second_key = f"{key}-{digest(span.trace, span.span)}", key
    call.session = name(given, SHARED_SESSION) or ""
    call.agent = name(given, *NAMES["agent"]) or call.agent
    call.provider, call.model = name(given, *NAMES["provider"]), name(given, *NAMES["model"])
    call.asked_model = name(given, *NAMES["asked_model"])
    call.context = kind in _CALLS and not node.is_total
    if not _OF_PRICES.isdisjoint(given):
        call.tier = optional(given, tier, *NAMES["tier"])
        call.cost = optional(given, dollars, *NAMES["cost"])
    return node


def as_span(event: Record) -> Record:
    """A log event has no id, so a retried one is known by being the same in every way."""
    own = digest(event.nanoseconds, event.trace, event.parent, sorted(event.attributes.items()))
    # Outside any span, it is a trace by itself.
    trace = event.trace if event.trace.strip("0") else own
    return event._replace(trace=trace, span=own[:16])


def nameless_session(trace_id: str) -> str:
    return f"trace-{trace_id}"


def calls_in(trace_id: str, trace: Trace) -> dict[str, Call]:
    """By the id of the span that stands for each."""
    trace = _without_repeats(trace)
    above = {span: list(_ancestors(trace, node)) for span, node in trace.items() if node.call}
    wrappers = {span: list(_wrappers(trace, span, ancestors)) for span, ancestors in above.items()}
    covered = set().union(*wrappers.values())

    calls = {}
    for span, ancestors in above.items():
        if span in covered or not (found := trace[span].call):
            continue
        names = [*dict.fromkeys(filter(None, (trace[one].session for one in (span, *ancestors))))]
        names = names or [found.session or nameless_session(trace_id)]
        session, parent = names[0], next(iter(names[1:]), None)
        calls[span] = call = found.moved(session, parent)
        for wrapper in (trace[one] for one in wrappers[span]):
            if wrapper.call and not wrapper.is_total and wrapper.call.counts[1] == call.counts[1]:
                _merge(call, wrapper.call)
    return calls


def _without_repeats(trace: Trace) -> Trace:
    """Each log event that repeats a span is merged into that span."""
    logged = {own: node for own, node in trace.items() if node.is_log}
    if not logged:
        return trace
    by_size = defaultdict(list)
    for span, node in trace.items():
        if node.call and not (node.is_log or node.is_total):
            by_size[*node.call.counts[:2]].append(span)
    judged = dict(trace)
    for own, event in logged.items():
        alike = by_size[*event.call.counts[:2]] if event.call else []
        # The span in which it was written comes first.
        spans = [event.parent] if event.parent in alike else []
        if twin := next((one for one in chain(spans, alike) if _repeats(trace, event, one)), None):
            node = judged[twin]
            if node.call and event.call:
                _merge(call := replace(node.call), event.call)
                judged[twin] = replace(node, call=call, session=node.session or event.session)
                del judged[own]
    return judged


def _repeats(trace: Trace, event: Node, span: str) -> bool:
    """For a log event and a span with the same counts."""
    calls = [call for call in (event.call, trace[span].call) if call]
    ids = {call.second_key or call.key for call in calls if not call.key.startswith(MADE_UP)}
    if len({call.key for call in calls}) == 1:
        return True
    return len(ids) < 2 and (event.parent == span or event.parent in _ancestors(trace, trace[span]))


def _wrappers(trace: Trace, span: str, ancestors: list[str]) -> Iterator[str]:
    """The spans above this one whose usage includes its own."""
    if trace[span].is_step and not trace[span].is_total:
        return  # An embedding, which totals leave out.
    past_a_step = trace[span].is_step
    for ancestor in ancestors:
        node = trace[ancestor]
        if node.call and ancestor != span and (node.is_total or not past_a_step):
            yield ancestor
        past_a_step |= node.is_step


def _ancestors(trace: Trace, node: Node) -> Iterator[str]:
    for _ in range(MAX_DEPTH):
        if node.parent not in trace:
            return
        yield node.parent
        node = trace[node.parent]


def _merge(call: Call, wrapper: Call) -> None:
    """The same call, seen by a second instrumentation that may know more."""
    call.counts = list(map(max, call.counts, wrapper.counts))
    call.provider, call.model = call.provider or wrapper.provider, call.model or wrapper.model
    call.tier, call.cost = call.tier or wrapper.tier, call.cost or wrapper.cost
    if call.key.startswith(MADE_UP) and not wrapper.key.startswith(MADE_UP):
        call.key, call.second_key = wrapper.key, wrapper.second_key
