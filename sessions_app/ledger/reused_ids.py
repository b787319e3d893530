"""Giving a call a key of its own, where its server has used its id for other calls too."""

import re
from datetime import datetime
from typing import TypeVar

from django.db.models import Q

from sessions_app.core.identity import is_reused
from sessions_app.ledger.request_rows import RequestRows
from sessions_app.ledger.twins import RECORDS, is_close
from sessions_app.models import Request, Session
from sessions_app.models.session_set import SessionSet
from ullage import events
from ullage.names import digest

SHORTEST_RANDOM_ID = 16
_VARIANT = re.compile(r"~[0-9a-f]{32}")
"""What tells apart the replies that share an id."""

Call = TypeVar("Call", bound=events.ModelCall)


class ReusedIds:
    def __init__(self, sessions: SessionSet, rows: RequestRows) -> None:
        self._sessions = sessions
        self._rows = rows

    def rekeyed(self, session: Session, call: Call, at: datetime, reporter: str) -> Call:
        """The call as it is, or with the key of its row, which is then in hand if it exists."""
        if is_reused(call.request) or is_reused(call.http_request):
            return self._from_small_pool(session, call, at, reporter)
        row = self._rows.filed_under(session.user_id, call.request)
        if reporter != RECORDS:
            return call
        is_another = row is not None and self._is_another_reply(row, session, call)
        is_unknown_variant = row is None and _VARIANT.search(call.request)
        if (is_another or is_unknown_variant) and (copy := self._copy_of(session, call)):
            return call.model_copy(update={"request": copy.key})
        if is_another:
            key = f"{call.request[:200]}~{digest(call.input, call.at)}"
            self._rows.held(Request.objects.filter(user=session.user_id, key=key))
            return call.model_copy(update={"request": key})
        return call

    def _copy_of(self, session: Session, call: events.ModelCall) -> Request | None:
        """A file's first reply keeps the plain id, and a fork's file may begin at any reply."""
        if call.at is None:
            return None
        self._rows.flush()
        alike = Request.objects.filter(user=session.user_id, at=call.at, input=call.input)
        plain = _VARIANT.sub("", call.request)
        return next((r for r in self._rows.held(alike) if _VARIANT.sub("", r.key) == plain), None)

    def _from_small_pool(self, session: Session, call: Call, at: datetime, reporter: str) -> Call:
        """The id identifies nothing, but with the same counts it joins two reports of a call."""
        pooled = call.request if is_reused(call.request) else call.http_request
        key = call.request
        if key == pooled:
            key = f"{pooled}-{digest(call.input, call.output, call.at or session.name)}"
        self._rows.flush()
        alike = Request.objects.filter(user=session.user_id, input=call.input, output=call.output)
        rows = self._rows.held(
            alike.filter(Q(key=pooled) | Q(second_key=pooled) & ~Q(second_key=""))
        )
        if not any(row.key == key for row in rows):
            # A saved run has no times, and no reporter is known of it or of an old row.
            same = (
                row
                for row in rows
                if not (row.reporter and reporter)
                or (row.reporter != reporter and is_close(row, call, at))
            )
            key = next((row.key for row in same), key)
        return call.model_copy(update={"request": key, "http_request": pooled})

    def _is_another_reply(self, row: Request, session: Session, call: events.ModelCall) -> bool:
        """A relay may give every reply one id. All copies of one reply have its time and prompt."""
        if row.reporter not in (RECORDS, "") or call.at in (None, row.at):
            return False
        if row.second_key and row.second_key == call.http_request:
            return False
        if row.input != call.input:
            return True
        if len(call.request) >= SHORTEST_RANDOM_ID or row.restored:
            return False
        return self._lineage(session).isdisjoint(self._lineage(self._sessions.one(row.session_id)))

    def _lineage(self, session: Session) -> set[Session]:
        return {session, *self._sessions.parents_of(session), *self._sessions.origins_of(session)}
