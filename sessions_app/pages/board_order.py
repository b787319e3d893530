"""The order of a board: by urgency, then by creation, so that a row stays where the eye left it."""

from collections.abc import Mapping
from datetime import datetime

from django.db.models import F

from sessions_app.models import Session
from sessions_app.models.sessions import SessionQuerySet, sessions_numbered


class InOrder:
    """For a `Paginator`. Only the sessions of its page are read whole."""

    def __init__(
        self, among: SessionQuerySet, lifted: Mapping[int, int], *, are_most: bool
    ) -> None:
        """`lifted` gives, by id, an urgency that a session takes from a subagent.

        Unless they `are_most` of all sessions, it is quicker to sort them than to walk the index.
        """
        self._among, self._lifted = among, lifted
        self._urgency = F("urgency") if are_most else F("urgency") + 0

    def count(self) -> int:
        return self._among.count()

    def __getitem__(self, page: slice) -> list[Session]:
        keys = self._among.values_list("urgency", "created_at", "pk")
        first = keys.order_by(self._urgency, "-created_at", "-pk")[: page.stop]
        lifted = keys.filter(pk__in=self._lifted) if self._lifted else ()
        ids = [pk for _, _, pk in sorted({*first, *lifted}, key=self._place)[page]]
        sessions = sessions_numbered(ids)
        return [sessions[pk] for pk in ids if pk in sessions]

    def _place(self, key: tuple[int, datetime, int]) -> tuple[int, float, int]:
        urgency, created_at, pk = key
        return min(urgency, self._lifted.get(pk, urgency)), -created_at.timestamp(), -pk
