"""Keeping one row for each overflow, however many senders tell of it."""

from sessions_app.core.meter import Overflowed
from sessions_app.core.overflows import SAME_CALL
from sessions_app.models import Overflow, Session

INFERRED = "inferred"


def record(session: Session, told: Overflowed, reporter: str = INFERRED) -> None:
    rows = Overflow.objects.filter(session=session.pk, truncated=told.truncated)
    if told.withdrawn:
        rows.filter(at=told.at, reporters=INFERRED).delete()
        return
    figures = {"limit": told.limit, "prompt": told.prompt, "read": told.read}
    near = rows.filter(at__range=(told.at - SAME_CALL, told.at + SAME_CALL))
    same = [row for row in near if reporter not in row.reporters.split() and _agrees(row, figures)]
    row = min(same, key=lambda row: abs(row.at - told.at), default=None)
    row = row or Overflow(session=session, at=told.at, truncated=told.truncated)
    vars(row).update({name: value for name, value in figures.items() if value is not None})
    row.reporters = f"{row.reporters} {reporter}".strip()
    row.lower_bound |= told.lower_bound
    row.inferred = row.reporters == INFERRED
    row.save()


def _agrees(row: Overflow, figures: dict[str, int | None]) -> bool:
    return all(len({getattr(row, name), value} - {None}) < 2 for name, value in figures.items())
