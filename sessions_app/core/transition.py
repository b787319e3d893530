"""Every change to a session: `(meter, event) → (meter, effects)`.

Invariants:
- The epoch advances when the provider, model or override really changes, and on close and reopen.
- A correction counts only in the epoch that asked for it, and never touches `used`.
- A switch discards every figure that was resolved for the old provider and model.
- A closed meter is frozen, except for its cost.
"""

from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Literal

from sessions_app.core import growth, sizes
from sessions_app.core.ladder import Facts, decide
from sessions_app.core.meter import Compacted, EpochReason, Meter, Turn
from sessions_app.core.signals import (
    Charged,
    Correction,
    Effect,
    Forked,
    LookedUp,
    LookUp,
    ModelInUse,
    Remember,
    RequestGrew,
    Restored,
    SenderVanished,
    Signal,
    Superseded,
    Verdict,
)
from ullage import events
from ullage.events import Event, InvalidEvent

CLOCK_TOLERANCE = timedelta(seconds=2)


def transition(meter: Meter, event: Event | Signal, now: datetime) -> tuple[Meter, list[Effect]]:
    """Raises `InvalidEvent` for an event that this meter cannot take."""
    draft = meter.copy()
    effects: list[Effect] = []
    match event:
        case events.UsageUpdate():
            effects = _read(draft, event, now)
        case events.Request():
            effects = _read_request(draft, event, now)
        case LookedUp():
            draft.facts = event.facts
        case Correction():
            effects = _correct(draft, event)
        case Forked():
            effects = _inherit(draft, event)
        case Restored():
            if draft.used is None and not draft.closed:
                draft.used = event.used
                effects = _resolve_model(draft, event.model)
        case RequestGrew():
            if draft.read_from == event.request and not draft.closed:
                draft.used = event.used
        case events.Aggregate():
            pass  # It concerns the ledger alone.
        case SenderVanished():
            draft.disconnected = draft.activity != "idle"
        case events.Compaction():
            effects = _compact(draft, event, now)
        case _:
            effects = _steer(draft, event, now)
    return draft, effects


def _is_older(event: Event, newest: datetime | None, now: datetime) -> bool:
    return newest is not None and (event.at or now) < newest


def _newest(event: Event, newest: datetime | None, now: datetime) -> datetime | None:
    at = event.at or now
    # A timestamp from the future sets no bar, or every honest event after it would look old.
    return newest if at > now + CLOCK_TOLERANCE else min(at, now)


def _steer(
    meter: Meter, event: events.Open | events.Configure | events.State | events.Close, now: datetime
) -> list[Effect]:
    # A spool delivered late must not close or switch a session that has since moved on.
    if event.at:
        if _is_older(event, meter.steered_at, now):
            return [Superseded(), *_fill_blanks(meter, event)]
        if isinstance(event, events.State):
            if _is_older(event, meter.stated_at, now):
                return [Superseded()]
            meter.stated_at = _newest(event, meter.stated_at, now)
        elif not event.secondhand:
            meter.steered_at = _newest(event, meter.steered_at, now)
    if meter.disconnected and isinstance(event, events.Open):
        meter.activity, meter.turn = "idle", None  # The turn ended with the sender that vanished.
    meter.disconnected = False
    match event:
        case events.State() if meter.closed and event.secondhand and event.state == "working":
            _reopen(meter, event)  # Records that go on after a close were resumed elsewhere.
            return [LookUp(), *_change_state(meter, event, now)]
        case events.State():
            return _change_state(meter, event, now)
        case events.Close():
            _close(meter)
            return []
        case _:
            return _configure(meter, event, now)


def _advance(meter: Meter, reason: EpochReason) -> None:
    meter.epoch += 1
    meter.epoch_reason = reason


def _close(meter: Meter) -> None:
    if not meter.closed:
        _advance(meter, "closed")
        meter.closed, meter.activity, meter.turn = True, "idle", None
        meter.facts = replace(meter.facts, pending=False)


