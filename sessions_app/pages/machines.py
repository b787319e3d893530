"""The machines that report, as their own word, their watchers and their sessions show them."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.contrib.auth.models import User
from django.db.models import Max

from sessions_app.models import Machine, Session, Token, Watcher
from sessions_app.models.viewer import Viewer, server_midnight
from ullage.meter_text import agent_label

SILENT_AFTER = timedelta(days=3)
"""Longer than a weekend."""
CLOSING = timedelta(minutes=1)
"""A revoked token's watcher is last heard of as its socket ends."""
LISTED_FOR = timedelta(days=90)
"""One that is known only by its sessions, such as a container, leaves the list then."""


@dataclass(slots=True)
class MachineRow:
    user: User
    source: str
    heard_at: datetime
    in_full: bool
    """Otherwise the viewer gets neither its name, nor any time of day."""
    token: Token | None = None
    version: str = ""
    agents: set[str] = field(default_factory=set)
    is_watched: bool | None = None
    """None where no watcher is expected."""
    state: str = ""

    @property
    def agent_labels(self) -> list[str]:
        return sorted({agent_label(agent) for agent in self.agents if agent})


def machines_of(viewer: Viewer, now: datetime) -> list[MachineRow]:
    """The silent first."""
    people = viewer.people.filter(is_active=True).in_bulk()
    rows: dict[tuple[int, str], MachineRow] = {}

    def row_of(user_id: int, source: str, heard_at: datetime) -> MachineRow:
        new = MachineRow(people[user_id], source, heard_at, viewer.sees_any({user_id}))
        row = rows.setdefault((user_id, source), new)
        row.heard_at = max(row.heard_at, heard_at)
        return row

    for watcher in Watcher.objects.filter(user__in=people).select_related("token"):
        row = row_of(watcher.user_id, watcher.source, watcher.heard_at)
        row.token, row.is_watched = watcher.token, not watcher.missing
    for machine in Machine.objects.filter(user__in=people).select_related("token"):
        row = row_of(machine.user_id, machine.source, machine.heard_at)
        row.version, row.agents = machine.version, set(machine.agents)
        row.token = (
            machine.token if row.token is None or machine.heard_at >= row.heard_at else row.token
        )
    sessions = Session.objects.filter(user__in=people, updated_at__gt=now - LISTED_FOR)
    for one in sessions.values("user", "source", "agent").annotate(at=Max("updated_at")):
        row_of(one["user"], one["source"], one["at"]).agents.add(one["agent"])
    for row in rows.values():
        if not row.in_full:
            row.heard_at = server_midnight(row.heard_at)
        row.state = _state(row, now)
    return sorted(rows.values(), key=lambda r: (r.state != "silent", r.user.username, r.heard_at))


def _state(row: MachineRow, now: datetime) -> str:
    # It may have gone on with a token that it never told this page of.
    if row.token and row.token.revoked_at and row.heard_at <= row.token.revoked_at + CLOSING:
        return "revoked"
    if row.heard_at < now - SILENT_AFTER - timedelta(days=not row.in_full):
        return "silent"
    if row.in_full and row.is_watched is not None:
        return "connected" if row.is_watched else "watcher away"
    return "reporting"
