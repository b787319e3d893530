"""Opening, naming, turns and closing. Part of `transition`; these edit its draft."""

from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

from sessions_app.core import evidence, growth, overflows, sender_evidence, sizes
from sessions_app.core.effects import Effect, LookUp, Superseded
from sessions_app.core.ladder import Facts
from sessions_app.core.meter import EpochReason, Meter, Moved, Turn
from sessions_app.core.ordering import is_older, newest
from sessions_app.core.server_events import Forked
from ullage import events
from ullage.events import Event, InvalidEvent

_REASONS = {
    "waiting": ("permission", "question", "dialog"),
    "working": ("compacting", "background"),
    "idle": (),
}


def apply_lifecycle(
    meter: Meter, event: events.Open | events.Configure | events.State | events.Close, now: datetime
) -> list[Effect]:
    # A spool delivered late must not close or switch a session that has since moved on.
    if event.at:
        if is_older(event, meter.steered_at, now):
            return [Superseded(), *fill_blanks(meter, event)]
        if isinstance(event, events.State):
            if is_older(event, meter.stated_at, now):
                return [Superseded()]
            meter.stated_at = newest(event, meter.stated_at, now)
        elif not event.secondhand:
            meter.steered_at = newest(event, meter.steered_at, now)
    if isinstance(event, events.State) and _would_hide_wait(meter, event):
        return []
    if meter.disconnected and isinstance(event, events.Open):
        _cut_turn(meter, meter.stated_at or now)  # It ended with the sender that vanished.
    meter.disconnected = False
    match event:
        case events.State() if meter.closed and event.secondhand and event.state == "working":
            reopen(meter, event)  # Records that go on after a close were resumed elsewhere.
            return [LookUp(), *_change_state(meter, event, now)]
        case events.State():
            return _change_state(meter, event, now)
        case events.Close():
            close(meter, min(event.at or now, now))
            return []
        case _:
            return _configure(meter, event, now)


def _advance(meter: Meter, reason: EpochReason) -> None:
    meter.epoch += 1
    meter.epoch_reason = reason


def close(meter: Meter, at: datetime) -> None:
    if not meter.closed:
        _advance(meter, "closed")
        _cut_turn(meter, at)
        meter.moved = Moved(at, "closed")
        meter.closed, meter.facts = True, replace(meter.facts, pending=False)


def _cut_turn(meter: Meter, at: datetime) -> None:
    if meter.turn:
        meter.turn_ended_at, meter.outcome = max(at, meter.turn_began_at or at), "cancelled"
    meter.activity, meter.turn, meter.reason, meter.tool = "idle", None, None, ""
    meter.wait_lasts = False


def reopen(meter: Meter, event: Event) -> None:
    meter.closed = False
    meter.named_secondhand |= event.secondhand
    _advance(meter, "closed")


def _configure(meter: Meter, event: events.Open | events.Configure, now: datetime) -> list[Effect]:
    epoch, agent = meter.epoch, meter.agent
    if event.title is not None:
        meter.title = event.title
    if event.branch is not None:
        meter.branch = event.branch
    if event.metadata:
        meter.metadata = _merged(meter.metadata, event.metadata)
    if isinstance(event, events.Open):
        if event.agent and not (event.secondhand and meter.agent):
            meter.agent = event.agent
        meter.project = event.project or meter.project
        if meter.closed:
            reopen(meter, event)
    if meter.closed:
        return []

    clears_override = isinstance(event, events.Configure) and "limit" in event.model_fields_set
    if (event.limit or clears_override) and event.limit != meter.override:
        meter.override = event.limit
        _advance(meter, "override_changed")
    effects = _name(meter, event, now)
    if event.compacts_at and _is_of_present_model(meter, event):
        meter.stated_point = event.compacts_at
    if LookUp() not in effects and (meter.epoch != epoch or meter.agent != agent):
        effects.append(LookUp())
    return effects


def _is_of_present_model(meter: Meter, event: events.Open | events.Configure) -> bool:
    return not event.model or event.model in (meter.model, meter.model_id, meter.resolved_model)


def _name(meter: Meter, event: events.Open | events.Configure, now: datetime) -> list[Effect]:
    if event.secondhand and meter.model:
        if not meter.named_secondhand or is_older(event, meter.read_at, now):
            return _complete(meter, event) if meter.named_secondhand else []
    elif event.model and meter.named_secondhand and event.model != meter.model:
        meter.model = ""  # The agent's own name for the same model is no switch.
    if event.model:
        meter.named_secondhand = event.secondhand
    effects = select(meter, event.provider, event.model, event.model_id, min(event.at or now, now))
    return effects + (sizes.end_suspicion(meter, event.agent_size) if event.agent_size else [])


def _complete(meter: Meter, event: events.Open | events.Configure) -> list[Effect]:
    """Older records of the present model may know its provider and window, where a log did not."""
    if meter.carried or not (event.model and _is_of_present_model(meter, event)):
        return []
    effects = select(meter, meter.provider or event.provider, None)
    if event.agent_size and not meter.agent_size:
        effects += sizes.end_suspicion(meter, event.agent_size)
    return effects


