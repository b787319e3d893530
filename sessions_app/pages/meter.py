"""A session's meter, as the templates draw it."""

from dataclasses import dataclass, field

from sessions_app.core.disputes import explain
from sessions_app.core.ladder import Limit
from sessions_app.core.warnings import COMPACTS_SOON, warnings
from sessions_app.limits.lookup import conduct_of
from sessions_app.models import Session
from ullage import meter_text

BANDS = meter_text.BANDS
NEAR_LIMIT = 0.9


@dataclass(frozen=True, slots=True)
class Gauge:
    used: int | None
    limit: Limit
    sentences: list[str]
    warnings: dict[str, str] = field(default_factory=dict)
    readings: tuple[int, ...] = ()

    @classmethod
    def of(cls, session: Session) -> "Gauge":
        meter, conduct = session.meter, conduct_of(session)
        limit = meter.limit
        sentences = explain(limit, meter.used, conduct)
        return cls(meter.used, limit, sentences, warnings(meter, conduct), meter.trend)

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
    def band(self) -> str:
        return meter_text.band(self.percent or 0)

    @property
    def room(self) -> int:
        return (self.limit.tokens or 0) - (self.used or 0)

    @property
    def excess(self) -> int:
        return -self.room

    @property
    def other_figure(self) -> tuple[str, int] | None:
        """The side of a dispute that is not in force."""
        if set(self.limit.disputes) <= {"overfull"}:
            return None
        sides = [(o, t) for o, t in self.limit.candidates.items() if t != self.limit.tokens]
        return next(((o, t) for o, t in sides if o in ("agent", "served", "advertised")), None)
