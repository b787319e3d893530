import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from tests.support import event, reading
from tests.support.ledger import Ledger, request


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
        "/api/v1/board",
    ],
)
def test_more_data_costs_no_more_queries(admin, path):
    ledger, client, counts = Ledger(admin), Client(), []
    client.force_login(admin)
    for size in (6, 30):
        for n in range(size):
            name = f"{size}-{n}"
            ledger.send(event("open", name, model=name), event("open", f"{name}/child", parent="s"))
            ledger.send(request(name, n, name), request(f"{name}-s", n + 1), reading(n + 5, 100))
        with CaptureQueriesContext(connection) as queries:
            assert client.get(path.format(pk=ledger.session().pk)).status_code == 200
        counts.append(len(queries))
    assert counts[1] <= counts[0]
