from datetime import timedelta

import pytest
from django.conf import settings

from sessions_app.models import Process
from sessions_app.writing import presence
from tests.support import event
from tests.support.ledger import Ledger, working
from tests.support.meters import START


@pytest.mark.skipif(not settings.ON_POSTGRES, reason="only PostgreSQL has several processes")
def test_a_silent_process_is_presumed_dead_but_not_just_after_an_outage(admin):
    ledger = Ledger(admin)
    ledger.sender.connection = "other:1"
    ledger.send(event("state", state="working"))
    Process.objects.create(name="other", seen_at=START, steady_since=START)

    def state_after_beat(seconds):
        with working(START + timedelta(seconds=seconds)) as work:
            presence.beat(work)
        return ledger.session().state

    assert {state_after_beat(seconds) for seconds in (0, 60, 65, 70, 75)} == {"working"}
    assert state_after_beat(80) == "disconnected"
