"""The windows that each user's agents have given away, model by model, by where they compacted."""

from datetime import datetime

from django.db.models import QuerySet

from sessions_app.core.effects import WindowShown
from sessions_app.db.prepared import prepared
from sessions_app.limits.points import Owner, owner_of
from sessions_app.models import Session, WindowEvidence
from ullage.names import digest
from ullage.wire import LONG_CONTEXT


class ShownWindows:
    """Serves one transaction. History may come in any order, and the newest evidence counts."""

    def __init__(self) -> None:
        self.changed: set[Owner] = set()
        self._read: dict[str, int | None] = {}

    def of(self, session: Session) -> int | None:
        if not (subject := _subject(session)):
            return None
        if subject not in self._read:
            compacted = (tokens for tokens, basis in _newest(subject) if basis == "compacted")
            self._read[subject] = next(compacted, None)
        return self._read[subject]

    def learn(self, session: Session, shown: WindowShown, at: datetime) -> None:
        if not (subject := _subject(session)):
            return
        before, seen = self.of(session), {"tokens": shown.tokens, "at": at}
        row, is_new = WindowEvidence.objects.get_or_create(
            session=session, subject=subject, basis=shown.basis, defaults=seen
        )
        if is_new or WindowEvidence.objects.filter(pk=row.pk, at__lte=at).update(**seen):
            self._read_again(session, before)

    def take_back(self, session: Session, prompt: int) -> None:
        """No such prompt was sent. The session's largest may still speak against the window."""
        before, largest = self.of(session), session.meter.largest_prompt
        rows = WindowEvidence.objects.filter(session=session, basis="accepted")
        rows = rows.filter(tokens=prompt) | rows.filter(subject=_subject(session))
        if largest > (session.meter.profile.telltale_window or largest):
            rows = rows.exclude(subject=_subject(session))
        if rows.delete()[0]:
            self._read_again(session, before)

    def _read_again(self, session: Session, before: int | None) -> None:
        self._read.clear()
        if self.of(session) != before:
            self.changed.add(owner_of(session))


@prepared
def _newest(subject: str) -> QuerySet[WindowEvidence, tuple[int, str]]:
    rows = WindowEvidence.objects.filter(subject=subject).order_by("-at", "-pk")
    return rows.values_list("tokens", "basis")[:1]


def _subject(session: Session) -> str:
    """Empty where no compaction could show a window."""
    meter = session.meter
    model = (meter.resolved_model or meter.served_name).removesuffix(LONG_CONTEXT)
    if not (model and meter.profile.telltale_window):
        return ""
    asks_for_long = LONG_CONTEXT in f"{meter.model}{meter.model_id}{meter.resolved_model}"
    return digest(*owner_of(session), meter.provider.casefold(), model, asks_for_long)