def _reopen(meter: Meter, event: Event) -> None:
    meter.closed = False
    meter.named_secondhand |= event.secondhand
    _advance(meter, "closed")


def _configure(meter: Meter, event: events.Open | events.Configure, now: datetime) -> list[Effect]:
    epoch, agent = meter.epoch, meter.agent
    if event.title is not None:
        meter.title = event.title
    if event.metadata:
        meter.metadata = _merged(meter.metadata, event.metadata)
    if isinstance(event, events.Open):
        if event.agent and not (event.secondhand and meter.agent):
            meter.agent = event.agent
        meter.project = event.project or meter.project
        if meter.closed:
            _reopen(meter, event)
    if meter.closed:
        return []

    clears_override = isinstance(event, events.Configure) and "limit" in event.model_fields_set
    if (event.limit or clears_override) and event.limit != meter.override:
        meter.override = event.limit
        _advance(meter, "override_changed")
    effects = _name(meter, event, now)
    if LookUp() not in effects and (meter.epoch != epoch or meter.agent != agent):
        effects.append(LookUp())
    return effects


def _name(meter: Meter, event: events.Open | events.Configure, now: datetime) -> list[Effect]:
    if event.secondhand and meter.model:
        if not meter.named_secondhand or _is_older(event, meter.read_at, now):
            return []
    elif event.model and meter.named_secondhand and event.model != meter.model:
        meter.model = ""  # The agent's own name for the same model is no switch.
    if event.model:
        meter.named_secondhand = event.secondhand
    effects = _select(meter, event.provider, event.model, event.model_id)
    return effects + (sizes.end_suspicion(meter, event.agent_size) if event.agent_size else [])


def _select(
    meter: Meter, provider: str | None, model: str | None, model_id: str | None = None
) -> list[Effect]:
    changed: dict[Literal["provider", "model"], str] = {}
    if provider and provider.casefold() != meter.provider.casefold():
        changed["provider"] = provider
    if model and model != meter.model:
        changed["model"] = model
    elif model_id and model_id != meter.served_name:
        changed["model"] = meter.model
    if not changed:
        return []

    # Learning a name that was blank is no switch: the agent's size was about this model all along.
    if replaced := tuple(name for name in changed if getattr(meter, name)):
        sizes.suspect_current_size(meter, replaced)
        meter.resolved_model, meter.fill_at_switch = "", meter.used
    meter.provider = changed.get("provider", meter.provider)
    if "model" in changed:
        meter.model, meter.model_id = changed["model"], model_id or ""
    meter.facts = Facts()
    _advance(meter, "provider_changed" if "provider" in changed else "model_changed")
    return [LookUp(), Remember(meter.agent_size)] if meter.agent_size else [LookUp()]


def _fill_blanks(meter: Meter, known: Event | Meter) -> list[Effect]:
    """Take from a late event, or from a fork's origin, only what the meter lacks."""
    if not isinstance(known, events.Open | events.Configure | Meter):
        return []
    if not isinstance(known, events.Configure):
        meter.agent = meter.agent or known.agent or ""
        meter.project = meter.project or known.project or ""
    if not isinstance(known, Meter):
        meter.title = meter.title or known.title or ""
        meter.metadata = _merged(known.metadata or {}, meter.metadata)
    if meter.closed:
        return []
    model_id = None if meter.model else known.model_id
    if known.model and not meter.model:
        meter.named_secondhand = (
            known.named_secondhand if isinstance(known, Meter) else known.secondhand
        )
    return _select(meter, meter.provider or known.provider, meter.model or known.model, model_id)


def _merged(older: dict[str, Any], newer: dict[str, Any]) -> dict[str, Any]:
    try:
        return events.checked_metadata(older | newer)
    except ValueError as error:
        raise InvalidEvent(f"metadata: once merged, {error}") from None


