"""The rows of a board. Each is drawn once for all the boards that show it alike."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from sessions_app.ledger.quotas.stops import QuotaStop, stops_of
from sessions_app.limits.lookup import conduct_of
from sessions_app.models import Session
from sessions_app.models.twins import short_ids
from sessions_app.pages.base import Fragment, draw
from sessions_app.pages.board_family import Row, budgets_over
from sessions_app.pages.meter import Gauge

DEEPEST_INDENT = 5

_MOST_KEPT = 4_000
_kept: dict[tuple[object, ...], tuple[int, Fragment]] = {}
"""Each row as last drawn, with its session's version then."""


class Place(NamedTuple):
    """What a row shows that does not come from its session alone."""

    depth: int
    folded: int
    owner: str
    stop: str | None
    quota_stop: QuotaStop | None
    short_id: str
    marked: bool


class Rows:
    def __init__(self, lines: list[Row], show_owners: bool, viewer_id: int | None) -> None:
        self._viewer_id, sessions = viewer_id, [session for session, _, _ in lines]
        stops, quota_stops = budgets_over(sessions), stops_of(sessions, timezone.now())
        ids = short_ids(sessions)
        self.places = {
            session.pk: Place(
                depth=min(depth, DEEPEST_INDENT),
                folded=folded,
                owner=session.user.username if show_owners else "",
                stop=stops.get(session.pk),
                quota_stop=quota_stops.get(session.pk),
                short_id=ids[session.pk],
                marked=session.is_unseen_by(self._viewer_id),
            )
            for session, depth, folded in lines
        }
        self.drawn = tuple(_row(session, self.places[session.pk]) for session in sessions)
        self.have_budgets = bool(stops)
        self.have_failed = any(session.meter.has_failed for session in sessions)

    def with_fresh(self, sessions: Iterable[Session]) -> tuple[Fragment, ...]:
        """All of them, after drawing these again in the places that they have."""
        rows = dict(zip(self.places, self.drawn, strict=True))
        for session in sessions:
            stop = stops_of([session], timezone.now()).get(session.pk)
            self.have_failed |= session.meter.has_failed
            place = self.places[session.pk]._replace(
                quota_stop=stop, marked=session.is_unseen_by(self._viewer_id)
            )
            self.places[session.pk], rows[session.pk] = place, _row(session, place)
        self.drawn = tuple(rows.values())
        return self.drawn

    @property
    def marked(self) -> int:
        return sum(place.marked for place in self.places.values())

    @property
    def resets(self) -> list[datetime | None]:
        return [place.quota_stop.resets_at for place in self.places.values() if place.quota_stop]


def _row(session: Session, place: Place) -> Fragment:
    key = (session.pk, session.created_at, place, conduct_of(session))
    if (kept := _kept.get(key)) and kept[0] == session.version:
        return kept[1]
    if len(_kept) > _MOST_KEPT:
        _kept.clear()
    context = {"session": session, "meter": session.meter, "gauge": Gauge.of(session)}
    row = draw("board/_row.jinja", context | place._asdict())
    _kept[key] = (session.version, row)
    return row
