import pytest
from django.contrib.auth.models import User

from tests.support.ledger import Ledger


@pytest.fixture
def ledger(db):
    return Ledger(User.objects.create_user("sender"))