def select(
    meter: Meter,
    provider: str | None,
    model: str | None,
    model_id: str | None = None,
    at: datetime | None = None,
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
        evidence.note_switch(meter, at)
        meter.resolved_model, meter.fill_at_switch = "", meter.used
    meter.provider = changed.get("provider", meter.provider)
    if "model" in changed:
        meter.model, meter.model_id = changed["model"], model_id or ""
    meter.facts = Facts()
    reason: EpochReason = "provider_changed" if "provider" in changed else "model_changed"
    _advance(meter, reason)
    if replaced:
        meter.sender_limit = meter.overflow = meter.last_prompt = None
        meter.moved = Moved(at, reason) if at else meter.moved
    sender_evidence.keep_if_still_meant(meter)
    return [LookUp(), *sizes.remember(meter)]


def fill_blanks(meter: Meter, known: Event | Meter) -> list[Effect]:
    """Take from a late event, or from a fork's origin, only what the meter lacks."""
    if not isinstance(known, events.Open | events.Configure | Meter):
        return []
    agent = meter.agent
    if not isinstance(known, events.Configure):
        meter.agent = meter.agent or known.agent or ""
        meter.project = meter.project or known.project or ""
    if not isinstance(known, Meter):
        meter.title = meter.title or known.title or ""
        meter.branch = meter.branch or known.branch or ""
        meter.metadata = _merged(known.metadata or {}, meter.metadata)
    if meter.closed:
        return []
    model_id = None if meter.model else known.model_id
    if known.model and not meter.model:
        meter.named_secondhand = (
            known.named_secondhand if isinstance(known, Meter) else known.secondhand
        )
    effects = select(meter, meter.provider or known.provider, meter.model or known.model, model_id)
    if not (isinstance(known, Meter) or meter.carried) and _is_of_present_model(meter, known):
        meter.stated_point = meter.stated_point or known.compacts_at
    return effects or ([LookUp()] if meter.agent != agent else [])


def _merged(older: dict[str, Any], newer: dict[str, Any]) -> dict[str, Any]:
    try:
        return events.checked_metadata(older | newer)
    except ValueError as error:
        raise InvalidEvent(f"metadata: once merged, {error}") from None


def inherit(meter: Meter, fork: Forked) -> list[Effect]:
    origin, used = fork.origin, fork.used or fork.origin.used
    effects = fill_blanks(meter, origin)
    if not meter.used and used and not meter.closed:
        meter.used, meter.fill_is_inherited = used, True
        evidence.note_fork(meter)
    if meter.agent.casefold() in events.AGENTS_WHOSE_FORKS_INHERIT_COST and not meter.costs:
        meter.cost_counters = origin.cost_counters
    return effects


def _change_state(meter: Meter, event: events.State, now: datetime) -> list[Effect]:
    if meter.closed:
        return []
    at = min(event.at or now, now)
    if event.state == "waiting" != meter.activity:
        meter.waiting_since = at
    meter.activity, meter.wait_lasts = event.state, event.lasting and event.state == "waiting"
    meter.reason = event.reason if event.reason in _REASONS[event.state] else None
    meter.tool = (event.tool or "") if event.state == "waiting" else ""
    meter.waits_secondhand = event.secondhand and event.state == "waiting"
    if event.outcome or event.state == "working":
        meter.outcome = event.outcome
    if event.state == "working" and meter.turn is None:
        begin_turn(meter)
        meter.turn_began_at, meter.turn_ended_at = at, None
    if event.state != "idle" or meter.turn is None:
        return []
    meter.turn_ended_at = at
    return end_turn(meter, event.outcome)


def _would_hide_wait(meter: Meter, event: events.State) -> bool:
    """Records show no prompt, so their `working` is of the turn in which it was asked."""
    heard_waiting = meter.state == "waiting" and not meter.waits_secondhand
    return heard_waiting and bool(meter.turn) and event.secondhand and event.state == "working"


def begin_turn(meter: Meter) -> None:
    if not meter.reports_turns:
        meter.turn_fills = meter.fills_before_fall = ()
    meter.turn, meter.reports_turns, meter.fill_is_inherited = Turn(), True, False
    evidence.note_turn(meter)


def end_turn(meter: Meter, outcome: events.Outcome | None) -> list[Effect]:
    turn, meter.turn = meter.turn or Turn(), None
    ended_normally, effects = outcome not in ("cancelled", "failed"), []
    if ended_normally and turn.fell_to_zero:
        effects, meter.used = growth.follow(meter, 0), 0
    growth.end_turn(meter, meter.used)
    if ended_normally:
        overflows.note_completed_turn(meter)
        effects += sender_evidence.note_accepted(meter, meter.used, meter.read_at)
    if ended_normally and turn.began_after_switch and turn.last_size:
        effects += sizes.end_suspicion(meter, turn.last_size)
    return effects
