"""Where each user's agents have been seen to compact by themselves."""

from datetime import datetime

from django.db.models import Q, QuerySet

from sessions_app.core.agents import canonical
from sessions_app.db.prepared import prepared
from sessions_app.models import ObservedPoint, Session

MOST_WINDOWS = 12
"""Every meter carries its agent's points, and senders choose the windows."""

Points = tuple[tuple[int, int], ...]
Owner = tuple[int, str]
"""A user's id, and an agent's canonical name."""


def owner_of(session: Session) -> Owner:
    return session.user_id, canonical(session.meter.agent)


class ObservedPoints:
    """Serves one transaction, reading each agent's points once."""

    def __init__(self) -> None:
        self.changed: set[Owner] = set()
        self._read: dict[Owner, Points] = {}

    def of(self, session: Session) -> Points:
        user_id, agent = owner = owner_of(session)
        if not agent:
            return session.meter.facts.compaction_points
        if owner not in self._read:
            self._read[owner] = tuple(sorted(_newest_points(user_id, agent)))
        return self._read[owner]

    def learn(self, session: Session, window: int, fill: int, at: datetime) -> Points:
        """Returns the session's points. History may come in any order, and the newest counts."""
        user_id, agent = owner = owner_of(session)
        if not agent:
            return ((window, fill),)  # Nothing says which other sessions are the same agent's.
        seen = {"tokens": fill, "at": at}
        row, is_new = ObservedPoint.objects.get_or_create(
            user_id=user_id, agent=agent, window=window, defaults=seen
        )
        if is_new or ObservedPoint.objects.filter(pk=row.pk, at__lte=at).update(**seen):
            self.changed.add(owner)
            self._read.pop(owner, None)
        return self.of(session)

    def take_back(self, session: Session, fill: int, window: int | None) -> None:
        """Forget what the session taught at a fill, or with a window, that it never had."""
        user_id, agent = owner = owner_of(session)
        times = session.compactions.filter(automatic=True).values("at")
        rows = ObservedPoint.objects.filter(user_id=user_id, agent=agent)
        if rows.filter(Q(tokens=fill) | Q(window=window, at__in=times)).delete()[0]:
            self.changed.add(owner)
            self._read.pop(owner, None)


@prepared
def _newest_points(user_id: int, agent: str) -> QuerySet[ObservedPoint, tuple[int, int]]:
    rows = ObservedPoint.objects.filter(user=user_id, agent=agent).order_by("-at")
    return rows.values_list("window", "tokens")[:MOST_WINDOWS]
