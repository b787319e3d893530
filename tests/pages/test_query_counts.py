import pytest
from django.db import connection
from django.db.models import Q
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from sessions_app.jobs import analysing
from sessions_app.models import Watcher
from tests.support import event, reading
from tests.support.ledger import Ledger, request
from tests.support.turns import turn


@pytest.mark.parametrize(
    "path",
    [
        "/",
        "/sessions/{pk}/",
        "/api/v1/usage",
        "/api/v1/sessions",
        "/providers/",
        "/usage/?user=admin",
        "/alerts/",
        "/connect/",
        "/api/v1/board",
    ],
)
def test_more_data_costs_no_more_queries(admin, path):
    ledger, client, counts = Ledger(admin), Client(), []
    client.force_login(admin)
    token = ledger.sender.token
    for size in (6, 30):
        for n in range(size):
            name = f"{size}-{n}"
            ledger.send(event("open", name, model=name), event("open", f"{name}/child", parent="s"))
            ledger.send(event("open", name, project="shop", branch=name), *turn(name))
            Watcher.objects.create(
                user=admin, token=token, source=name, heard_at=timezone.now(), missing=True
            )
            ledger.send(request(name, n, name), request(f"{name}-s", n + 1), reading(n + 5, 100))
        assert analysing.catch_up(Q(), 60) == 0  # As a running server does by itself.
        with CaptureQueriesContext(connection) as queries:
            assert client.get(path.format(pk=ledger.session().pk)).status_code == 200
        counts.append(len(queries))
    assert counts[1] <= counts[0]
