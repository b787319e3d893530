"""Following the fill over turns and compactions. Part of `transition`; these edit its draft."""

from dataclasses import replace

from sessions_app.core.effects import Effect, NotCompacted
from sessions_app.core.forecast import TURNS_KEPT
from sessions_app.core.meter import Compacted, Meter
from sessions_app.core.server_events import FillCorrected
from ullage.events import Compaction

TREND_POINTS = 30
RECENT_READINGS = 8
SHARP_FALL_PERCENT = 30
SHARP_FALL_TOKENS = 500
"""Less is what an agent sheds anyway, as when it drops a turn's thinking."""


def is_sharp_fall(before: int, after: int) -> bool:
    return before - after >= max(before * SHARP_FALL_PERCENT / 100, SHARP_FALL_TOKENS)


def alternates(trend: tuple[int, ...]) -> bool:
    """Small side calls come between the conversation's own, so a fall means nothing."""
    recent = trend[-RECENT_READINGS:]
    dips = zip(recent, recent[1:], recent[2:], strict=False)
    return sum(is_sharp_fall(was, low) and back >= was for was, low, back in dips) >= 2


def follow(meter: Meter, used: int) -> list[Effect]:
    """Called before a reading replaces `used`."""
    before, last = meter.used, meter.compacted
    effects: list[Effect] = []
    if used == before:
        return []
    if last and last.awaits_reading:
        after = used if before is None or used < before else None
        effects = _keep(
            meter, replace(last, after=after, awaits_reading=False, is_news=bool(after))
        )
    elif before and used < before:
        # A fill that was inherited or restored is no earlier reading of this context.
        has_fallen = meter.trend and is_sharp_fall(before, used) and not alternates(meter.trend)
        if has_fallen and not meter.is_being_cut:
            effects = _begin(meter, before, used, inferred=True)
    elif last and last.is_news:
        meter.compacted = replace(last, is_news=False)
    meter.trend = (*meter.trend[1 - TREND_POINTS :], used)
    if not meter.reports_turns:
        end_turn(meter, used)
    return effects


def end_turn(meter: Meter, used: int | None) -> None:
    # Until a compaction's result is read, the fill is still the one from before it.
    stale = meter.compacted and meter.compacted.awaits_reading
    if used and not stale and meter.turn_fills[-1:] != (used,):
        meter.turn_fills = (*meter.turn_fills[1 - TURNS_KEPT :], used)


def report(meter: Meter, event: Compaction) -> list[Effect]:
    """Called before the event's `after` replaces `used`."""
    last, used, after = meter.compacted, meter.used, event.after
    if after is not None and after != used:
        meter.trend = (*meter.trend[1 - TREND_POINTS :], after)
    falls_again = used is not None and after is not None and is_sharp_fall(used, after)
    if last and last.inferred and event.automatic and event.before and used:
        # It began from the fill that the inferred one left, so it is another.
        falls_again |= used <= event.before and not is_sharp_fall(event.before, used)
    if last and last.is_news and (last.awaits_reading or not falls_again):
        # The fall was read first, or a second sender tells of the same compaction.
        known = last.after if after is None else after
        same = Compacted(
            last.number,
            event.before or last.before,
            known,
            awaits_reading=last.awaits_reading and known is None,
            automatic=last.automatic if event.automatic is None else event.automatic,
        )
        return _keep(meter, same)
    return _begin(meter, event.before or used, after, inferred=False, automatic=event.automatic)


def withdraw(meter: Meter) -> list[Effect]:
    """The newest compaction, if it was only inferred."""
    if not ((last := meter.compacted) and last.inferred):
        return []
    meter.turn_fills = (*meter.fills_before_fall, *meter.turn_fills)[-TURNS_KEPT:]
    earlier = Compacted(last.number - 1, None, None, is_news=False) if last.number > 1 else None
    meter.compacted, meter.fills_before_fall = earlier, ()
    return [NotCompacted(last.number)]


def correct(meter: Meter, event: FillCorrected) -> None:
    """Put the true fill wherever the sum was kept."""
    summed, fill = event.summed, event.fill
    if last := meter.compacted:
        if last.number in event.withdrawn:
            meter.turn_fills = (*meter.fills_before_fall, *meter.turn_fills)[-TURNS_KEPT:]
            meter.compacted, meter.fills_before_fall = event.previous, ()
        else:
            meter.compacted = replace(
                last,
                number=last.number - len(event.withdrawn),
                before=fill if last.before == summed else last.before,
                after=fill if last.after == summed else last.after,
            )
    meter.trend, meter.turn_fills, meter.fills_before_fall = (
        tuple(fill if one == summed else one for one in fills)
        for fills in (meter.trend, meter.turn_fills, meter.fills_before_fall)
    )
    if meter.used == summed:
        meter.used = fill
    if meter.fill_at_switch == summed:
        meter.fill_at_switch = fill


def _begin(
    meter: Meter,
    before: int | None,
    after: int | None,
    *,
    inferred: bool,
    automatic: bool | None = None,
) -> list[Effect]:
    meter.fills_before_fall = meter.turn_fills if inferred else ()
    meter.turn_fills, meter.fill_at_switch = (), None
    number = meter.compactions + 1
    begun = Compacted(number, before, after, inferred, after is None, automatic=automatic)
    return _keep(meter, begun)


def _keep(meter: Meter, compacted: Compacted) -> list[Effect]:
    meter.compacted = compacted
    return [compacted]
