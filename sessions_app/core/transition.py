"""Every change to a session: `(meter, event) → (meter, effects)`.

Invariants:
- The epoch advances when the provider, model or override really changes, and on close and reopen.
- A correction counts only in the epoch that asked for it, and never touches `used`.
- A sender's evidence is a correction too, and knows its epoch by its names and its time.
- A switch discards every figure that was resolved for the old provider and model.
- A closed meter is frozen, except for its cost and for a fill that proves to have been a sum.
  Where signals closed it, what happened before the close may still arrive and move it.
"""

from dataclasses import replace
from datetime import datetime, timedelta

from sessions_app.core import (
    evidence,
    growth,
    overflows,
    running_cost,
    sender_evidence,
    signalled,
    sizes,
)
from sessions_app.core.effects import Effect, LookUp, ModelInUse, Superseded, Verdict
from sessions_app.core.ladder import Facts, decide
from sessions_app.core.lifecycle import apply_lifecycle, inherit, select
from sessions_app.core.meter import Compacted, Meter
from sessions_app.core.ordering import CLOCK_TOLERANCE as CLOCK_TOLERANCE
from sessions_app.core.ordering import is_older, newest
from sessions_app.core.quotas.refusals import note_plan
from sessions_app.core.server_events import (
    Correction,
    CostAmended,
    FillCorrected,
    Forked,
    LookedUp,
    OrderJudged,
    RequestGrew,
    Restored,
    SenderFound,
    SenderVanished,
    ServerEvent,
)
from ullage import events
from ullage.events import Event


def transition(
    meter: Meter, event: Event | ServerEvent, now: datetime
) -> tuple[Meter, list[Effect]]:
    """Raises `InvalidEvent` for an event that this meter cannot take."""
    draft = meter.copy()
    note_plan(draft, event, now)
    if isinstance(event, events.Signal):
        return draft, signalled.take_signal(draft, event, now)
    if draft.signs:
        return draft, signalled.take_other(draft, draft.signs, event, now, _apply)
    return draft, _apply(draft, event, now)


def _apply(draft: Meter, event: Event | ServerEvent, now: datetime) -> list[Effect]:
    effects: list[Effect] = []
    match event:
        case events.UsageUpdate():
            effects = _read(draft, event, now)
        case events.Request():
            effects = _read_request(draft, event, now)
        case LookedUp():
            effects = sender_evidence.settle(draft, event.facts)
        case SenderFound():
            effects = sender_evidence.take(draft, event, now)
        case Correction():
            effects = _correct(draft, event)
        case Forked():
            effects = inherit(draft, event)
        case Restored():
            if draft.used is None and not draft.closed:
                draft.used = event.used
                effects = _resolve_model(draft, event.model)
        case RequestGrew():
            if draft.read_from in (event.request, *event.other_ids) and not draft.closed:
                draft.used = event.used
        case FillCorrected():
            growth.correct(draft, event)
            effects = evidence.take_back(draft, event.summed_input, event.largest_prompt)
        case (
            events.Aggregate()
            | events.Quota()
            | events.Signal()
            | events.Limit()
            | events.Overflow()
        ):
            pass  # The first two move no meter, and the others come by another way.
        case SenderVanished():
            draft.disconnected = draft.activity != "idle" and not draft.wait_lasts
        case events.Compaction():
            effects = _compact(draft, event, now)
        case events.CostUpdate():
            effects = running_cost.count(draft, event, event.cost, now)
        case CostAmended():
            running_cost.amend(draft, event)
        case OrderJudged():
            draft.out_of_order = event.out_of_order
        case _:
            effects = apply_lifecycle(draft, event, now)
            if isinstance(event, events.Open) and event.opening_cost:
                running_cost.start_at(draft, event.opening_cost)
    return effects


