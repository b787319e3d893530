"""Money and shares as the pages write them."""

from decimal import Decimal

from sessions_app.ledger.report import Line
from ullage import meter_text

DASH = "–"


def money(amount: Decimal | None, currency: str) -> str:
    return DASH if amount is None else meter_text.money(amount, currency)


def costs(line: Line) -> str:
    """Currencies side by side. Usage with no price makes it a floor, and is never free."""
    text = " + ".join(money(amount, currency) for currency, amount in sorted(line.costs.items()))
    if line.unpriced_models:
        return f"≥ {text}" if text else "unpriced"
    return text or DASH


def percent(share: float | None) -> str:
    return DASH if share is None else f"{int(share * 100)}%"
