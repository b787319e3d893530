"""A session's meter, as the templates draw it."""

from dataclasses import dataclass, field

from sessions_app.core.disputes import explain
from sessions_app.core.forecast import TurnsLeft
from sessions_app.core.ladder import Limit
from sessions_app.core.warnings import COMPACTS_SOON, warnings
from sessions_app.limits.lookup import conduct_of
from sessions_app.models import Session
from sessions_app.models.sessions import NEAR_LIMIT as NEAR_LIMIT
from ullage import meter_text

BANDS = meter_text.BANDS

_POINT_ORIGINS = {
    "agent": "as the agent says",
    "observed": "where this agent last did",
    "habit": "this agent's default",
}


@dataclass(frozen=True, slots=True)
class Gauge:
    used: int | None
    limit: Limit
    sentences: list[str]
    warnings: dict[str, str] = field(default_factory=dict)
    readings: tuple[int, ...] = ()
    tokens_left: int | None = None
    turns_left: TurnsLeft | None = None

    @classmethod
    def of(cls, session: Session) -> "Gauge":
        meter, conduct = session.meter, conduct_of(session)
        limit = meter.limit
        sentences = explain(limit, meter.used, conduct)
        return cls(
            meter.used,
            limit,
            sentences,
            warnings(meter, conduct),
            meter.trend,
            meter.tokens_left,
            meter.turns_left,
        )

    @property
    def harm(self) -> tuple[str, str] | None:
        """The warning that matters more than the turns left."""
        return next((pair for pair in self.warnings.items() if pair[0] != COMPACTS_SOON), None)

    @property
    def trend_line(self) -> str:
        """Points in a box of 100 by 100. A small change is drawn small."""
        if len(self.readings) < 2:
            return ""
        low, high = min(self.readings), max(self.readings)
        span, step = (
            max(high - low, (self.limit.tokens or high) / 8, 1),
            100 / (len(self.readings) - 1),
        )
        middle = (low + high) / 2
        return " ".join(
            f"{n * step:.0f},{50 - (used - middle) / span * 100:.0f}"
            for n, used in enumerate(self.readings)
        )

    @property
    def percent(self) -> int | None:
        """Rounded down, so that 100% means full."""
        if self.used is None or self.limit.tokens is None:
            return None
        return meter_text.percent_of(self.used, self.limit.tokens)

    @property
    def width(self) -> str:
        share = (self.used or 0) / self.limit.tokens if self.limit.tokens else 0
        return f"{min(share, 1):.2%}"

    @property
    def mark(self) -> str:
        """Where on the bar the agent compacts."""
        point, tokens = self.limit.compacts_at, self.limit.tokens
        return f"{point / tokens:.2%}" if point and tokens else ""

    @property
    def point_note(self) -> str:
        point = self.limit.point
        return (
            f"Compacts at about {point.tokens:,}, {_POINT_ORIGINS[point.origin]}" if point else ""
        )

    @property
    def band(self) -> str:
        full_at = self.limit.full_at
        return meter_text.band(meter_text.percent_of(self.used or 0, full_at) if full_at else 0)

    @property
    def stops_early(self) -> bool:
        """The agent compacts before the limit."""
        return self.limit.full_at != self.limit.tokens

    @property
    def turns_help(self) -> bool:
        left = self.turns_left
        return left is not None and not meter_text.is_too_wide(left.low, left.high)

    @property
    def left(self) -> str:
        turns = (self.turns_left.low, self.turns_left.high) if self.turns_left else ()
        return meter_text.what_is_left(self.tokens_left, *turns)

    @property
    def left_note(self) -> str:
        left, end = self.turns_left, "the agent compacts" if self.stops_early else "the limit"
        turns = f", likely {meter_text.turns(left.low, left.high)}" if left else ""
        return f"{self.tokens_left or 0:,} tokens until {end}{turns}"

    @property
    def room(self) -> int:
        return (self.limit.tokens or 0) - (self.used or 0)

    @property
    def excess(self) -> int:
        return -self.room

    @property
    def other_figure(self) -> tuple[str, int] | None:
        """The side of a dispute that is not in force."""
        if (contested := self.limit.contested) and contested != self.limit.origin:
            return contested, self.limit.candidates[contested]
        if set(self.limit.disputes) <= {"overfull", "disproved"}:
            return None
        sides = [(o, t) for o, t in self.limit.candidates.items() if t != self.limit.tokens]
        return next(((o, t) for o, t in sides if o in ("agent", "served", "advertised")), None)
