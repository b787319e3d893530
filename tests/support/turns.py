from datetime import timedelta

from django.utils import timezone

from tests.support import event


def ago(seconds):
    return (timezone.now() - timedelta(seconds=seconds)).isoformat()


def turn(session="s", *, began=10, ended=0, outcome="completed", **fields):
    """Both times are in seconds before now."""
    return [
        event("state", session, state="working", at=ago(began), **fields),
        event("state", session, state="idle", outcome=outcome, at=ago(ended), **fields),
    ]
