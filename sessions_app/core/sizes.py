"""Which of the agent's window sizes to believe. Part of `transition`; these edit its draft.

A `usage_update` rarely names its model, and agents keep sending the old model's size after a
switch. So the sizes in force before a switch are suspect until the agent proves them current.
"""

from dataclasses import replace
from typing import Literal

from sessions_app.core.effects import Effect, Remember, Verdict, WindowShown
from sessions_app.core.ladder import disproves
from sessions_app.core.meter import Meter, Suspicion
from ullage.events import UsageUpdate


def suspect_current_size(meter: Meter, changed: tuple[Literal["provider", "model"], ...]) -> None:
    sizes = meter.suspicion.sizes
    if meter.agent_size and meter.agent_size not in sizes:
        sizes = (*sizes, meter.agent_size)
    meter.suspicion = Suspicion(sizes, changed)
    meter.agent_size = None
    if meter.turn:
        meter.turn = replace(meter.turn, began_after_switch=False)


def judge_size(meter: Meter, reading: UsageUpdate, size: int) -> list[Effect]:
    if reading.provider and reading.provider.casefold() != meter.provider.casefold():
        return _drop(meter, reading, size, "provider_changed")
    if reading.model and reading.model != meter.model:
        return _drop(meter, reading, size, "model_changed")
    if meter.turn and meter.turn.last_size != size:
        meter.turn = replace(meter.turn, last_size=size)

    suspicion = meter.suspicion
    if size not in suspicion.sizes or any(getattr(reading, name) for name in suspicion.changed):
        return _accept(meter, size)
    if not meter.reports_turns and suspicion.dropped.get(size, reading.used) != reading.used:
        return end_suspicion(meter, size)
    return _drop(meter, reading, size, f"{suspicion.changed[0]}_changed")


def end_suspicion(meter: Meter, size: int) -> list[Effect]:
    meter.suspicion = Suspicion()
    return _accept(meter, size)


def _accept(meter: Meter, size: int) -> list[Effect]:
    if meter.agent_size == size:
        return []
    if meter.agent_size:
        meter.stated_point = None  # It was said of another window.
    meter.agent_size = size
    return remember(meter)


def remember(meter: Meter) -> list[Effect]:
    size = meter.agent_size
    if not size or disproves(meter.accepted or 0, size):
        return []
    if meter.profile.telltale_window in (None, size):
        return [Remember(size)]
    return [Remember(size), WindowShown("reported", size)]


def _drop(meter: Meter, reading: UsageUpdate, size: int, reason: str) -> list[Effect]:
    dropped = meter.suspicion.dropped
    if size in dropped:
        return []
    meter.suspicion = replace(meter.suspicion, dropped={**dropped, size: reading.used})
    return [Verdict("dropped", size, "agent", reason)]
