"""The number of queries can stay the same while one of them reads a user's whole history."""

import re

import pytest
from django.conf import settings
from django.db import connection
from django.test.utils import CaptureQueriesContext

from sessions_app.models import Quota
from sessions_app.models.viewer import Viewer
from sessions_app.pages.board import Board, Filters
from sessions_app.pages.quotas import QuotasPage
from sessions_app.pages.session import SessionPage
from tests.support.quotas import call, opened, rising

BY_USER_ALONE = re.compile(r"app_(request|turn|charge|session)\b.* INDEX (\w+) \(user_id=\?\)")
PARTIAL = {"request_other_key", "request_provisional", "request_restored", "unanalysed"}


@pytest.mark.skipif(settings.ON_POSTGRES, reason="PostgreSQL plans by the size of its tables")
def test_neither_an_event_nor_a_live_page_reads_all_of_a_users_rows(ledger):
    ledger.send(opened(), opened("child", parent="s"), *rising(1, 5))
    session = ledger.session()
    user = session.user_id
    with CaptureQueriesContext(connection) as captured:
        ledger.send(call(2_000, -30), opened("fork", forked_from="s"), call(3_000, 0, "child"))
        Board(Viewer(user), Filters(), "UTC", user).fragments()
        SessionPage(session.pk, user).fragments()
        QuotasPage(user, Quota.objects.get().pk).fragments()
    selects = [query["sql"] for query in captured if query["sql"].startswith("SELECT")]
    plans = {sql: connection.cursor().execute(f"EXPLAIN QUERY PLAN {sql}") for sql in selects}
    found = [(sql, BY_USER_ALONE.search(row[3])) for sql, plan in plans.items() for row in plan]
    assert len(found) > 40
    assert [sql for sql, step in found if step and step[2] not in PARTIAL] == []
