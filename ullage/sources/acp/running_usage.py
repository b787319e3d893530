"""The turn usage of an agent that nobody has recorded, which may be a sum over the session.

ACP allows both meanings. A figure's rise is a lower bound under either, so only that is counted
until the figures prove to be for one turn each. Then what was held back is counted too.
"""

from collections import Counter
from dataclasses import dataclass, field

from ullage.json_fields import Json

_COUNTS = ("input", "output", "cache_read", "cache_write", "reasoning")
_LEAST_OF_FILL = 0.9
"""A model call takes in the whole context, so it uses at least about this much of the fill."""


@dataclass(slots=True)
class RunningUsage:
    resumed: bool = False
    """The next figure may hold turns from before, or may have started again from zero."""
    is_per_turn: bool = False
    has_risen: bool = False
    previous: Counter[str] = field(default_factory=Counter)
    held_back: Counter[str] = field(default_factory=Counter)

    def of_turn(self, usage: Json, used: int | None, *, called_model: bool) -> Json | None:
        """`used` is the fill that this turn reported."""
        now = Counter({name: usage[name] for name in _COUNTS})
        if self.previous and called_model and not self.resumed:
            self.is_per_turn |= self._cannot_be_a_sum(now, used)
        if self.is_per_turn:
            counted, self.held_back = now + self.held_back, Counter()
        else:
            counted = self._surely_new(now, used if called_model else None)
            self.held_back += now - counted if called_model or counted else Counter()
        self.has_risen |= bool(self.previous) and now != self.previous
        self.previous, self.resumed = now, False
        return usage | {name: counted[name] for name in _COUNTS} if _size(counted) else None

    def _cannot_be_a_sum(self, now: Counter[str], used: int | None) -> bool:
        if now == self.previous:
            return not self.has_risen
        if not now >= self.previous:
            return now["input"] >= self.previous["input"]  # Else it may have started again.
        one_call = (used or 0) * _LEAST_OF_FILL
        return _size(now - self.previous) < one_call <= _size(now)

    def _surely_new(self, now: Counter[str], used: int | None) -> Counter[str]:
        rise = now - self.previous if now >= self.previous else now
        # The turn's last call used the fill. Any more than that may be from before the resume.
        is_one_call = used is not None and (_size(rise) <= used or rise["input"] == used)
        return rise if is_one_call or not self.resumed else Counter()


def _size(counts: Counter[str]) -> int:
    return counts["input"] + counts["output"]
