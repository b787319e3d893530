"""Naming each turn's provider and model as of its own time, where events came out of order."""

from contextlib import suppress
from datetime import datetime

from django.db.models import Q

from sessions_app.core.meter import Meter
from sessions_app.core.server_events import OrderJudged
from sessions_app.core.transition import transition
from sessions_app.ledger.labels import model_in
from sessions_app.models import Charge, Session, Turn
from sessions_app.writing.history import parsed
from sessions_app.writing.writers import Writers
from ullage.events import Event, InvalidEvent

_STEERING = ("open", "configure", "state", "close")

Names = tuple[str, str]
"""A provider and a model."""


class LateLabels:
    """A row takes the meter's names as it arrives. Those in doubt are put right at `save`."""

    def __init__(self, writers: Writers) -> None:
        self._writers = writers
        self._since: dict[int, datetime] = {}

    def note(self, session: Session, event: Event, at: datetime, newest: datetime) -> None:
        """`newest` is the time of the session's latest event before this one came."""
        if event.secondhand or event.type not in (*_STEERING, "usage_update"):
            return
        is_late = bool(event.at) and at < newest
        if is_late and not session.meter.out_of_order:
            self._writers.meters.tell(session, OrderJudged(out_of_order=True))
        if is_late or (session.meter.out_of_order and getattr(event, "usage", None)):
            self._since[session.id] = min(at, self._since.get(session.id, at))

    def save(self) -> None:
        """The history must be written first."""
        for pk, session in self._writers.sessions.by_id(self._since).items():
            # Only turn usage is priced by its session's names.
            if session.totals.turn_reports:
                self._relabel(session, self._since[pk])

    def _relabel(self, session: Session, since: datetime) -> None:
        ledger = self._writers.ledger
        ledger.flush()
        at_the_time, in_the_end = _replay(session)
        # Thinned history may have lost the reading that resolved a turn's model.
        thinned = Session.objects.values_list("thinned_until", flat=True).get(pk=session.pk)
        later = Q(at__gte=max(since, thinned or since))
        rows: list[Turn | Charge] = [*session.turns.filter(later), *session.charges.filter(later)]
        for row in rows:
            provider, model = at_the_time.get(row.at, ("", ""))
            names = (provider or row.provider, model or row.model)
            if names != (row.provider, row.model):
                ledger.relabel(row, *names)
        if in_the_end == _names_in(session.meter):
            self._writers.meters.tell(session, OrderJudged(out_of_order=False))


def _replay(session: Session) -> tuple[dict[datetime, Names], Names]:
    """The names at each report of usage or cost, and after the last event."""
    meter, names = Meter(), {}
    telling = Q(type__in=_STEERING) | Q(data__contains='model":') | Q(data__contains='cost":')
    for at, data in session.events.filter(telling).order_by("at", "pk").values_list("at", "data"):
        with suppress(InvalidEvent):  # What an earlier release took may be refused today.
            event = parsed(data)
            meter, _ = transition(meter, event, at)
            if getattr(event, "usage", None) or getattr(event, "cost", None):
                names[at] = _names_in(meter)
    return names, _names_in(meter)


def _names_in(meter: Meter) -> Names:
    return meter.provider, model_in(meter)
