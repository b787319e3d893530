"""Deciding which row a reported call is, and whose, so that each is counted once."""

from datetime import UTC, datetime

from django.db.models import Max, QuerySet

from sessions_app.core import stored_contents
from sessions_app.core.identity import is_reused
from sessions_app.core.ledger import Counts
from sessions_app.ledger import twins
from sessions_app.ledger.labels import model_of, stated_cost
from sessions_app.ledger.request_rows import RequestRows
from sessions_app.ledger.reused_ids import ReusedIds
from sessions_app.ledger.twins import TwinFinder
from sessions_app.models import Request, Session
from sessions_app.models.session_set import SessionSet
from ullage import events


class RequestMatcher:
    def __init__(self, sessions: SessionSet, rows: RequestRows) -> None:
        self._sessions = sessions
        self._rows = rows
        self._twins, self._reused = TwinFinder(sessions, rows), ReusedIds(sessions, rows)
        self._restored_until: dict[int, datetime | None] = {}

    def report(
        self, session: Session, call: events.Request, at: datetime, reporter: str = twins.LIVE
    ) -> tuple[Request, bool]:
        """The request's row, and whether this is the first live report of it."""
        call = self._reused.rekeyed(session, call, at, reporter)
        known_by_own_id = self._rows.filed_under(session.user_id, call.request) is not None
        row = self._known(session.user_id, call)
        if row is None:
            row = self._adopt_twin(session, call, at, reporter)
        elif reporter == twins.RECORDS and not row.reporter:
            self._mend(row, session, call, at)
        if row is None and call.provisional and self._has_restored_since(session.user_id, at):
            saved_later = Request.objects.filter(user=session.user_id, restored=True, at__gte=at)
            row = self._same_size(saved_later, call, prefer=session)
            if row:
                row.second_key = call.request
        if row is None:
            flags = {"context": call.context, "provisional": call.provisional}
            return self._new(session, call, at, reporter=reporter, **flags), True

        # The session that made it is one that reports it live, and not a copy of that one.
        first_report = row.restored or self._was_copied(row, session, call)
        # The agent's records know a request's session and time better than a log of it.
        first_report |= call.secondhand and not known_by_own_id and row.key == call.request
        first_report |= reporter == twins.RECORDS and row.reporter == twins.PROXY
        if reporter != row.reporter and twins.PROXY in (reporter, row.reporter):
            # Or the proxy's next call of this size would be taken for its twin.
            with self._rows.editing(row):
                twins.add_alias(row, twins.PROXY, twins.aliases_of(row).get(twins.PROXY, row.key))
        if not first_report and row.session_id == session.pk and _adds_nothing(row, call):
            return row, False
        with self._rows.editing(row):
            _raise_to(row, call)
            if first_report:
                self._place(row, session)
                row.at, row.context, row.restored = at, call.context, False
                row.model = call.model or row.model or model_of(session)
                row.provider, row.reporter = call.provider or row.provider, reporter
            elif row.session_id != session.pk:
                row.also_reported_by = row.also_reported_by or session.pk
        return row, first_report

    def restore(
        self,
        session: Session,
        call: events.ModelCall,
        at: datetime,
        *,
        named: bool,
        reporter: str = "",
    ) -> Request:
        """Add a saved run's request if the ledger lacks it."""
        call = self._reused.rekeyed(session, call, at, reporter)
        row = self._known(session.user_id, call)
        if row is None:
            unidentified = Request.objects.filter(user=session.user_id, provisional=True)
            row = self._same_size(unidentified, call, prefer=session)
        if row is None:
            self._restored_until[session.user_id] = datetime.max.replace(tzinfo=UTC)
            return self._new(session, call, at, restored=True, named=named)
        with self._rows.editing(row):
            if row.provisional and row.key != call.request:
                row.key, row.second_key, row.provisional = call.request, row.key, False
            _raise_to(row, call)
            row.named |= named
            row.at = min(row.at, at) if row.restored else row.at
        return row

    def cede_to_origins(self, fork: Session) -> None:
        """Copied history that a fork reported before it was known to be a fork."""
        if fork.totals.rows.requests:
            self._rows.flush()
            origins = {origin.pk: origin for origin in self._sessions.origins_of(fork)}
            for row in self._rows.held(
                fork.requests.filter(also_reported_by__in=origins).order_by("pk")
            ):
                with self._rows.editing(row):
                    self._place(row, origins[row.also_reported_by or 0])
                    row.also_reported_by = None

    def _known(self, user_id: int, call: events.ModelCall) -> Request | None:
        row = self._rows.find(user_id, call.request)
        # Only a row filed under the HTTP id itself: proxies give many requests the same one.
        twin = self._rows.filed_under(user_id, call.http_request or "")
        if twin is None or twin is row or is_reused(call.http_request):
            return row
        if row is None:
            self._rows.refile(twin, call.request)
            return twin
        # Two sources each knew one of its ids, and this one knows both.
        self._rows.merge(twin, into=row)
        return row

    def _adopt_twin(
        self, session: Session, call: events.Request, at: datetime, reporter: str
    ) -> Request | None:
        row = self._twins.find(session, call, at, reporter)
        if row is None or reporter in twins.aliases_of(row):
            return row
        with self._rows.editing(row):
            # Forks copy the id that is in the agent's records, so that one becomes the key.
            if reporter == twins.RECORDS and not call.provisional:
                twins.add_alias(row, row.reporter, row.key)
                self._rows.rename(row, call.request)
            else:
                twins.add_alias(row, reporter, call.request)
        return row

    def _mend(self, row: Request, session: Session, call: events.Request, at: datetime) -> None:
        """A row that an earlier release stored, whose transcript is being read again."""
        if twin := self._twins.find(session, call, at, twins.RECORDS):
            self._rows.withdraw(twin)
            with self._rows.editing(row):
                row.set_counts(row.counts.highest(twin.counts))
                row.stated_cost = twin.stated_cost
                twins.add_alias(row, twin.reporter, twin.key)
        if row.at == at and row.input > call.input:
            with self._rows.editing(row):  # It took in other replies that had the same id.
                row.set_counts(Counts.of(call))
                row.reporter = twins.RECORDS

    def _was_copied(self, row: Request, session: Session, call: events.Request) -> bool:
        """Whether the row's holder only repeated what `session` did."""
        holder = self._sessions.one(row.session_id)
        # A subagent's records may begin with a copy of its parent's.
        return session in self._sessions.origins_of(holder) or (
            call.secondhand and session in self._sessions.parents_of(holder)
        )

    def _has_restored_since(self, user_id: int, at: datetime) -> bool:
        """A call made after a run was saved cannot be in it, which spares live calls a search."""
        if user_id not in self._restored_until:
            restored = Request.objects.filter(user=user_id, restored=True)
            self._restored_until[user_id] = restored.aggregate(newest=Max("at"))["newest"]
        newest = self._restored_until[user_id]
        return newest is not None and at <= newest

    def _same_size(
        self, rows: QuerySet[Request], call: events.ModelCall, prefer: Session | None = None
    ) -> Request | None:
        """Where one side has no real id, a request can be recognised only by its counts."""
        self._rows.flush()
        same = rows.filter(input=call.input, output=call.output, cache_read=call.cache_read or 0)
        alike = self._rows.held(same.order_by("pk")[:100])
        own = [row for row in alike if prefer and row.session_id == prefer.pk]
        return next(iter(own or alike), None)

    def _new(
        self, session: Session, call: events.ModelCall, at: datetime, **flags: bool | str
    ) -> Request:
        # A saved run that names no model may have used any.
        model = call.model or ("" if flags.get("restored") else model_of(session))
        row = Request.blank(
            user_id=session.user_id,
            at=at,
            model=model,
            key=call.request,
            second_key=call.http_request or "",
            lower_bound=call.lower_bound,
            requests=1,
            input=call.input,
            output=call.output,
            cache_read=call.cache_read or 0,
            cache_write=call.cache_write or 0,
            reasoning=call.reasoning or 0,
            cache_write_1h=call.cache_write_1h or 0,
            web_searches=call.web_searches or 0,
            tier=call.tier or "",
            region=call.region or "",
            fill=call.fill,
            stated_cost=stated_cost(call.cost),
            contents=stored_contents.dumped(call),
            started_at=call.started_at,
            cache_life=call.cache_life,
            miss_cause=call.miss_cause,
            **flags,
        )
        self._place(row, session)
        row.provider = call.provider or row.provider
        self._rows.add(row)
        return row

    def _place(self, row: Request, session: Session) -> None:
        session.last_position += 1
        # Past the foreign key's descriptor, which would cost more than the rest of this.
        vars(row).update(session_id=session.id, position=session.last_position)
        meter = session.meter
        row.provider, row.project, row.agent = meter.provider, meter.project, meter.agent


