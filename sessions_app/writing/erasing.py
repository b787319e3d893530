"""Deleting a session on a server that keeps spend: all goes but what the totals are made of."""

import json
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce

from sessions_app.ledger.family import below
from sessions_app.models import Alert, Deletion, Event, Request, Session, ToolUse
from sessions_app.writing import deleted_sessions
from sessions_app.writing.unit_of_work import UnitOfWork
from ullage import events

ROWS_PER_STEP = 200

_TELLING = ("title", "branch", "metadata", "tool", "items", "cleared", "account", "host")
"""The fields of an event that say what the work was. The rest decide how its usage counts."""


def keeps_spend() -> bool:
    return bool(settings.ULLAGE_DELETED_SPEND == "keep")


def hide_session(pk: int, total: int, work: UnitOfWork) -> Deletion | None:
    """With its subagents. None if it is gone already. Its budget stays, in case it goes on."""
    if not Session.objects.filter(pk=pk, erased_at=None).exists():
        return None
    members = work.sessions.by_id(below({pk}))
    deleted_sessions.remember(members.values(), work.now)
    for session in members.values():
        session.erased_at = session.archived_at = work.now
        session.chosen_title, session.unseen = "", False
        session.meter = replace(session.meter, title="", branch="", metadata={}, tool="")
        session.meter = replace(session.meter, account="", signs=None, sender_limit=None)
        work.sessions.touch(session)
    Alert.objects.filter(session__in=members).delete()
    work.changes.alerts = True
    progress = {"sessions": list(members), "last_event": 0}
    return Deletion.objects.create(user_id=members[pk].user_id, erasing=progress, total=total)


def bears_on_spend(event: events.Event, *, is_from_before: bool) -> bool:
    """Of an event that does not bring its session back. States say where its turns began."""
    if isinstance(event, events.UsageUpdate):
        return event.cost is not None
    is_usage = event.type in ("request", "aggregate", "cost_update")
    return is_usage or (event.type == "state" and is_from_before)


def stripped(event: events.Event) -> events.Event:
    sent = _without_telling(event.model_dump(mode="json", exclude_unset=True))
    # An `open` loses its id, so that an import can name the session again.
    return events.parse_event(sent | {"id": None} if event.type == "open" else sent)


def erase_some(progress: dict[str, Any]) -> int:
    """Returns how many rows it dealt with, and moves `progress` on."""
    ids = progress["sessions"]
    # In this order, since what tools added is worked out from the other two.
    if some := _first(_before_deletion(Request, ids).exclude(contents=None)):
        return int(Request.objects.filter(pk__in=some).update(contents=None))
    later = _before_deletion(Event, ids).filter(pk__gt=progress["last_event"])
    if rows := list(later.order_by("pk")[:ROWS_PER_STEP]):
        Event.objects.bulk_update([one for one in rows if _strip(one)], ["data", "key"])
        progress["last_event"] = rows[-1].pk
        return len(rows)
    return ToolUse.objects.filter(pk__in=_first(_before_deletion(ToolUse, ids))).delete()[0]


def _before_deletion(table: Any, ids: list[int]) -> QuerySet[Any]:
    """A session may have gone on meanwhile, or have been imported again."""
    deleted_at = Coalesce(F("session__erased_at"), F("session__deleted_until"))
    rows: QuerySet[Any] = table.objects.filter(session__in=ids, at__lte=deleted_at)
    return rows


def _first(rows: QuerySet[Any]) -> list[int]:
    return list(rows.values_list("pk", flat=True)[:ROWS_PER_STEP])


def _strip(event: Event) -> bool:
    """Returns whether that changed it."""
    sent = event.sent
    if (kept := _without_telling(sent)) == sent:
        return False
    event.data = json.dumps(kept, separators=(",", ":"), ensure_ascii=False)
    if event.type in ("open", "configure"):
        event.key = ""  # So that an import can name the session again.
    return True


def _without_telling(sent: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in sent.items() if name not in _TELLING}
    if isinstance(calls := kept.get("requests"), list):
        kept["requests"] = [_without_telling(call) for call in calls]
    return kept
