"""What a session shows of its window by what it does. Part of `transition`; these edit its draft.

A prompt that the model took shows that the window is at least that large. After a switch or a
fork, though, the fill is at first one that some other model took.
"""

from dataclasses import replace
from datetime import datetime

from sessions_app.core.compaction_point import is_past
from sessions_app.core.effects import CompactedItself, Effect, Forget, Remember, WindowShown
from sessions_app.core.ladder import disproves
from sessions_app.core.meter import Carried, Meter
from ullage.events import Request, UsageUpdate
from ullage.wire import LONG_CONTEXT


def note_switch(meter: Meter, at: datetime | None) -> None:
    """Called before the meter's names change."""
    names = (meter.model, meter.model_id, meter.resolved_model)
    meter.carried = Carried(meter.used, at, tuple(filter(None, names)), meter.reports_turns)
    meter.accepted, meter.shown_window, meter.stated_point = 0, None, None


def note_fork(meter: Meter) -> None:
    meter.carried, meter.accepted = Carried(meter.used), 0


def note_turn(meter: Meter) -> None:
    if meter.carried and meter.carried.awaits_turn:
        meter.carried = replace(meter.carried, awaits_turn=False)


def note_resolved(meter: Meter, model: str) -> None:
    """Another model may answer with no switch announced."""
    if meter.resolved_model.removesuffix(LONG_CONTEXT) not in (
        "",
        model.removesuffix(LONG_CONTEXT),
    ):
        meter.accepted, meter.shown_window = 0, None


def note_reading(meter: Meter, reading: UsageUpdate) -> list[Effect]:
    """Called once its size has been judged."""
    is_of_another = (
        (reading.size and reading.size != meter.agent_size)
        or (reading.model and reading.model != meter.model)
        or _names_another_provider(meter, reading)
    )
    if carried := meter.carried:
        is_of_another = is_of_another or carried.awaits_turn or reading.used == carried.fill
    return _pass_over(meter, reading.used) if is_of_another else _accept(meter, reading.used)


def note_request(meter: Meter, request: Request, fill: int) -> list[Effect]:
    if carried := meter.carried:
        was_left = request.model in carried.models
        is_current = request.model in (meter.model.removesuffix(LONG_CONTEXT), meter.served_name)
        # A transcript tells of a switch only with the first reply, when its turn has begun.
        too_early = carried.awaits_turn and (was_left or not is_current)
        if too_early or (was_left and not is_current) or _names_another_provider(meter, request):
            return _pass_over(meter, fill)
    return _accept(meter, min(request.input, fill))


def note_automatic_compaction(meter: Meter, before: int | None, at: datetime) -> list[Effect]:
    switched_at = meter.carried and meter.carried.at
    # Just after a switch, an agent compacts whatever the old model's context had come to.
    if not before or (switched_at and (at < switched_at or not meter.accepted)):
        return []
    # A closed meter is frozen, but later sessions can still learn from it.
    draft = meter.copy() if meter.closed else meter
    profile, largest = meter.profile, min(meter.accepted or 0, before)
    shown = profile.window_shown_by(before) or profile.window_shown_by(largest)
    draft.shown_window = shown or meter.shown_window
    if shown and not (meter.agent_size or (meter.read_at and at < meter.read_at)):
        draft.accepted = largest  # It may have been resumed with a smaller window than it had.
    effects: list[Effect] = []
    # An agent that reports another window was set to compact early, which shows nothing.
    if shown and meter.agent_size in (None, shown):
        window: int | None = shown
        effects.append(WindowShown("compacted", shown))
    else:
        window = meter.agent_size if before <= (meter.agent_size or 0) else draft.limit.window
    if window and not _leapt_past(profile.habit(window), largest, before):
        effects.append(CompactedItself(window, before))
    return effects


def take_back(meter: Meter, prompt: int, largest: int) -> list[Effect]:
    """No such prompt was sent. `largest` is the largest that the present model did take."""
    if meter.accepted != prompt or largest >= prompt:
        return []
    meter.accepted = largest
    size = meter.agent_size or meter.facts.remembered
    was_forgotten = size and disproves(prompt, size) and not disproves(largest, size)
    return [Remember(size)] if size and was_forgotten else []


def _leapt_past(habit: int | None, largest_prompt: int, before: int) -> bool:
    """One large tool result can do that. Learning from it would make every later warning late."""
    if not (habit and largest_prompt):
        return False
    return is_past(before, habit) and not is_past(largest_prompt, habit)


def _names_another_provider(meter: Meter, event: Request | UsageUpdate) -> bool:
    named, own = event.provider, meter.provider
    return bool(named and own and named.casefold() != own.casefold())


def _pass_over(meter: Meter, fill: int) -> list[Effect]:
    """So that the same fill, said again later, proves nothing either."""
    meter.accepted = meter.largest_prompt
    if meter.carried:
        meter.carried = replace(meter.carried, fill=fill)
    return []


def _accept(meter: Meter, prompt: int) -> list[Effect]:
    before = meter.accepted or 0
    if prompt <= before:
        return []
    meter.accepted = prompt
    effects: list[Effect] = []
    for size in (meter.agent_size, meter.facts.remembered):
        if size and size < prompt and disproves(prompt, size) and not disproves(before, size):
            effects.append(Forget(size))
    if before <= (meter.profile.telltale_window or prompt) < prompt:
        effects.append(WindowShown("accepted", prompt))
    return effects
