"""Adds people and their history to the database of `ULLAGE_HOME`, through the writer itself.

It is a program of its own, since it loads Django: `python -m benchmarks.team_history 0 50`.
"""

import json
import math
import random
import sys
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import islice

from dashboard.bootstrap import set_up

set_up()

from django.conf import settings  # noqa: E402
from django.contrib.auth.models import User  # noqa: E402
from django.db.models import Q  # noqa: E402
from django.test import Client  # noqa: E402

from benchmarks import workdays  # noqa: E402
from benchmarks.team import A_TENTH, LARGE, LARGE_REQUESTS, STAFF, WITH_HISTORY  # noqa: E402
from benchmarks.team_copies import copy_year  # noqa: E402
from sessions_app.ingest.frames import Frame  # noqa: E402
from sessions_app.jobs import analysing, repricing, rolling_up  # noqa: E402
from sessions_app.models import Membership, PeriodBudget, Session, Team, Token  # noqa: E402
from sessions_app.writing.submissions import Sender  # noqa: E402
from sessions_app.writing.writer import writer  # noqa: E402

TEAM_SIZE = 10
EVENTS_AT_ONCE = 2_000


def _store(token: Token, events: Iterable[workdays.Event]) -> None:
    remaining = iter(events)
    while some := list(islice(remaining, EVENTS_AT_ONCE)):
        frame = Frame(None, token.name).take(some)
        if refused := frame.rejections(writer.submit(frame.submission(Sender(token))).result()):
            raise RuntimeError(refused)


def _cookie_of(user: User) -> str:
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client.cookies[settings.SESSION_COOKIE_NAME].value


def _add(number: int) -> dict[str, object]:
    """The first five have a year of their own, and those past fifty a week."""
    user = User.objects.create(username=f"person-{number}")
    team, is_new = Team.objects.get_or_create(name=f"team-{number // TEAM_SIZE}")
    Membership.objects.create(team=team, user=user, is_lead=is_new)
    if is_new:
        PeriodBudget.objects.create(team=team, zone="UTC", cost=100_000)
    token = Token(user=user, name=f"laptop-{number}")
    secret = token.issue()
    if A_TENTH <= number < WITH_HISTORY:
        copy_year(User.objects.get(username=f"person-{number % A_TENTH}").pk, user.pk, number)
    else:
        days = workdays.year_of(number, workdays.WORKDAYS if number < A_TENTH else 5)
        _store(token, (event for day in days for event in day))

    luck, agent = random.Random(-number - 1), workdays.CLAUDE
    labels = {"agent": agent.name, "provider": agent.provider, "model": agent.models[0]}
    name, requests = workdays.new_id(luck), LARGE_REQUESTS if number in LARGE else 60
    start = datetime.now(UTC) - timedelta(seconds=25 * requests)
    _store(token, workdays.session(luck, name, start, 20, requests, project="now", **labels))
    analysing.SMALL = LARGE_REQUESTS
    while analysing.catch_up(Q(user=user), math.inf):
        pass
    page = Session.objects.get(user=user, name=name).pk
    return {"token": secret, "cookie": _cookie_of(user), "session": name, "page": page}


def main(first: int, end: int) -> None:
    repricing.catch_up(math.inf)
    staff, _ = User.objects.get_or_create(username=STAFF, is_staff=True)
    people = list(map(_add, range(first, end)))
    rolling_up.catch_up()
    print(json.dumps({"staff": _cookie_of(staff), "people": people}))


main(*map(int, sys.argv[1:]))
