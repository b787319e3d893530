"""One transaction, and the sessions that it has in hand."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from sessions_app.db.locks import lock_writes
from sessions_app.models.session_set import Kept, SessionSet
from sessions_app.writing.changes import Changes, likenesses_of

TransactionListener = Callable[["UnitOfWork"], object]
"""Reads the unit's `changes` before the commit, and may write more in the same transaction."""


class UnitOfWork:
    """A job changes sessions in memory and touches them. Any other row it writes itself."""

    def __init__(self, now: datetime, kept: Kept | None = None) -> None:
        self.now = now
        self.sessions = SessionSet(kept)
        self.changes = Changes()

    def finish(self, listeners: Iterable[TransactionListener]) -> Changes:
        changes, changed = self.changes, self.sessions.changed()
        changes.sessions = list(changed.values())
        # Without those of a session that has since been deleted.
        changes.steps = [step for step in changes.steps if step.session.id in changed]
        for listener in listeners:
            listener(self)
        self.sessions.save()
        self._note_touched()
        changes.sessions, changes.steps, changes.quotas = [], [], []
        return changes

    def _note_touched(self) -> None:
        changes, sessions = self.changes, self.sessions
        for user_id in changes.users | sessions.removed_from:
            changes.of(user_id).anything = True
        for pk, session in sessions.changed().items():
            touched = changes.of(session.user_id)
            touched.sessions.add(pk)
            touched.relatives.update(filter(None, (session.parent_id, session.forked_from_id)))
            if sessions.has_spent(session):
                touched.spend = True
                touched.likenesses |= likenesses_of((), [session.meter.used])
            if sessions.is_rearranged(session, self.now):
                touched.rearranged.add(pk)
                touched.likenesses |= likenesses_of(sessions.looks_changed(session, self.now), ())
            if sessions.is_restated(session):
                touched.restated.add(pk)
        changes.users.update(changes.touched)


@contextmanager
def unit_of_work(
    user_ids: set[int] | None, kept: Kept, listeners: Iterable[TransactionListener]
) -> Iterator[UnitOfWork]:
    """For changing these users' data or, with None, anyone's."""
    try:
        with transaction.atomic():
            lock_writes(user_ids)
            yield (work := UnitOfWork(timezone.now(), kept))
            work.finish(listeners)
    except BaseException:
        kept.clear()  # They hold changes that were rolled back.
        raise
