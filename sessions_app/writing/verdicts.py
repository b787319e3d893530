"""Recording corrections, and noting when a dropped figure is accepted after all."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple, cast

from sessions_app.core.effects import Verdict
from sessions_app.core.ladder import Origin
from sessions_app.core.meter import Meter
from sessions_app.limits.lookup import Lookup
from sessions_app.models import Correction, Session

Subject = tuple[int, str]
"""The registered provider's id, and the model, that a correction is about."""


class _Taken(NamedTuple):
    """A meter that has just taken new figures."""

    session_id: int
    meter: Meter
    at: datetime


class Verdicts:
    """One job's corrections, gathered until `save`."""

    def __init__(self, limits: Lookup) -> None:
        self._limits = limits
        self._log: list[Correction | _Taken] = []

    def add(
        self, session: Session, verdict: Verdict, at: datetime, subject: Subject | None
    ) -> None:
        provider_id, model = subject or (None, verdict.model)
        row = Correction(
            session=session,
            at=at,
            tokens=verdict.tokens,
            replaced=verdict.replaced,
            origin=verdict.origin,
            outcome=verdict.outcome,
            reason=verdict.reason or "",
            provider_id=provider_id,
            model=model,
        )
        if verdict.outcome == "dropped":
            asked = self._limits.provider_numbered(provider_id) if provider_id else None
            row.for_provider = asked.name if asked else verdict.provider or session.meter.provider
            row.for_model = model or session.meter.served_name
        self._log.append(row)

    def watch(self, session: Session, meter: Meter, at: datetime) -> None:
        """Before the session takes this meter."""
        before = session.meter
        if meter.facts is not before.facts or meter.agent_size != before.agent_size:
            may_have_dropped = meter.epoch > 1 or before.suspicion.dropped
            if may_have_dropped and not meter.closed:
                self._log.append(_Taken(session.pk, meter, at))

    def save(self) -> None:
        dropped: defaultdict[int, list[Correction]] = defaultdict(list)
        if watched := {one.session_id for one in self._log if isinstance(one, _Taken)}:
            stored = Correction.objects.filter(outcome="dropped", accepted_at=None)
            for row in stored.filter(session__in=watched):
                dropped[row.session_id].append(row)
        for one in self._log:
            if isinstance(one, _Taken):
                self._accept(dropped[one.session_id], one)
            elif one.outcome == "dropped":
                dropped[one.session_id].append(one)
        Correction.objects.bulk_create(one for one in self._log if isinstance(one, Correction))

    def _accept(self, rows: list[Correction], taken: _Taken) -> None:
        for row in rows:
            if not row.accepted_at and self._holds(taken.meter, row):
                row.accepted_at = max(taken.at, row.at)
                if row.pk:
                    row.save(update_fields=["accepted_at"])

    def _holds(self, meter: Meter, row: Correction) -> bool:
        """The same figure, for the same model: another model's equal window is a coincidence."""
        if meter.limit.candidates.get(cast(Origin, row.origin)) != row.tokens:
            return False
        if row.provider_id:
            provider = self._limits.provider_named(meter.provider)
            if provider is None or provider.pk != row.provider_id:
                return False
            return provider.canonical(row.model) == provider.canonical(meter.served_name)
        is_same_provider = row.for_provider.casefold() in ("", meter.provider.casefold())
        return is_same_provider and row.for_model == meter.served_name
