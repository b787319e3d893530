"""What became of the events sent with each token, for the Connect page."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils.text import Truncator

from sessions_app.db.prepared import prepared
from sessions_app.models import Rejection, Scope, Token
from sessions_app.models.rejections import MAX_REASON_LENGTH
from sessions_app.writing.submissions import Revoked, Submission
from sessions_app.writing.unit_of_work import UnitOfWork
from ullage.meter_text import printable

NOTED_EVERY = timedelta(minutes=1)
CAUSES_KEPT = 3


class Receipts:
    def __init__(self, work: UnitOfWork) -> None:
        self._work = work
        self._noted: dict[int, datetime | None] = {}
        """When each token's last event was accepted. None if the next one is news."""

    def admit(self, token_ids: set[int]) -> set[int]:
        """Those of these tokens that may send events."""
        rows = _allowed(token_ids)
        self._noted = {pk: None if failing else at for pk, at, failing in rows}
        return set(self._noted)

    def note(
        self, submissions: Sequence[Submission], results: Sequence[dict[int, str] | Revoked]
    ) -> None:
        now, heard = self._work.now, set()
        rejections: dict[int, Rejection] = {}
        for submission, rejected in zip(submissions, results, strict=True):
            if isinstance(rejected, Revoked):
                continue
            pk = submission.sender.token.pk
            if causes := [*submission.unreadable, *rejected.values()]:
                rejections[pk] = Rejection(pk, at=now, reason=_reason(causes), ongoing=True)
            if len(rejected) < len(submission.events):
                if pk in rejections:
                    rejections[pk].ongoing = False
                if (noted := self._noted[pk]) is None or abs(now - noted) > NOTED_EVERY:
                    heard.add(pk)
            if pk in heard or pk in rejections:
                self._work.changes.of(submission.user_id).tokens = True
        if heard:
            Token.objects.filter(pk__in=heard).update(last_event_at=now)
            Rejection.objects.filter(pk__in=heard).update(ongoing=False)
        for rejection in rejections.values():
            rejection.save()


@prepared
def _allowed(ids: set[int]) -> QuerySet[Token, tuple[int, datetime | None, bool | None]]:
    allowed = Token.objects.allowing(Scope.INGEST).filter(pk__in=ids)
    return allowed.values_list("pk", "last_event_at", "rejection__ongoing")


def _reason(causes: Iterable[str]) -> str:
    """A cause may quote the sender, whose text a database may be unable to hold."""
    text = "; ".join(list(dict.fromkeys(causes))[:CAUSES_KEPT])
    shown = Truncator(text).chars(MAX_REASON_LENGTH)[:MAX_REASON_LENGTH]
    return printable(shown)
