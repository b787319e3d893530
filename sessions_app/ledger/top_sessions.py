"""Which sessions a slice of usage came from. Tallies name no session, so this reads the rows."""

import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from django.db.models import F, Q, Sum

from sessions_app.core.ledger import Counts
from sessions_app.ledger.family import SUMS
from sessions_app.ledger.report import Line, Slice
from sessions_app.ledger.tallies import SPLIT, rejoined
from sessions_app.models import Charge, Claim, Request, Session, Turn


@dataclass(slots=True)
class SessionLine(Line):
    """With the names that the usage had, since the session may have switched since."""

    tokens_by_label: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By model and agent."""

    @property
    def models(self) -> list[str]:
        return self._names(0)

    @property
    def agents(self) -> list[str]:
        return self._names(1)

    def _names(self, place: int) -> list[str]:
        names = (label[place] for label, _ in self.tokens_by_label.most_common())
        return list(dict.fromkeys(filter(None, names)))


def top_sessions(usage: Slice, most: int) -> tuple[list[tuple[Session, SessionLine]], int]:
    """Those that used the most tokens, and how many there are in all."""
    lines = lines_by_session(usage)
    largest = sorted(lines, key=lambda pk: (-lines[pk].counts.tokens, pk))[:most]
    sessions = Session.objects.select_related("user").in_bulk(largest)
    return [(sessions[pk], lines[pk]) for pk in largest if pk in sessions], len(lines)


def all_sessions(usage: Slice) -> list[tuple[Session, SessionLine]]:
    return top_sessions(usage, sys.maxsize)[0]


def lines_by_session(usage: Slice) -> dict[int, SessionLine]:
    lines: defaultdict[int, SessionLine] = defaultdict(SessionLine)
    money = {"coarse": Sum(F("cost") / SPLIT), "fine": Sum(F("cost") % SPLIT)}
    requests = Request.objects.filter(usage.rows)
    grouped = requests.values(
        "session", "model", "agent", "lower_bound", "billed_by", unpriced=Q(cost=None)
    )
    row: Any
    for row in grouped.annotate(**SUMS, **money):
        cost = None if row["unpriced"] else rejoined(row["coarse"], row["fine"])
        alike = Request(cost=cost, lower_bound=row["lower_bound"], billed_by=row["billed_by"])
        kind, currency, amount = alike.share()
        counts = Counts(*(int(row[name]) for name in SUMS))
        lines[row["session"]].add(kind, row["model"], currency, counts, amount)
        lines[row["session"]].tokens_by_label[row["model"], row["agent"]] += counts.tokens
    for model in (Turn, Claim, Charge):
        for other in model.objects.filter(usage.rows).iterator():
            if (share := other.share()) and (share[2] or other.counts.tokens):
                line = lines[other.session_id]
                line.add(share[0], other.model, share[1], other.counts, share[2])
                line.tokens_by_label[other.model, other.agent] += other.counts.tokens
    return lines
