"""Storing stretches of an agent's own counter, which holds calls that it records nowhere else."""

from collections.abc import Sequence
from datetime import datetime

from sessions_app.core.ledger import Counts
from sessions_app.ledger.labels import stated_cost, without_window
from sessions_app.models import Claim, Session
from ullage.events import ModelTotals
from ullage.names import digest


def store(
    session: Session,
    totals: Counts,
    since: datetime,
    at: datetime,
    models: Sequence[ModelTotals] = (),
) -> None:
    """A later reading of the same stretch, under whichever source, raises its counts."""
    whole = _raise(session, "", totals, None, since, max(at, since))
    by_name: dict[str, tuple[Counts, int]] = {}
    for part in models:
        counts, cost = by_name.get(name := without_window(part.model), (Counts(), 0))
        by_name[name] = counts + Counts.of(part, 0), cost + (stated_cost(part.cost) or 0)
    by_name.pop("", None)
    for name, (counts, cost) in by_name.items():
        _raise(whole.session, name, counts, min(cost, 2**62) or None, since, whole.at)


def _raise(
    session: Session, model: str, counts: Counts, cost: int | None, since: datetime, at: datetime
) -> Claim:
    labels = {"project": session.meter.project, "agent": session.meter.agent, "model": model}
    if model:
        labels["provider"] = session.meter.provider
    claim, _ = Claim.objects.get_or_create(
        user_id=session.user_id,
        digest=digest(session.name, since.isoformat(), *filter(None, [model])),
        defaults={"session": session, "since": since, "at": at, "length": 0, "remainder": []}
        | labels,
    )
    claim.remainder, claim.until = counts.highest(Counts(*claim.remainder)).values(), None
    claim.stated_cost = max(cost or 0, claim.stated_cost or 0) or None
    claim.save()
    return claim
