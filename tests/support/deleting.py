from django.utils import timezone

from sessions_app.models import Deletion
from sessions_app.writing import deletion
from tests.support.ledger import working


def hide(session, now=None):
    """The first part of a deletion, on the test's own thread."""
    with working(now) as work:
        deletion.hide_session(session.pk, 0, work)


def steps():
    """Yields after each step, of every deletion in turn, until none is left."""
    while pending := list(Deletion.objects.order_by("-pk").values_list("pk", flat=True)):
        for pk in pending:
            with working() as work:
                deletion.step(pk, work)
            yield


def delete(session, now=None):
    hide(session, now)
    list(steps())


def stamped(*events):
    """As a `Reporter` would send them now."""
    at = timezone.now().isoformat()
    return [{"id": f"{at}-{n}", "at": at, **one} for n, one in enumerate(events)]
