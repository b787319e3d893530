"""Keeping one row for each compaction, however many senders tell of it."""

from datetime import datetime, timedelta

from django.db.models import Q

from sessions_app.core.meter import Compacted
from sessions_app.models import Compaction, Session

SAME_WITHIN = timedelta(seconds=30)


def record(session: Session, compacted: Compacted, at: datetime) -> None:
    figures = {
        "before": compacted.before,
        "after": compacted.after,
        "inferred": compacted.inferred,
        "automatic": compacted.automatic,
    }
    rows = Compaction.objects.filter(session=session.pk)
    if compacted.number:
        same = rows.filter(number=compacted.number)
    else:
        # It came too late to move the meter, which may have heard of it another way.
        same = rows.filter(at__range=(at - SAME_WITHIN, at + SAME_WITHIN))
        same = same.filter(Q(number__gt=0) | Q(before=None) | Q(before=compacted.before))
    known = {name: value for name, value in figures.items() if value is not None}
    if not same.update(**known):
        Compaction.objects.create(session=session, number=compacted.number, at=at, **figures)
