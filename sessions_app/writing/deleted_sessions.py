"""Keeping a deleted session deleted: what is remembered of it, and which events get past that."""

from collections import OrderedDict
from collections.abc import Iterable
from datetime import datetime

from django.db.models import QuerySet

from sessions_app.core import identity
from sessions_app.core.ordering import not_after
from sessions_app.db.prepared import in_batches, prepared
from sessions_app.models import DeletedSession, Session
from sessions_app.models.session_set import SessionKey
from sessions_app.writing.submissions import Submission
from ullage import events
from ullage.events import Event
from ullage.names import digest

MOST_SET_ASIDE = 500
"""Sessions."""

Timed = tuple[Event, datetime]

_set_aside: OrderedDict[str, dict[str, Timed]] = OrderedDict()
"""What names a deleted session if it goes on. It is readable, so it is never stored."""


def remember(sessions: Iterable[Session], at: datetime) -> None:
    records = {}
    for session in sessions:
        key = SessionKey(session.user_id, session.source, session.name)
        name, meter = _digest(key, session.global_id), session.meter
        fills = sorted({_fill_digest(key, used) for used in (*meter.trend, meter.used or 0)})
        records[name] = DeletedSession(user_id=key.user_id, digest=name, deleted_at=at, fills=fills)
        _set_aside.pop(name, None)
    DeletedSession.objects.bulk_create(
        records.values(),
        update_conflicts=True,
        unique_fields=["digest"],
        update_fields=["deleted_at", "fills"],
    )


def is_restoring(event: Event, submission: Submission) -> bool:
    """Whether someone imports the session on purpose. Earlier releases did not say so."""
    if event.restore is not None:
        return event.restore
    return event.secondhand and event.type == "open" and not submission.via_otlp


def was_deleted(event: Event, at: datetime, deleted_at: datetime | None) -> bool:
    """Whether it tells of the time before a deletion."""
    if deleted_at is None:
        return False
    since = event.since if isinstance(event, events.Aggregate) and event.secondhand else None
    return min(since or at, at) <= deleted_at


def shows_new_work(event: Event, at: datetime, key: SessionKey, record: DeletedSession) -> bool:
    """A sender that merely reconnects or refreshes repeats states, names and the last fill."""
    if was_deleted(event, at, record.deleted_at):
        return False
    match event:
        case events.Request():
            return True
        case events.UsageUpdate():
            return bool(event.used) and _fill_digest(key, event.used) not in record.fills
        case events.State():
            return event.usage is not None
        case events.Aggregate():
            return not event.secondhand
        case _:
            return False


class DeletedSessions:
    """Serves one transaction, and is asked only about sessions that do not exist, or are erased."""

    def __init__(self, now: datetime) -> None:
        self._now = now
        self._records: dict[str, DeletedSession | None] = {}

    def load(self, keys: Iterable[SessionKey]) -> None:
        if wanted := {name for key in keys for name in _digests(key)} - self._records.keys():
            self._records |= dict.fromkeys(wanted)
            for record in (one for some in in_batches(wanted) for one in _records(some)):
                record.deleted_at = not_after(record.deleted_at, self._now)
                self._records[record.digest] = record

    def find(self, key: SessionKey) -> DeletedSession | None:
        self.load([key])
        return next(filter(None, map(self._records.get, _digests(key))), None)

    def add(self, session: Session, at: datetime) -> None:
        remember([session], at)
        self._records = {name: record for name, record in self._records.items() if record}

    def note_subagent(self, parent: SessionKey, subagent: Session) -> None:
        """It stands alone, until its parent goes on."""
        if (record := self.find(parent)) and subagent.pk not in record.subagents:
            record.subagents.append(subagent.pk)
            record.save(update_fields=["subagents"])

    def set_aside(self, record: DeletedSession, event: Event, at: datetime) -> None:
        if event.type not in ("open", "configure", "state", "close"):
            return
        if event.type in ("state", "close") and at <= record.deleted_at:
            return
        held = _set_aside[record.digest] = _set_aside.pop(record.digest, {})
        if len(_set_aside) > MOST_SET_ASIDE:
            _set_aside.popitem(last=False)
        if event.type == "close":
            held.pop("state", None)
            return
        earlier, _ = held.pop(event.type, (None, None))
        if earlier and event.type != "state":
            event = earlier.model_copy(update={n: v for n, v in event if v is not None})
        held[event.type] = event, at

    def forget(self, record: DeletedSession) -> list[Timed]:
        """Returns what was set aside."""
        held = _set_aside.pop(record.digest, {})
        self._records[record.digest] = None
        record.delete()
        return list(held.values())


@prepared
def _records(digests: list[str]) -> QuerySet[DeletedSession]:
    return DeletedSession.objects.filter(digest__in=digests)


def _digests(key: SessionKey) -> list[str]:
    anywhere = identity.global_id(key.name) or identity.subagent_id(key.name)
    return [_digest(key, ""), *([_digest(key, anywhere)] if anywhere else [])]


def _digest(key: SessionKey, global_id: str) -> str:
    return digest(key.user_id, global_id) if global_id else digest(*key)


def _fill_digest(key: SessionKey, used: int) -> str:
    return digest(identity.global_id(key.name) or key.name, used)[:12]
