"""Telling apart the sessions that go by one name."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone

from sessions_app.db.prepared import prepared
from sessions_app.models.sessions import RECENT, Session

TAILS = (4, 6, 8)
SHOWN_WHOLE = 12
"""An id as short as goose's `20261226_1` is easier to know whole."""


def short_ids(sessions: Iterable[Session]) -> dict[int, str]:
    """By id, what to show after each label. It is empty where the label is enough.

    Twins are sought among these and their users' recent sessions, so that a board, an alert and a
    report call a session the same.
    """
    listed = {session.pk: (session, session.look) for session in sessions}
    groups: defaultdict[str, dict[int, str]] = defaultdict(dict)
    users = {session.user_id for session, _ in listed.values()}
    looks = {look for _, look in listed.values()}
    for pk, look, name in _alike(users, looks, timezone.now() - RECENT):
        if pk not in listed:
            groups[look][pk] = name
    for pk, (session, look) in listed.items():
        groups[look][pk] = session.name

    tails = tuple({session.name[-TAILS[0] :] for session, _ in listed.values()})
    endings = {
        look: _endings(name for name in names.values() if name.endswith(tails))
        for look, names in groups.items()
    }
    return {
        pk: _own_ending(session, endings[look]) if len(groups[look]) > 1 else session.short_id
        for pk, (session, look) in listed.items()
    }


def full_name(session: Session, short_id: str) -> str:
    return f"{session.label} ({short_id})" if short_id else session.label


@prepared
def _alike(
    user_ids: set[int], looks: set[str], since: datetime
) -> QuerySet[Session, tuple[int, str, str]]:
    recent = Session.objects.filter(user__in=user_ids, updated_at__gte=since, archived_at=None)
    return recent.filter(label_start__in=looks).values_list("pk", "label_start", "name")


def _endings(names: Iterable[str]) -> Counter[str]:
    return Counter(name[-n:] for name in names for n in range(1, min(len(name), SHOWN_WHOLE) + 1))


def _own_ending(session: Session, endings: Counter[str]) -> str:
    """The end of its id, since ids that are ordered by time begin alike. Else its page's number."""
    name = session.name
    for ending in [name] if len(name) <= SHOWN_WHOLE else [name[-n:] for n in TAILS]:
        is_plain = ending.isascii() and ending.isprintable() and not set(ending) & set(" #")
        if endings[ending] == 1 and is_plain:
            return "" if ending == session.label else ending
    return f"#{session.pk}"
