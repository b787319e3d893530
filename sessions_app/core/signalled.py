"""Sessions that get `signal` events. Part of `transition`; these edit its draft.

Their state comes from all their signs together, and no longer from the last `state` event.
"""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from sessions_app.core import growth, lifecycle, running_cost, sizes
from sessions_app.core.effects import Effect, LookUp, Superseded
from sessions_app.core.meter import Meter
from sessions_app.core.server_events import SenderVanished, ServerEvent
from sessions_app.core.signs import SILENCE, Signs
from sessions_app.core.standing import STRAGGLING, Kind, Sign, Standing
from ullage import events
from ullage.events import Event
from ullage.wire import LONG_CONTEXT

SAME_END = timedelta(seconds=30)
"""How far apart two sources may date the end of one turn."""

Apply = Callable[[Meter, Event | ServerEvent, datetime], list[Effect]]

_HEARD: dict[str, Kind] = {"working": "working", "waiting": "ask", "idle": "stop"}
_RECORDED: dict[str, Kind] = {"working": "began", "waiting": "ask", "idle": "ended"}


def take_signal(meter: Meter, event: events.Signal, now: datetime) -> list[Effect]:
    at, last_began = min(event.at or now, now), meter.turn_began_at
    signs = replace(meter.signs or _signs_so_far(meter, now), heard_at=now)
    if event.signal != "alive":
        listed = None if event.subagents is None else tuple(event.subagents)
        names = (event.tool or "", event.call or "", event.subagent or "")
        signs = signs.adding(Sign(at, event.signal, event.reason, event.outcome, *names, listed))
    standing, meter.disconnected = signs.standing(), False
    effects = _reopen(meter, standing, event)
    was_closed, meter.closed = meter.closed, False  # It may be named by a signal from before that.
    signs = _name(meter, signs, event, at, effects)
    meter.closed = was_closed
    if event.signal == "prompt" and standing.prompted:
        signs = _begin_counting(meter, signs, last_began)
    elif signs.counts_turn and not standing.in_turn:
        signs = _end_counting(meter, signs, standing, effects)
    _show(meter, signs, standing, meter.turn_ended_at)
    return effects


def take_other(
    meter: Meter, signs: Signs, event: Event | ServerEvent, now: datetime, apply: Apply
) -> list[Effect]:
    if isinstance(event, ServerEvent):
        effects = apply(meter, event, now)
        if isinstance(event, SenderVanished) and signs.recent:
            meter.signs = signs.adding(Sign(signs.recent[-1].at, "unwatched"))
        elif meter.closed and meter.facts.pending:
            meter.facts = replace(meter.facts, pending=False)
        return effects

    at, ended_at, state = min(event.at or now, now), meter.turn_ended_at, meter.state
    for sign in _signs_in(event, meter, signs, at, now):
        signs = signs.adding(sign)
    if isinstance(event, events.State):
        signs = replace(signs, counts_turn=False, fill_noted=None)
    standing = signs.standing()
    effects = _reopen(meter, standing, event)
    if isinstance(event, events.Open | events.Configure) and _respells(meter, signs, event):
        meter.model = ""  # So it is no switch.
    if meter.closed and event.at and standing.closed_at and at <= standing.closed_at:
        meter.closed = False  # An exit is told at once, and so often before the last reply is.
        effects += apply(meter, event, now)
        meter.closed = True
    elif meter.closed and isinstance(event, events.Open):
        effects += lifecycle.fill_blanks(meter, event)
        if event.opening_cost:
            running_cost.start_at(meter, event.opening_cost)
    else:
        if isinstance(event, events.Open) and standing.in_turn:
            meter.disconnected = False  # Or it would end the turn.
        effects += apply(meter, event, now)
    _show(meter, signs, standing, ended_at)
    is_news = meter.state != state
    return [effect for effect in effects if not (is_news and isinstance(effect, Superseded))]


def has_gone_silent(meter: Meter, updated_at: datetime, now: datetime) -> bool:
    """Hooks hold no connection whose end would show that their agent is dead or asleep."""
    patience = SILENCE.get(meter.state)
    if not (meter.signs and patience) or meter.wait_lasts:
        return False
    return now - max(meter.signs.heard_at, updated_at) > patience


def _signs_so_far(meter: Meter, now: datetime) -> Signs:
    """What `state` and `close` events had made of it before the first signal."""
    signs, last = Signs(now), meter.stated_at or meter.turn_began_at
    if began := meter.turn_began_at or (last if meter.activity != "idle" else None):
        signs = signs.adding(Sign(began, "began"))
    if meter.activity == "waiting":
        signs = signs.adding(Sign(meter.waiting_since or now, "ask", meter.reason, tool=meter.tool))
    elif meter.activity == "idle" and (ended := meter.turn_ended_at or last):
        signs = signs.adding(Sign(ended, "ended", outcome=meter.outcome))
    if meter.closed:
        known = filter(None, (meter.steered_at, meter.turn_ended_at, last))
        signs = signs.adding(Sign(max(known, default=now - SAME_END), "exit"))
    return signs


