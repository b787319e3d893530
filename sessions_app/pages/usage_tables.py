"""The usage page's tables by model, project, person and so on, and its table of sessions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from sessions_app.ledger.report import Line
from sessions_app.ledger.top_sessions import SessionLine
from sessions_app.models import Session
from sessions_app.pages.comparison import Change, cost_in
from sessions_app.pages.table_order import Order

ROWS_SHOWN = 8


@dataclass(frozen=True, slots=True)
class Share:
    name: str
    href: str
    line: Line
    of_tokens: str
    of_cost: str
    tokens_change: Change | None = None
    cost_change: Change | None = None


class ShareTables:
    def __init__(self, total: Line, currency: str, order: Order) -> None:
        self._total, self._currency = total, currency
        self._values: dict[str, Callable[[Share], Any]] = {
            "name": lambda share: share.name.casefold(),
            "tokens": lambda share: share.line.counts.tokens,
            "cost": lambda share: cost_in(share.line, currency),
            "cached": lambda share: share.line.cache_hit_rate,
            "tokens_change": lambda share: share.tokens_change and share.tokens_change.ratio,
            "cost_change": lambda share: share.cost_change and share.cost_change.ratio,
        }
        self.order = order.among(self._values, "tokens")

    def rows(
        self, lines: Iterable[tuple[str, str, Line, Line | None]], link_to_all: str | None
    ) -> list[Share]:
        """Each has a name, a link, and its usage now and before. With no link, all are shown."""
        pairs = [(self._share(*line), line[3]) for line in lines]
        pairs = self.order.apply(pairs, {self.order.column: lambda pair: self._value(pair[0])})
        if link_to_all is None or len(pairs) <= ROWS_SHOWN + 1:
            return [share for share, _ in pairs]
        rest, rest_before = Line(), Line()
        for share, before in pairs[ROWS_SHOWN:]:
            rest.absorb(share.line)
            rest_before.absorb(before or Line())
        name = f"{len(pairs) - ROWS_SHOWN:,} others"
        others = self._share(name, link_to_all, rest, pairs[0][1] and rest_before)
        return [*(share for share, _ in pairs[:ROWS_SHOWN]), others]

    def _value(self, share: Share) -> Any:
        return self._values[self.order.column](share)

    def _share(self, name: str, href: str, line: Line, before: Line | None) -> Share:
        tokens, cost = self._total.counts.tokens or 1, self._total.costs.get(self._currency) or 1
        return Share(
            name,
            href,
            line,
            f"{line.counts.tokens / tokens:.2%}",
            f"{line.costs.get(self._currency, 0) / cost:.2%}",
            Change.of_tokens(line, before) if before else None,
            Change.of_cost(line, before, self._currency) if before else None,
        )


def session_columns(currency: str) -> dict[str, Callable[[tuple[Session, SessionLine]], Any]]:
    return {
        "name": lambda row: row[0].label.casefold(),
        "model": lambda row: row[1].models,
        "requests": lambda row: row[1].counts.requests,
        "tokens": lambda row: row[1].counts.tokens,
        "cached": lambda row: row[1].cache_hit_rate,
        "cost": lambda row: cost_in(row[1], currency),
        "heard": lambda row: row[0].updated_at,
    }
