"""What a row of usage takes from its session and from its sender."""

from decimal import Decimal

from sessions_app.core.ledger import pico
from sessions_app.models import Session
from sessions_app.models.ledger import Usage

MOST_FOR_ONE_ROW = 1_000_000
"""Dollars. Much more would overflow a column."""


def stated_cost(amount: Decimal | None) -> int | None:
    return pico(min(amount, Decimal(MOST_FOR_ONE_ROW))) if amount else None


def without_window(model: str) -> str:
    """Claude Code's `[1m]` asks for a window, and its requests leave that out."""
    return model.removesuffix("[1m]")


def model_of(session: Session) -> str:
    return without_window(session.meter.resolved_model or session.meter.served_name)


def labels_of(session: Session) -> dict[str, str]:
    meter = session.meter
    named = {"provider": meter.provider, "project": meter.project, "agent": meter.agent}
    return {**named, "model": model_of(session)}


def fill_blanks(row: Usage, labels: dict[str, str]) -> None:
    for name, value in labels.items():
        setattr(row, name, getattr(row, name) or value)