def _adds_nothing(row: Request, call: events.Request) -> bool:
    same = (row.counts, row.lower_bound) == (Counts.of(call), call.lower_bound)
    return (
        same
        and bool(row.model)
        and bool(row.second_key or not call.http_request)
        and not call.provisional
        and all(getattr(row, name) == value for name, value in _details(row, call).items())
    )


def _raise_to(row: Request, call: events.ModelCall) -> None:
    row.set_counts(row.counts.highest(Counts.of(call)))
    row.lower_bound &= call.lower_bound
    row.model = row.model or call.model or ""
    row.second_key = row.second_key or call.http_request or ""
    vars(row).update(_details(row, call))


def _details(row: Request, call: events.ModelCall) -> dict[str, object]:
    """From both reports, since one source may know more than another."""
    return {
        "contents": stored_contents.better(row.contents, call),
        "started_at": row.started_at or call.started_at,
        "cache_life": row.cache_life or call.cache_life,
        "miss_cause": row.miss_cause or call.miss_cause,
        "provider": row.provider or call.provider or "",
        "cache_write_1h": max(row.cache_write_1h, call.cache_write_1h or 0),
        "web_searches": max(row.web_searches, call.web_searches or 0),
        "tier": row.tier or call.tier or "",
        "region": row.region or call.region or "",
        "fill": call.fill or row.fill,
        "stated_cost": max(row.stated_cost or 0, stated_cost(call.cost) or 0) or None,
    }
