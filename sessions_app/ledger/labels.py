"""What a row of usage takes from its session and from its sender."""

from decimal import Decimal
from typing import NamedTuple

from sessions_app.core.ledger import pico
from sessions_app.core.meter import Meter
from sessions_app.models import Session
from sessions_app.models.ledger import Usage
from ullage.wire import LONG_CONTEXT

MOST_FOR_ONE_ROW = 1_000_000
"""Dollars. Much more would overflow a column."""


class Labels(NamedTuple):
    provider: str
    model: str
    project: str
    agent: str

    @classmethod
    def of(cls, row: Usage) -> "Labels":
        return cls(row.provider, row.model, row.project, row.agent)


def stated_cost(amount: Decimal | None) -> int | None:
    return pico(min(amount, Decimal(MOST_FOR_ONE_ROW))) if amount else None


def without_window(model: str) -> str:
    """Claude Code's `[1m]` asks for a window, and its requests leave that out."""
    return model.removesuffix(LONG_CONTEXT)


def model_of(session: Session) -> str:
    return model_in(session.meter)


def model_in(meter: Meter) -> str:
    return without_window(meter.resolved_model or meter.served_name)


def labels_of(session: Session) -> dict[str, str]:
    meter = session.meter
    named = {"provider": meter.provider, "project": meter.project, "agent": meter.agent}
    return {**named, "model": model_of(session)}


def fill_blanks(row: Usage, labels: dict[str, str]) -> None:
    for name, value in labels.items():
        setattr(row, name, getattr(row, name) or value)
