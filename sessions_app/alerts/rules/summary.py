"""On Monday, the week before, for those who have asked for it."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from django.utils.formats import date_format

from sessions_app.alerts.writer import AlertWriter, Step
from sessions_app.core.periods import Period
from sessions_app.ledger.report import Breakdown, GroupBy, Line, Slice
from sessions_app.models import Alert, AlertKind, AlertRules, AlertSchedule
from sessions_app.models.viewer import Viewer, server_zone
from ullage.meter_text import cost_text, rough

MORNING = timedelta(hours=8)
NAMED = 3


def week_due(schedule: AlertSchedule, now: datetime) -> date:
    """The Monday of the latest week that it is time to summarise."""
    this_week = Period.around(now - MORNING, "week", ZoneInfo(schedule.zone))
    return this_week.first - timedelta(days=7)


def due(rules: AlertRules, now: datetime) -> Iterator[Step]:
    wanted = AlertSchedule.objects.filter(weekly_summary=True, user__is_active=True)
    for schedule in wanted.select_related("user"):
        if (monday := week_due(schedule, now)) > (schedule.summarised or date.min):
            yield partial(_tell, schedule.pk, monday, _text(schedule, monday, now))


def _tell(user_id: int, monday: date, text: str, alerts: AlertWriter) -> None:
    untold = AlertSchedule.objects.filter(user=user_id).exclude(summarised__gte=monday)
    if untold.update(summarised=monday):
        title = f"Your week from {date_format(monday, 'j F')}"
        alert = Alert(at=alerts.now, kind=AlertKind.SUMMARY, title=title, text=text, personal=True)
        alert.user_id = user_id
        alerts.raised.append(alert)


def _text(schedule: AlertSchedule, monday: date, now: datetime) -> str:
    week, own = Period(monday, 7, ZoneInfo(schedule.zone)), Viewer(schedule.pk)
    used = Breakdown(Slice(own, week.start, week.end), ["model", "project"])
    before = Breakdown(Slice(own, week.midnight(-7), week.start), []).total
    lines = [f"You used {_amount(used.total)}. The week before: {_amount(before)}."]
    lines += [_largest(used, "model"), _largest(used, "project")]
    if (viewer := Viewer.of(schedule.user)).counts_others:
        shared = Period(monday, 7, server_zone()) if viewer.totals_only else week
        total = Breakdown(Slice(viewer, shared.start, shared.end), []).total
        whose = "Everyone" if viewer.may_administer else "Your teams"
        lines.append(f"{whose}{' so far' * (shared.end > now)}: {_amount(total)}.")
    return " ".join(filter(None, lines))


def _amount(line: Line) -> str:
    if not (line.counts.tokens or line.costs):
        return "nothing"
    cost = cost_text(line.costs, partial=line.cost_is_partial) if line.costs else "unpriced"
    return f"{'at least ' * line.lower_bound}{line.counts.tokens:,} tokens ({cost})"


def _largest(used: Breakdown, grouping: GroupBy) -> str:
    named = [(name, line.counts.tokens) for name, line in used.by(grouping) if name]
    largest = sorted(named, key=lambda pair: -pair[1])[:NAMED]
    listed = ", ".join(f"{name} {rough(tokens)}" for name, tokens in largest)
    return listed and f"Most by {grouping}: {listed}."
