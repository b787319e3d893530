"""A session's meter, as the templates draw it."""

from dataclasses import dataclass

from sessions_app.core.disputes import Conduct, explain
from sessions_app.core.ladder import Limit
from sessions_app.limits.probes import registry
from sessions_app.models import Session

BANDS = ((95, "critical"), (90, "high"), (75, "raised"))
NEAR_LIMIT = 0.9


@dataclass(frozen=True, slots=True)
class Gauge:
    used: int | None
    limit: Limit
    sentences: list[str]

    @classmethod
    def of(cls, session: Session) -> "Gauge":
        meter, entry = session.meter, session.limit_entry
        conduct = registry.traits(entry.provider.effective_kind).conduct if entry else Conduct()
        return cls(meter.used, meter.limit, explain(meter.limit, meter.used, conduct))

    @property
    def percent(self) -> int | None:
        """Rounded down, so that 100% means full."""
        if self.used is None or self.limit.tokens is None:
            return None
        return self.used * 100 // self.limit.tokens

    @property
    def width(self) -> str:
        share = (self.used or 0) / self.limit.tokens if self.limit.tokens else 0
        return f"{min(share, 1):.2%}"

    @property
    def band(self) -> str:
        return next((name for floor, name in BANDS if (self.percent or 0) >= floor), "normal")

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
