"""Telling a token's owner of input that never reaches the writer. Exporters seldom say."""

from contextlib import suppress

from django.utils import timezone

from sessions_app.db.errors import Unavailable
from sessions_app.writing.submissions import Sender, Submission
from sessions_app.writing.writer import writer


def report_rejected(sender: Sender, *causes: object) -> None:
    """Does not wait, and a failure to store it costs the sender nothing."""
    if causes:
        apart = Sender(sender.token, sender.connection)
        unreadable = tuple(map(str, causes))
        with suppress(Unavailable):
            writer.submit(Submission(apart, "", {}, timezone.now(), unreadable=unreadable))