def _read(meter: Meter, reading: events.UsageUpdate, now: datetime) -> list[Effect]:
    effects = running_cost.count(meter, reading, reading.cost, now) if reading.cost else []
    if is_older(reading, meter.read_at, now):
        return [*effects, Superseded()]
    meter.read_at = newest(reading, meter.read_at, now)
    meter.disconnected = False
    if meter.closed:
        return effects

    if reading.provider or reading.model:
        effects += select(meter, meter.provider or reading.provider, meter.model or reading.model)
    if reading.size:
        effects += sizes.judge_size(meter, reading, reading.size)
    meter.read_from = ""
    effects += _resolve_model(meter, reading.resolved_model)
    effects += evidence.note_reading(meter, reading)
    if reading.used == 0 and _ends_a_broken_turn(meter, reading.at or now):
        return effects
    effects += overflows.judge(meter, reading, reading.used, min(reading.at or now, now))
    return effects + _set_fill(meter, reading.used)


def _ends_a_broken_turn(meter: Meter, at: datetime) -> bool:
    """The agent's records may have told of that turn's end before its false zero comes."""
    ended, is_broken = meter.turn_ended_at, meter.outcome in ("cancelled", "failed")
    return bool(is_broken and not meter.turn and ended and at < ended + timedelta(seconds=1))


def _read_request(meter: Meter, request: events.Request, now: datetime) -> list[Effect]:
    meter.disconnected = False
    if not request.context or meter.closed:
        return []
    if is_older(request, meter.read_at, now):
        return [Superseded()]
    meter.read_at, meter.read_from = newest(request, meter.read_at, now), request.request
    fill = request.fill or request.input + request.output
    effects = _resolve_model(meter, request.model)
    if request.relayed and request.lower_bound and not request.input:
        effects += overflows.judge(meter, request, 0, min(request.at or now, now))
        meter.used, meter.read_from = None, ""  # A stream with no usage. The last fill is outdated.
        return effects
    effects += evidence.note_request(meter, request, fill)
    effects += sender_evidence.note_accepted(meter, min(request.input, fill), meter.read_at)
    effects += overflows.judge(meter, request, fill, min(request.at or now, now))
    return effects + _set_fill(meter, fill)


def _resolve_model(meter: Meter, resolved: str | None) -> list[Effect]:
    ran_on_selected_model = meter.turn is None or meter.turn.began_after_switch
    if not (resolved and ran_on_selected_model) or resolved == meter.resolved_model:
        return []
    evidence.note_resolved(meter, resolved)
    meter.resolved_model = resolved
    return [LookUp()]


def _set_fill(meter: Meter, used: int) -> list[Effect]:
    effects: list[Effect] = [ModelInUse()] if used and used != meter.used else []
    # Agents send a false zero for a turn that is about to fail, and for a fork's copied history.
    doubtful = used == 0 and bool(meter.used)
    if meter.turn and meter.turn.fell_to_zero != doubtful:
        meter.turn = replace(meter.turn, fell_to_zero=doubtful)
    if not (doubtful and (meter.turn or meter.fill_is_inherited)):
        effects += growth.follow(meter, used)
        meter.used, meter.fill_is_inherited = used, False
    return effects


def _compact(meter: Meter, event: events.Compaction, now: datetime) -> list[Effect]:
    uncounted = Compacted(0, event.before, event.after, automatic=event.automatic)
    before = event.before
    effects: list[Effect] = [uncounted]
    if is_older(event, meter.read_at, now):
        effects.insert(0, Superseded())
    elif meter.closed:
        meter.disconnected = False
    else:
        meter.disconnected = False
        effects = _count_compaction(meter, event, now)
        before = meter.compacted.before if meter.compacted else None
    if event.automatic:
        effects += evidence.note_automatic_compaction(meter, before, event.at or now)
    return effects


def _count_compaction(meter: Meter, event: events.Compaction, now: datetime) -> list[Effect]:
    effects = overflows.note_compaction(meter, min(event.at or now, now))
    effects += growth.report(meter, event)
    if event.after is not None:
        meter.read_at = newest(event, meter.read_at, now)
        meter.used, meter.fill_is_inherited, meter.read_from = event.after, False, ""
        meter.turn = meter.turn and replace(meter.turn, fell_to_zero=False)
    return effects


def _correct(meter: Meter, correction: Correction) -> list[Effect]:
    facts = correction.facts
    if meter.closed or correction.epoch != meter.epoch:
        probed = decide(Facts(served=facts.served, advertised=facts.advertised))
        if probed.tokens is None:
            return []
        return [Verdict("dropped", probed.tokens, probed.origin, meter.epoch_reason)]
    return sender_evidence.correct(meter, facts)
