"""Finding the session that an event is for, or that it is for one which has been deleted."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from sessions_app.models import DeletedSession, Session
from sessions_app.models.session_set import SessionKey
from sessions_app.writing import clock, erasing, relations
from sessions_app.writing.deleted_sessions import (
    DeletedSessions,
    Timed,
    is_restoring,
    shows_new_work,
    was_deleted,
)
from sessions_app.writing.submissions import Submission
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writers import Writers
from ullage.events import Event, InvalidEvent, Open

Admitted = tuple[Session, list[Timed]]
"""With the events that were set aside while it was deleted, and are to be applied first."""


class Admission:
    def __init__(self, work: UnitOfWork, writers: Writers) -> None:
        self.deleted = DeletedSessions(work.now)
        self._work, self._sessions, self._writers = work, work.sessions, writers

    def load(self, first_seen: Mapping[SessionKey, datetime]) -> None:
        """Creates the sessions that are new."""
        missing = self._sessions.load(first_seen)
        for session in self._sessions.loaded():
            clock.bring_to_present(session, self._work)
        self.deleted.load(missing)
        self._sessions.create({k: first_seen[k] for k in missing if not self.deleted.find(k)})

    def admit(self, event: Event, at: datetime, submission: Submission) -> Admitted | None:
        """None for an event that is to be acknowledged and dropped."""
        key = submission.key(event.session)
        if (session := self._sessions.in_hand(key)) is None:
            if record := self.deleted.find(key):
                return self._bring_back(record, event, at, submission)
            session = self._sessions.get(key, at)
        if session.erased_at:
            if not self.deleted.find(key):
                self.deleted.add(session, session.erased_at)
            record = self.deleted.find(key)
            return self._bring_back(record, event, at, submission) if record else None
        if session.deleted_until:
            if is_restoring(event, submission):
                session.deleted_until = None
                self._sessions.touch(session)
            elif was_deleted(event, at, session.deleted_until):
                return None
        if session.id in self._sessions.unused and (
            deleted_at := self._deleted_with_parent(event, at, submission)
        ):
            self.deleted.add(session, deleted_at)
            if erasing.keeps_spend():
                session.erased_at = session.archived_at = deleted_at
                self._sessions.touch(session)
                return None
            self._sessions.delete([session.id])
            return self.admit(event, at, submission)
        return session, []

    def kept_for_spend(self, event: Event, at: datetime, submission: Submission) -> Session | None:
        """For an event that was not admitted: the erased session towards which it still counts."""
        if (session := self._sessions.in_hand(submission.key(event.session))) is None:
            return None
        if not (session.erased_at or erasing.keeps_spend()):
            return None
        is_from_before = was_deleted(event, at, session.erased_at or session.deleted_until)
        is_new_subagent = event.type == "open" and session.id in self._sessions.unused
        counts = is_new_subagent or erasing.bears_on_spend(event, is_from_before=is_from_before)
        return session if counts else None

    def _deleted_with_parent(
        self, event: Event, at: datetime, submission: Submission
    ) -> datetime | None:
        """When, for a subagent that had begun by then and is heard of only now."""
        if not (isinstance(event, Open) and event.parent) or is_restoring(event, submission):
            return None
        if parent := self._sessions.find(key := submission.key(event.parent)):
            deleted_at = parent.erased_at or parent.deleted_until
        else:
            deleted_at = record.deleted_at if (record := self.deleted.find(key)) else None
        return deleted_at if was_deleted(event, at, deleted_at) else None

    def _bring_back(
        self, record: DeletedSession, event: Event, at: datetime, submission: Submission
    ) -> Admitted | None:
        key, restoring = submission.key(event.session), is_restoring(event, submission)
        if not (restoring or shows_new_work(event, at, key, record)):
            self.deleted.set_aside(record, event, at)
            return None
        earlier, session = self.deleted.forget(record), self._sessions.get(key, at)
        session.deleted_until = None if restoring else record.deleted_at
        if session.erased_at:
            session.erased_at = session.archived_at = None
            self._sessions.touch(session)
        self._sessions.unused.discard(session.id)
        for subagent in self._sessions.by_id(record.subagents).values():
            with suppress(InvalidEvent):
                relations.check(self._writers, subagent, session, None)
                relations.nest(self._writers, subagent, session)
                self._sessions.touch(subagent)
        return session, [] if restoring else earlier