def _inherit(meter: Meter, fork: Forked) -> list[Effect]:
    origin, used = fork.origin, fork.used or fork.origin.used
    effects = _fill_blanks(meter, origin)
    if not meter.used and used and not meter.closed:
        meter.used, meter.fill_is_inherited = used, True
    if meter.agent.casefold() in events.AGENTS_WHOSE_FORKS_INHERIT_COST and not meter.costs:
        meter.cost_counters = origin.cost_counters
    return effects


def _change_state(meter: Meter, event: events.State, now: datetime) -> list[Effect]:
    if meter.closed:
        return []
    if event.state == "waiting" != meter.activity:
        meter.waiting_since = min(event.at or now, now)
    meter.activity = event.state
    if event.outcome or event.state == "working":
        meter.outcome = event.outcome
    if event.state == "working" and meter.turn is None:
        if not meter.reports_turns:
            meter.turn_fills = ()
        meter.turn, meter.reports_turns, meter.fill_is_inherited = Turn(), True, False
    if event.state != "idle" or meter.turn is None:
        return []

    turn, meter.turn = meter.turn, None
    ended_normally, effects = event.outcome not in ("cancelled", "failed"), []
    if ended_normally and turn.fell_to_zero:
        effects, meter.used = growth.follow(meter, 0), 0
    growth.end_turn(meter, meter.used)
    if ended_normally and turn.began_after_switch and turn.last_size:
        effects += sizes.end_suspicion(meter, turn.last_size)
    return effects


def _read(meter: Meter, reading: events.UsageUpdate, now: datetime) -> list[Effect]:
    if _is_older(reading, meter.read_at, now):
        return [Superseded()]
    meter.read_at = _newest(reading, meter.read_at, now)
    meter.disconnected = False
    effects = _count_cost(meter, reading.cost) if reading.cost else []
    if meter.closed:
        return effects

    if reading.provider or reading.model:
        effects += _select(meter, meter.provider or reading.provider, meter.model or reading.model)
    if reading.size:
        effects += sizes.judge_size(meter, reading, reading.size)
    meter.read_from = ""
    return effects + _resolve_model(meter, reading.resolved_model) + _set_fill(meter, reading.used)


def _read_request(meter: Meter, request: events.Request, now: datetime) -> list[Effect]:
    meter.disconnected = False
    if not request.context or meter.closed:
        return []
    if _is_older(request, meter.read_at, now):
        return [Superseded()]
    meter.read_at, meter.read_from = _newest(request, meter.read_at, now), request.request
    return _resolve_model(meter, request.model) + _set_fill(meter, request.input + request.output)


def _resolve_model(meter: Meter, resolved: str | None) -> list[Effect]:
    ran_on_selected_model = meter.turn is None or meter.turn.began_after_switch
    if not (resolved and ran_on_selected_model) or resolved == meter.resolved_model:
        return []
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


def _count_cost(meter: Meter, cost: events.Cost) -> list[Effect]:
    previous = meter.cost_counters.get(cost.currency, Decimal(0))
    restarted = cost.amount < previous
    rise = cost.amount if restarted else cost.amount - previous
    meter.currency = cost.currency
    meter.cost_counters = {**meter.cost_counters, cost.currency: cost.amount}
    meter.costs = {**meter.costs, cost.currency: meter.costs.get(cost.currency, 0) + rise}
    if len(meter.costs) > events.MAX_CURRENCIES:
        raise InvalidEvent(f"cost.currency: a session may use {events.MAX_CURRENCIES} at most")
    return [Charged(rise, cost.currency)] if rise else []


def _compact(meter: Meter, event: events.Compaction, now: datetime) -> list[Effect]:
    if _is_older(event, meter.read_at, now):
        return [Superseded(), Compacted(0, event.before, event.after)]
    meter.disconnected = False
    if meter.closed:
        return [Compacted(0, event.before, event.after)]
    effects = growth.report(meter, event)
    if event.after is not None:
        meter.read_at = _newest(event, meter.read_at, now)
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

    before = meter.limit.tokens
    meter.facts = facts
    limit = meter.limit
    if limit.tokens == before:
        return []
    return [Verdict("applied", limit.tokens, limit.origin, replaced=before)]
