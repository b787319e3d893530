"""Prompts that did not fit: refused, or cut in silence. Part of `transition`; these edit its draft.

A server that cuts reports only what it kept, so without a proxy a cut is told from how the fill
moves: it sits at the limit, falls from near it, or grows far less than what was added.
"""

from dataclasses import replace
from datetime import datetime, timedelta

from sessions_app.core import growth
from sessions_app.core.effects import Effect
from sessions_app.core.ladder import disproves
from sessions_app.core.meter import Meter, Overflowed
from ullage import events

SAME_CALL = timedelta(seconds=30)
"""How far apart two sources may date one call."""
NEAR = 0.7
"""Of the limit. A server drops whole messages, so a fall can begin well below it."""
LONGEST_REPLY = 512
"""A reading includes the reply, so a prompt that was cut to the limit reads a little more."""
# Tokens in a character of text.
FEWEST, USUAL, MOST = 1 / 8, 1 / 4, 1.5
TEMPLATE_TOKENS = 50

_ADDED = ("user", "tool_results", "baseline")


def report(meter: Meter, event: events.Overflow, at: datetime, *, is_current: bool) -> list[Effect]:
    told = Overflowed(at, at, event.truncated, event.limit, event.prompt, event.read)
    told = replace(told, lower_bound=event.lower_bound)
    last = meter.overflow
    if not is_current or (last and at < last.at - SAME_CALL):
        return [told]
    # A proxy's own word on a later call is exact. Other sources may only have dated this one later.
    slack = timedelta() if meter.last_prompt == 0 or not event.truncated else SAME_CALL
    if meter.read_at and at < meter.read_at - slack and not last:
        return [told]  # A prompt has fitted since.
    fall = meter.compacted
    is_its_fall = event.truncated and meter.read_at and abs(meter.read_at - at) < SAME_CALL
    withdrawn = growth.withdraw(meter) if is_its_fall and fall and fall.after == meter.used else []
    return [*withdrawn, _keep(meter, replace(told, fill=None if event.truncated else meter.used))]


def judge(
    meter: Meter, event: events.Request | events.UsageUpdate, used: int, at: datetime
) -> list[Effect]:
    """Called before a reading replaces `used`."""
    is_request, last = isinstance(event, events.Request), meter.overflow
    prompt = min(event.input, used) if isinstance(event, events.Request) else None
    verdict = event.truncated if isinstance(event, events.Request) else None
    if is_request or used != meter.used:
        meter.last_prompt = prompt if verdict is None else 0
    if last and at >= last.at:
        # After a refusal, some agents read their own estimate, or the whole window.
        has_fitted = is_request or 0 < used < (last.fill or 0)
        if verdict is False or (not last.truncated and has_fitted):
            meter.overflow = None
    served = meter.facts.served
    if not (served and meter.facts.cuts_silently and used) or verdict is not None:
        return []
    if used == meter.used and (meter.overflow or not is_request):
        return []
    if _is_at_the_limit(meter, used, served) or _has_lost_history(meter, event, used, served):
        return _infer(meter, used, at)
    return []


def reconsider(meter: Meter) -> list[Effect]:
    """A model's window is known only once it has loaded, which is after its first reply."""
    served, last, used = meter.facts.served, meter.overflow, meter.used
    if last and served and last.limit and disproves(served, last.limit):
        meter.overflow = None
    if last or not (served and meter.facts.cuts_silently and used and meter.read_at):
        return []
    if meter.closed or meter.last_prompt == 0 or meter.fill_is_inherited:
        return []
    fall = meter.compacted
    if (
        fall
        and fall.inferred
        and fall.after == used
        and _fell_from_near(meter, fall.before, served)
    ):
        return [*growth.withdraw(meter), *_infer(meter, used, meter.read_at)]
    return _infer(meter, used, meter.read_at) if _is_at_the_limit(meter, used, served) else []


def note_compaction(meter: Meter, at: datetime) -> list[Effect]:
    """An announced one makes room, and may explain a fall that was taken for a cut."""
    last = meter.overflow
    if not last or at < last.at:
        return []
    meter.overflow = None
    is_that_fall = last.inferred and last.since == last.at and last.fill == meter.used
    has_fallen = len(meter.trend) > 1 and growth.is_sharp_fall(*meter.trend[-2:])
    is_mistaken = is_that_fall and has_fallen and at - last.at < SAME_CALL
    return [replace(last, withdrawn=True)] if is_mistaken else []


def note_completed_turn(meter: Meter) -> None:
    """goose ends a refused turn normally too, but with the fill that it had."""
    if (last := meter.overflow) and not last.truncated and meter.used != last.fill:
        meter.overflow = None


def _is_at_the_limit(meter: Meter, used: int, served: int) -> bool:
    if meter.facts.served_last_seen or used == meter.fill_at_switch:
        return False
    if meter.last_prompt:
        return meter.last_prompt == served
    return served <= used <= served + LONGEST_REPLY


def _fell_from_near(meter: Meter, before: int | None, served: int) -> bool:
    is_near = bool(before and NEAR * served <= before <= served + LONGEST_REPLY)
    return is_near and not _agent_knows(meter, served)


def _agent_knows(meter: Meter, served: int) -> bool:
    """Then it is the agent that shortens the conversation."""
    assumed = meter.agent_size or meter.stated_point or meter.facts.remembered
    return bool(assumed and not disproves(assumed, served))


def _has_lost_history(
    meter: Meter, event: events.Request | events.UsageUpdate, used: int, served: int
) -> bool:
    before, awaited = meter.used, meter.compacted and meter.compacted.awaits_reading
    if not (before and meter.trend) or awaited or event.afresh or event.follows or event.cleared:
        return False
    if before == meter.fill_at_switch or before > served + LONGEST_REPLY:
        return False  # That was another window.
    is_sharp = growth.is_sharp_fall(before, used) and not growth.alternates(meter.trend)
    if is_sharp and meter.is_being_cut:
        return True
    sizes = [(item.category, item.size) for item in event.items or ()]
    if not sizes or any(size is None for _, size in sizes):
        return is_sharp and _fell_from_near(meter, before, served)
    if _agent_knows(meter, served):
        return False
    added = sum(size or 0 for category, size in sizes if category in _ADDED)
    if is_sharp:
        return before + added * MOST + TEMPLATE_TOKENS >= served
    # A model's thinking leaves the context by itself.
    kept = before - sum(size or 0 for category, size in sizes if category == "reasoning") * MOST
    return kept + added * USUAL > served and (meter.last_prompt or used) - kept < added * FEWEST


def _infer(meter: Meter, used: int, at: datetime) -> list[Effect]:
    last = meter.overflow
    if last and last.truncated and last.fill is None and abs(at - last.at) < SAME_CALL:
        meter.overflow = replace(last, fill=used)  # A proxy has told of this very call.
        return []
    read = meter.last_prompt or None
    return [_keep(meter, Overflowed(at, at, True, meter.facts.served, None, read, True, used))]


def _keep(meter: Meter, overflow: Overflowed) -> Overflowed:
    last = meter.overflow
    if last and last.truncated == overflow.truncated:
        overflow = replace(overflow, since=min(last.since, overflow.since))
    meter.overflow = overflow
    return overflow