def _signs_in(event: Event, meter: Meter, signs: Signs, at: datetime, now: datetime) -> list[Sign]:
    match event:
        case events.State():
            kind = (_RECORDED if event.secondhand else _HEARD)[event.state]
            return [Sign(at, kind, event.reason, event.outcome, event.tool or "")]
        case events.Compaction():
            return [Sign(at, "compacted")]
        case events.Close():
            return [Sign(at, "exit")]
        case events.Open() if event.routine or event.secondhand:
            if not signs.closed_at:
                return []
            since = at - signs.closed_at if event.at else now - signs.heard_at
            return [Sign(at, "found")] if since > STRAGGLING else []
        case events.Open() if meter.disconnected:
            return [Sign(at, "stop", outcome="cancelled")]  # It ended with the sender.
        case events.Open() if meter.closed:
            return [Sign(at, "found")]
        case _:
            return []


def _reopen(meter: Meter, standing: Standing, event: Event) -> list[Effect]:
    if not meter.closed or standing.closed_at:
        return []
    meter.turn = None
    lifecycle.reopen(meter, event)
    return [LookUp()]


def _show(meter: Meter, signs: Signs, standing: Standing, ended_before: datetime | None) -> None:
    meter.signs = replace(signs, closed_at=standing.closed_at)
    if standing.closed_at:
        lifecycle.close(meter, standing.closed_at)
    wait = standing.waits[0] if standing.waits else None
    if wait and not (meter.activity == "waiting" and _is_same_wait(meter, wait)):
        meter.waiting_since = wait.at
    meter.activity = "waiting" if wait else "working" if standing.in_turn else "idle"
    meter.reason, meter.tool = standing.reason, wait.tool if wait else ""
    meter.outcome = None if standing.in_turn else standing.outcome
    meter.disconnected &= standing.in_turn
    began, ended = standing.began_at, standing.ended_at
    # The first to tell of an end dates it, so that it is not news again when the next one does.
    if began and ended and ended_before and began <= ended_before:
        ended = ended_before if abs(ended - ended_before) < SAME_END else ended
    meter.turn_began_at, meter.turn_ended_at = began, ended


def _is_same_wait(meter: Meter, wait: Sign) -> bool:
    return bool(meter.waiting_since and abs(meter.waiting_since - wait.at) < timedelta(seconds=1))


def _name(
    meter: Meter, signs: Signs, event: events.Signal, at: datetime, effects: list[Effect]
) -> Signs:
    if event.agent and not meter.agent:
        meter.agent = event.agent
        effects.append(LookUp())
    meter.project = meter.project or event.project or ""
    meter.title = event.title or meter.title
    if not event.model or (signs.named_at and at < signs.named_at):
        return signs
    # Other sources spell models better, so a hook names only the first and a change.
    has_changed = meter.named_secondhand and signs.model not in ("", event.model)
    if not meter.model or (has_changed and not _is_present(meter, event.model)):
        meter.named_secondhand = True
        effects += lifecycle.select(meter, meter.provider or event.provider, event.model, at=at)
    if event.agent_size and _is_present(meter, event.model):
        effects += sizes.end_suspicion(meter, event.agent_size)
    return replace(signs, model=event.model, named_at=at)


def _is_present(meter: Meter, model: str) -> bool:
    return any(_are_alike(model, name) for name in (meter.model, meter.resolved_model) if name)


def _are_alike(one: str, other: str) -> bool:
    """But for the mark of a long context, and the date that a reply adds."""
    short, long = sorted((name.removesuffix(LONG_CONTEXT) for name in (one, other)), key=len)
    stem, _, date = long.rpartition("-")
    return long == short or (stem == short and len(date) == 8 and date.isdigit())


def _respells(meter: Meter, signs: Signs, event: events.Open | events.Configure) -> bool:
    """Whether the first records have another name for the model that only a hook has named."""
    only_by_hook = meter.named_secondhand and meter.model == signs.model and not meter.read_at
    is_other = bool(event.model) and event.model != meter.model and not meter.closed
    return only_by_hook and is_other and _are_alike(meter.model, event.model or "")


def _begin_counting(meter: Meter, signs: Signs, last_began: datetime | None) -> Signs:
    """Turns left come from `state` events while those arrive, since they follow the readings."""
    if signs.counts_turn or (
        meter.stated_at and not (last_began and meter.stated_at < last_began - SAME_END)
    ):
        return signs
    if meter.reports_turns and meter.turn is None and signs.fill_noted is not None:
        # The last turn's final reading may have come after its end.
        if meter.turn_fills[-1:] == (signs.fill_noted,):
            meter.turn_fills = meter.turn_fills[:-1]
        growth.end_turn(meter, meter.used)
    lifecycle.begin_turn(meter)
    return replace(signs, counts_turn=True, fill_noted=None)


def _end_counting(meter: Meter, signs: Signs, standing: Standing, effects: list[Effect]) -> Signs:
    fills = meter.turn_fills
    effects += lifecycle.end_turn(meter, standing.outcome)
    noted = meter.turn_fills[-1] if meter.turn_fills != fills else 0
    return replace(signs, counts_turn=False, fill_noted=noted)
