"""Half, four fifths or all of a day's, week's or month's budget is spent: once each."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.utils.text import capfirst

from sessions_app.alerts.writer import AlertWriter, Step
from sessions_app.ledger.period_budgets import Spent, spent_of
from sessions_app.models import Alert, AlertKind, AlertRules, PeriodBudget, Tally
from sessions_app.models.teams import leads_of
from sessions_app.models.viewer import server_midnight, staff_see_only_totals

STEPS = (50, 80, 100)
COVERED, OVERSEERS, BOARD = "covered", "overseers", "board"
"""Those whose usage counts, staff and leads, and the notice on the board."""


def due(rules: AlertRules, now: datetime) -> Iterator[Step]:
    for budget in PeriodBudget.objects.select_related("user", "team"):
        spent = spent_of(budget, now)
        views = {BOARD: spent, COVERED: spent, OVERSEERS: spent}
        if budget.user_id and staff_see_only_totals():
            # As of the last midnight, or the alert would tell at what time that person works.
            views[OVERSEERS] = past = spent_of(budget, server_midnight(now), looking_back=True)
            if past.period != spent.period and budget.told.get(COVERED, [""])[0] != _mark(past)[0]:
                del views[OVERSEERS]  # That period ended before this cap was set.
        for audience, seen in views.items():
            if _is_news(budget, audience, seen):
                yield partial(_tell, audience, seen)


def _mark(spent: Spent) -> list[str | int]:
    reached = [step for step in STEPS if spent.percent >= step]
    return [spent.period.first.isoformat(), max(reached, default=0)]


def _is_news(budget: PeriodBudget, audience: str, spent: Spent) -> bool:
    mark = _mark(spent)
    told = budget.told.get(audience, [mark[0], 0])
    # The board follows it down as well, as after a deletion.
    return bool(mark != told if audience == BOARD else mark[1] and mark > told)


def _tell(audience: str, spent: Spent, alerts: AlertWriter) -> None:
    judged = spent.budget
    unchanged = PeriodBudget.objects.filter(
        pk=judged.pk, tokens=judged.tokens, cost=judged.cost, zone=judged.zone
    )
    if not ((budget := unchanged.first()) and _is_news(budget, audience, spent)):
        return
    unchanged.update(told=budget.told | {audience: _mark(spent)})
    if audience == BOARD:
        alerts.refresh_boards(_covered(judged).values_list("pk", flat=True))
        return
    is_over = spent.period.end <= alerts.now
    what = "spent" if spent.reason else f"{_mark(spent)[1]}% spent"
    title = f"{capfirst(str(judged))} {'was' if is_over else 'is'} {what}"
    words = {"title": title, "text": spent.sentence(is_over=is_over)}
    alert = partial(Alert, at=alerts.now, kind=AlertKind.BUDGET, **words)
    if audience == OVERSEERS and judged.tells_too_much:
        return
    if audience == OVERSEERS and alerts.rules.budget:
        alerts.raised.append(alert())
    for user in _told_in_person(judged, audience):
        if alerts.rules.of(user.pk).budget:
            alerts.raised.append(alert(user=user, personal=True))


def _covered(budget: PeriodBudget) -> QuerySet[User]:
    people = User.objects.filter(is_active=True)
    if budget.user_id:
        people = people.filter(pk=budget.user_id)
    if budget.team_id:
        people = people.filter(memberships__team=budget.team_id)
    if budget.project:
        people = people.filter(pk__in=Tally.objects.filter(project=budget.project).values("user"))
    return people


def _told_in_person(budget: PeriodBudget, audience: str) -> QuerySet[User]:
    """Staff have the alert that is about the server, unless it comes late or not at all."""
    if audience == COVERED:
        if budget.user_id and staff_see_only_totals():
            return _covered(budget)
        return (
            User.objects.none()
            if budget.tells_too_much
            else _covered(budget).filter(is_staff=False)
        )
    user_id = budget.user_id or 0
    return User.objects.filter(leads_of(user_id), ~Q(pk=user_id), is_active=True, is_staff=False)
