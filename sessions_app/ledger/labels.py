"""The names by which reports group a row of usage."""

from sessions_app.models import Session
from sessions_app.models.ledger import Usage


def model_of(session: Session) -> str:
    return session.meter.resolved_model or session.meter.served_name


def labels_of(session: Session) -> dict[str, str]:
    meter = session.meter
    named = {"provider": meter.provider, "project": meter.project, "agent": meter.agent}
    return {**named, "model": model_of(session)}


def fill_blanks(row: Usage, labels: dict[str, str]) -> None:
    for name, value in labels.items():
        setattr(row, name, getattr(row, name) or value)
