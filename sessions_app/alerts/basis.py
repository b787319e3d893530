"""What an alert's limit rested on, to tell a limit that has changed from one that is missing."""

from dataclasses import dataclass

from sessions_app.core.ladder import Origin
from sessions_app.core.meter import Meter


@dataclass(frozen=True, slots=True)
class Basis:
    selection: tuple[str, str, int | None]
    """The session's provider, model and own override."""
    rungs: tuple[Origin, ...]

    @classmethod
    def of(cls, meter: Meter, *rungs: Origin) -> "Basis":
        return cls(_selection(meter), rungs)

    def is_missing(self, meter: Meter) -> bool:
        """As after a provider's cache is cleared: the meter then shows only a fallback."""
        if self.was_switched(meter):
            return False
        known = set(meter.limit.candidates)
        if "served" in known:
            known |= {"override", "remembered", "stock", "advertised", "catalog", "assumed"}
        return meter.facts.pending or not known.issuperset(self.rungs)

    def was_switched(self, meter: Meter) -> bool:
        return self.selection != _selection(meter)


def _selection(meter: Meter) -> tuple[str, str, int | None]:
    return meter.provider.casefold(), meter.model, meter.override
