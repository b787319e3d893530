"""Keeping one row for each compaction, however many senders tell of it."""

from datetime import datetime, timedelta

from django.db.models import F, Q

from sessions_app.core.growth import is_sharp_fall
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
    session.revision += 1
    rows = Compaction.objects.filter(session=session.pk)
    if compacted.number:
        same = rows.filter(number=compacted.number)
    else:
        # It came too late to move the meter, which may have heard of it another way.
        same = rows.filter(at__range=(at - SAME_WITHIN, at + SAME_WITHIN))
        same = same.filter(Q(number__gt=0) | Q(before=None) | Q(before=compacted.before))
        nearest = min(same, key=lambda row: (row.inferred, abs(row.at - at)), default=None)
        same = rows.filter(pk=nearest.pk) if nearest else rows.none()
    known = {name: value for name, value in figures.items() if value is not None}
    if not same.update(**known):
        Compaction.objects.create(session=session, number=compacted.number, at=at, **figures)


def withdraw(session: Session, number: int) -> None:
    session.revision += 1
    Compaction.objects.filter(session=session.pk, number=number, inferred=True).delete()


def correct(session: Session, wrong: int, fill: int) -> tuple[int, ...]:
    """For a fill that was read too high. Returns the numbers of those that never happened."""
    rows, withdrawn = Compaction.objects.filter(session=session.pk), []
    for row in rows.filter(before=wrong, inferred=True).order_by("-number"):
        if not is_sharp_fall(fill, row.after or 0):
            withdrawn.append(row.number)
            row.delete()
            rows.filter(number__gt=row.number).update(number=F("number") - 1)
    rows.filter(before=wrong).update(before=fill)
    rows.filter(after=wrong).update(after=fill)
    return tuple(withdrawn)


def newest(session: Session) -> Compacted | None:
    """Of those that the meter counted."""
    row = session.compactions.filter(number__gt=0).order_by("number").last()
    if row is None:
        return None
    return Compacted(
        row.number, row.before, row.after, row.inferred, is_news=False, automatic=row.automatic
    )
