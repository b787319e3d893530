"""Bringing what Claude Code exports into line with what is already known of its sessions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from ullage.sources.claude_code.fields import AGENT
from ullage.sources.otlp.agents import LONG_WINDOW
from ullage.sources.otlp.calls import Call, Compaction
from ullage.wire import LONG_CONTEXT, MAX_TOKENS


class Reading(NamedTuple):
    """What a call left in the context."""

    at: datetime
    fill: int


def may_have_long_window(call: Call) -> bool:
    return call.agent == AGENT and call.context and (call.window or LONG_WINDOW) >= LONG_WINDOW


def spelled_as(call: Call, model: str, *, is_vouched_for: bool) -> Call:
    """Keeps the `[1m]` of the session's `model`, so that leaving it out is no switch.

    A call that gives no window keeps it only if a transcript or a window has vouched for it.
    """
    is_same = may_have_long_window(call) and model == f"{call.model}{LONG_CONTEXT}"
    return replace(call, asked_model=model) if is_same and (call.window or is_vouched_for) else call


def checked(
    compactions: list[Compaction], calls: Iterable[Call], stored: Mapping[str, Reading]
) -> list[Compaction]:
    """A context held no less before it was compacted than its last call left in it."""
    if not compactions:
        return []
    readings = defaultdict(list, {session: [one] for session, one in stored.items()})
    for call in calls:
        if call.context and call.at:
            fill = min(sum(call.counts[:2]), MAX_TOKENS)
            readings[call.session].append(Reading(datetime.fromisoformat(call.at), fill))
    return [
        _checked(one, readings[one.session]) if one.may_understate else one for one in compactions
    ]


def _checked(compaction: Compaction, readings: list[Reading]) -> Compaction:
    at = compaction.at and datetime.fromisoformat(compaction.at)
    if earlier := [one for one in readings if not at or one.at <= at]:
        return replace(compaction, before=max(compaction.before or 0, max(earlier).fill))
    # Only the figure of a manual compaction is known to fall short.
    return compaction if compaction.automatic else replace(compaction, before=None)
