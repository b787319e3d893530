from itertools import count

import pytest
from django.contrib.auth.models import User

from sessions_app.limits import catalog
from sessions_app.models import Request
from tests.support.ledger import Ledger, request


@pytest.fixture(autouse=True)
def _built_in_catalog_afterwards(monkeypatch):
    monkeypatch.setattr(catalog, "current", catalog.current)


@pytest.fixture
def cost_of(transactional_db):
    """Sends one request, of 100,000 tokens in and none out unless told, and gives its dollars."""
    ledger, keys = Ledger(User.objects.create_user("payer")), map(str, count())

    def send(model, **fields):
        given = {"input": 100_000, "output": 0, "at": "2026-09-10T09:00:10Z", **fields}
        ledger.send(request(key := next(keys), model=model, **given))
        cost = Request.objects.get(key=key).estimated
        return None if cost is None else f"{cost.normalize():f}"

    return send
