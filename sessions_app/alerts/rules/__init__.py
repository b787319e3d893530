"""One module for each kind of alert."""

from collections.abc import Callable, Iterator
from datetime import datetime

from sessions_app.alerts.rules import (
    budget,
    cache,
    dispute,
    fill,
    long_turn,
    overflow,
    period_budget,
    provider,
    quota,
    summary,
    waiting,
)
from sessions_app.alerts.writer import AlertWriter, Step
from sessions_app.models import AlertRules
from sessions_app.writing.changes import Changes

ON_CHANGE: list[Callable[[Changes, AlertWriter], None]] = [
    fill.check,
    dispute.check,
    overflow.check,
    waiting.check,
    long_turn.check,
    quota.check,
]
"""Run in every transaction, so an alert is stored with the event that caused it."""

ON_TIMER: list[Callable[[AlertRules, datetime], Iterator[Step]]] = [
    waiting.due,
    long_turn.due,
    budget.due,
    cache.due,
    provider.due,
    quota.due,
]
"""Run every second. Each only reads, and yields what is to be written."""

ON_TOTALS: list[Callable[[AlertRules, datetime], Iterator[Step]]] = [period_budget.due, summary.due]
"""As those, but they add up usage, so they run apart and the writer never repeats their sums."""
