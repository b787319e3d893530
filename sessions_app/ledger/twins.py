"""Finding the row of a call that another reporter knows by another id, from its counts and time."""

import json
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import lru_cache

from django.db.models import Q

from sessions_app.core.identity import RECORDS as RECORDS
from sessions_app.ledger import many_subagents
from sessions_app.ledger.family import below, namesakes
from sessions_app.ledger.request_rows import RequestRows
from sessions_app.models import Request, Session
from sessions_app.models.session_set import SessionSet
from ullage import events
from ullage.names import digest

OTLP, LIVE, PROXY = "otlp", "live", "proxy"
UNKNOWN = "-"
"""Stands, among a session's reporters, for those of rows that are older than that column."""

SLACK = timedelta(seconds=60)
SLOWEST_TOKENS_A_SECOND = 20
"""One reporter may stamp a reply as it begins, and another as it ends."""
WAIT_FOR_A_TOOL = timedelta(hours=1)
"""Older Codex writes a call down only once the tool that it asked for has been allowed and run."""


@lru_cache(maxsize=1024)
def reporter_of(source: str, via_otlp: bool, secondhand: bool, relayed: bool = False) -> str:
    """Two calls from one reporter are never taken for the same by their counts."""
    if relayed:
        return PROXY
    return OTLP if via_otlp else RECORDS if secondhand else f"{LIVE}{digest(source)[:8]}"


class TwinFinder:
    """Only within a session that a UUID names or a proxy reports, with its subagents."""

    def __init__(self, sessions: SessionSet, rows: RequestRows) -> None:
        self._sessions = sessions
        self._rows = rows

    def find(
        self, session: Session, call: events.Request, at: datetime, reporter: str
    ) -> Request | None:
        if not (head := self._shared_head(session, reporter)):
            return None
        self._rows.flush()
        self._sessions.save()
        heads = (
            namesakes([head])
            if head.global_id or session.global_id
            else Session.objects.filter(pk=head.pk)
        )
        if session is not head and session.global_id:
            # An earlier release stored a logged Codex subagent apart from its family.
            heads |= Session.objects.filter(user=session.user_id, global_id=session.global_id)
        rows = self._rows.held(
            _same_prompt({head.pk, *heads.values_list("pk", flat=True)}, session, call, at)
        )
        for row in rows:
            if aliases_of(row).get(reporter) == call.request:
                return row
        free = (
            row
            for row in rows
            if is_by_another(row, reporter)
            and reporter not in aliases_of(row)
            and _fits(row, call, at)
        )
        return min(free, key=lambda row: (abs(row.at - at), row.pk), default=None)

    def _shared_head(self, session: Session, reporter: str) -> Session | None:
        """The top of its family, if another has reported there. This reporter is noted too."""
        head = session if session.parent_id is None else self._sessions.parents_of(session)[-1]
        is_global = head.global_id or session.global_id
        if not (is_global or reporter == PROXY or PROXY in head.reporters):
            return None
        for member in (session, head):
            if reporter not in member.reporters:
                member.reporters = f"{member.reporters} {reporter}".strip()
                self._sessions.touch(member)
        if not is_global:
            return head  # Those that reported before the proxy did were not noted.
        if head.reporters == session.reporters == reporter:
            return None
        others = {*head.reporters.split(), *session.reporters.split()} - {reporter}
        return head if others - ({UNKNOWN} if reporter != OTLP else set()) else None


def _same_prompt(
    heads: set[int], session: Session, call: events.Request, at: datetime
) -> Iterable[Request]:
    near = Q(at__range=(at - WAIT_FOR_A_TOOL, at + WAIT_FOR_A_TOOL)) if call.at else Q()
    alike = Request.objects.filter(near, input=call.input, cache_read=call.cache_read or 0)
    alike = alike.exclude(key=call.request)
    if family := many_subagents.if_small(heads) if call.at else below(heads):
        return alike.filter(session__in=family)
    rows = list(alike.filter(user=session.user_id))
    members = many_subagents.among((row.session_id for row in rows), heads)
    return [row for row in rows if row.session_id in members]


def is_by_another(row: Request, reporter: str) -> bool:
    # Of the rows that name no reporter, only OpenTelemetry's could be told, and those were marked.
    return row.reporter != reporter and (bool(row.reporter) or reporter == OTLP)


def aliases_of(row: Request) -> dict[str, str]:
    return dict(json.loads(row.aliases)) if row.aliases else {}


def add_alias(row: Request, reporter: str, key: str) -> None:
    row.aliases = json.dumps(aliases_of(row) | {reporter: key})


def is_close(row: Request, call: events.ModelCall, at: datetime) -> bool:
    writing = timedelta(seconds=max(row.output, call.output) / SLOWEST_TOKENS_A_SECOND)
    return abs(row.at - at) <= SLACK + writing


def _fits(row: Request, call: events.Request, at: datetime) -> bool:
    same_reply = (
        row.output == call.output
        or (row.lower_bound and row.output < call.output)
        or (call.lower_bound and call.output < row.output)
    )
    later_key = row.key if row.at > at else call.request
    return same_reply and (is_close(row, call, at) or later_key.startswith("codex-"))
