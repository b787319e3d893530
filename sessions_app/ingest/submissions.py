"""Applying senders' events to their sessions."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sessions_app import models
from sessions_app.core.meter import Meter
from sessions_app.core.signals import RequestGrew, Superseded
from sessions_app.core.transition import transition
from sessions_app.database import Texts
from sessions_app.ingest import kinship
from sessions_app.ingest.batch import Batch, HistoryRow
from sessions_app.ingest.saved_runs import restore
from sessions_app.ingest.session_set import SessionKey
from sessions_app.models import Session, Token
from ullage import events
from ullage.events import Event, InvalidEvent


class Revoked(Exception):
    def __init__(self) -> None:
        super().__init__("the token has been revoked")


@dataclass(slots=True)
class Sender:
    token: Token
    connection: str = ""
    """Empty for HTTP, which has no connection to lose."""
    failed: bool = False
    """One of its frames was lost, so the later ones must not get ahead of it."""


@dataclass(frozen=True, slots=True)
class Submission:
    sender: Sender
    source: str
    events: dict[int, Event]
    arrived_at: datetime

    def key(self, name: str) -> SessionKey:
        return SessionKey(self.sender.token.user_id, self.source, name)

    def time_of(self, event: Event) -> datetime:
        return min(event.at or self.arrived_at, self.arrived_at)


class Intake:
    """Applies the submissions of one batch, after reading what they need in a few queries."""

    def __init__(self, batch: Batch, submissions: Sequence[Submission]) -> None:
        self._batch = batch
        self._tokens: set[int] = set()
        if offered := {submission.sender.token.pk for submission in submissions}:
            self._tokens, newly_heard = Token.objects.note_events(offered, batch.now)
            if newly_heard:
                batch.changes.users.update(one.sender.token.user_id for one in submissions)

        accepted = {
            id(one): one.sender.token.user_id
            for one in submissions
            if one.sender.token.pk in self._tokens
        }
        pairs = [
            (one, event)
            for one in submissions
            if id(one) in accepted
            for event in one.events.values()
        ]
        first_seen: dict[SessionKey, datetime] = {}
        named: set[tuple[int, str]] = set()
        for submission, event in pairs:
            if (name := (id(submission), event.session)) not in named:
                named.add(name)
                first_seen.setdefault(submission.key(event.session), submission.time_of(event))
        batch.sessions.ensure(first_seen)
        keys = [_event_key(self._session(sub, event), event) for sub, event in pairs if event.id]
        stored = models.Event.objects.filter(key__among=Texts(keys), key__gt="")
        batch.event_keys.update(stored.values_list("key", flat=True))
        batch.book.load((accepted[id(sub)], event) for sub, event in pairs)

    def accept(self, submission: Submission) -> dict[int, str] | Revoked:
        """Returns why each rejected event was rejected, by its index."""
        if submission.sender.token.pk not in self._tokens:
            return Revoked()
        rejected, sessions = {}, {}
        for index, event in submission.events.items():
            if event.session not in sessions:
                sessions[event.session] = self._session(submission, event)
            try:
                self._apply(submission, sessions[event.session], event)
            except InvalidEvent as error:
                rejected[index] = str(error)
        return rejected

    def _session(self, submission: Submission, event: Event, name: str | None = None) -> Session:
        return self._batch.sessions.get(
            submission.key(name or event.session), submission.time_of(event)
        )

    def _apply(self, submission: Submission, session: Session, event: Event) -> None:
        batch, at = self._batch, submission.time_of(event)
        key = _event_key(session, event)
        if key and key in batch.event_keys:
            return
        if event.type == "request" and not self._count_request(session, event, at):
            return

        # Whatever can refuse the event comes before anything changes.
        before, was_fork = session.meter, session.forked_from_id is not None
        meter, effects = transition(before, event, submission.arrived_at)
        parent = origin = None
        if event.type == "open":
            parent, origin = (
                self._session(submission, event, name) if name else None
                for name in (event.parent, event.forked_from)
            )
            kinship.check(batch, session, parent, origin)

        session.created_at = min(session.created_at, at)
        session.updated_at = max(session.updated_at, at)
        # Where a tap and a watcher both report, it is the tap whose end matters.
        if not (event.secondhand and session.connection and not meter.named_secondhand):
            session.connection = submission.sender.connection
        batch.adopt(session, meter, effects, at)
        if parent:
            kinship.nest(batch, session, parent)
        if origin and event.type == "open":
            kinship.fork(batch, session, origin, event.forked_after, at if event.at else None)
        if event.type == "aggregate":
            restore(batch, session, event, at)
        if event.type == "state" and event.usage:
            batch.book.count_turn(session, event.usage, at)
        if (event.type == "open" or session.meter.epoch != before.epoch) and _learned_a_label(
            before, session.meter
        ):
            batch.book.fill_in_labels(session)

        batch.event_keys.add(key)
        late, limit = Superseded in map(type, effects), session.meter.limit
        if not late:
            batch.alarms.watch_fill(session, limit, at)
        if session.archived_at and at > session.archived_at and _is_back_at_work(before, meter):
            self._bring_back(session)
        forked = session.forked_from_id is not None and not was_fork
        batch.history.append(
            HistoryRow(
                session_id=session.id,
                key=key,
                at=at,
                type=event.type,
                data=_as_stored(event, session.meter),
                used=None if late else session.meter.used,
                limit=None if late else limit.tokens,
                mark="fork" if forked else _mark(event, before, session.meter),
            )
        )

    def _bring_back(self, session: Session) -> None:
        for member in (session, *self._batch.sessions.parents_of(session)):
            member.archived_at = None
            self._batch.sessions.touch(member)

    def _count_request(self, session: Session, event: events.Request, at: datetime) -> bool:
        """False for a repeat, which raises the row's counts and adds nothing else."""
        row, first_report = self._batch.book.report(session, event, at)
        if not first_report and row.session_id == session.pk:
            self._batch.signal(session, RequestGrew(event.request, row.input + row.output))
        return first_report


def _event_key(session: Session, event: Event) -> str:
    return f"{session.id}:{event.id}" if event.id else ""


def _as_stored(event: Event, meter: Meter) -> str:
    text = event.__pydantic_serializer__.to_json(event, exclude_unset=True).decode()
    # Later runs may change the metadata, so a failure keeps what it was.
    if event.type == "state" and event.outcome == "failed":
        return json.dumps({**json.loads(text), "metadata": meter.metadata})
    return text


def _learned_a_label(before: Meter, after: Meter) -> bool:
    names = ("provider", "model", "project", "agent")
    return any(getattr(after, name) and not getattr(before, name) for name in names)


def _is_back_at_work(before: Meter, after: Meter) -> bool:
    """A new turn or a call for a person, but not the rest of the turn that was archived."""
    if not after.reports_turns and after.used != before.used:
        return True
    return after.activity not in (before.activity, "idle")


def _mark(event: Event, before: Meter, after: Meter) -> str:
    if event.type == "compaction":
        return "compaction"
    if before.closed != after.closed:
        return "close" if after.closed else "resume"
    switched = before.model not in ("", after.model) or before.provider not in ("", after.provider)
    return "switch" if switched else ""
