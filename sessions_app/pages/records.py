"""A session's newest compactions, overflows and corrections, for both its chart and its tables."""

from typing import NamedTuple

from django.db.models import QuerySet, prefetch_related_objects

from sessions_app.db.prepared import prepared
from sessions_app.models import Compaction, Correction, Overflow, Session

MAX_MARKS = 60


class Records(NamedTuple):
    """Each newest first."""

    compactions: list[Compaction]
    overflows: list[Overflow]
    corrections: list[Correction]
    corrections_count: int

    @classmethod
    def of(cls, session: Session) -> "Records":
        prefetch_related_objects(corrections := _corrections(session.pk), "provider")
        count = len(corrections) if len(corrections) < MAX_MARKS else session.corrections.count()
        return cls(_compactions(session.pk), _overflows(session.pk), corrections, count)


@prepared
def _compactions(session_id: int) -> QuerySet[Compaction]:
    return Compaction.objects.filter(session=session_id).order_by("-at", "-pk")[:MAX_MARKS]


@prepared
def _overflows(session_id: int) -> QuerySet[Overflow]:
    return Overflow.objects.filter(session=session_id).order_by("-at", "-pk")[:MAX_MARKS]


@prepared
def _corrections(session_id: int) -> QuerySet[Correction]:
    return Correction.objects.filter(session=session_id).order_by("-pk")[:MAX_MARKS]
