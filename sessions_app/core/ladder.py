"""The one function that decides a limit."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Origin = Literal[
    "override", "served", "agent", "remembered", "advertised", "catalog", "assumed", "unknown"
]
Dispute = Literal["agent_above_served", "agent_below_served", "agent_above_advertised", "overfull"]

DISPUTE_MARGIN_PERCENT = 5


@dataclass(frozen=True, slots=True)
class Facts:
    """What is known about a provider and model from outside the session."""

    override: int | None = None
    served: int | None = None
    remembered: int | None = None
    advertised: int | None = None
    catalog: int | None = None
    assumed: int | None = None
    upper_bound: bool = False
    """`advertised` is the most that a self-hosted server could serve."""
    served_last_seen: datetime | None = None
    """Set while `served` cannot be confirmed: the model unloaded, or probes fail."""
    pending: bool = False


@dataclass(frozen=True, slots=True)
class Limit:
    tokens: int | None
    origin: Origin
    candidates: dict[Origin, int]
    disputes: tuple[Dispute, ...]

    @property
    def disputed(self) -> bool:
        return bool(self.disputes)

    @property
    def full_at(self) -> int | None:
        """An agent that assumes less than is served compacts at its own figure."""
        compacts_sooner = self.origin == "served" and "agent_below_served" in self.disputes
        return self.candidates["agent"] if compacts_sooner else self.tokens


def decide(
    facts: Facts, *, override: int | None = None, agent: int | None = None, used: int | None = None
) -> Limit:
    rungs: dict[Origin, int | None] = {
        "override": override or facts.override,
        "served": facts.served,
        "agent": agent,
        "remembered": facts.remembered,
        "advertised": facts.advertised,
        "catalog": facts.catalog,
        "assumed": facts.assumed,
    }
    candidates = {origin: tokens for origin, tokens in rungs.items() if tokens}
    origin: Origin = next(iter(candidates), "unknown")
    ceiling = facts.advertised if facts.upper_bound else None
    if origin in ("agent", "remembered") and ceiling and ceiling < candidates[origin]:
        origin = "advertised"
    tokens = candidates.get(origin)

    disputes: list[Dispute] = []
    if agent and facts.served and _far_apart(agent, facts.served):
        disputes.append("agent_above_served" if agent > facts.served else "agent_below_served")
    if agent and facts.advertised and agent > facts.advertised:
        disputes.append("agent_above_advertised")
    if used and tokens and used > tokens:
        disputes.append("overfull")
    return Limit(tokens, origin, candidates, tuple(disputes))


def _far_apart(one: int, other: int) -> bool:
    # Measured against the larger, so that Codex, which reports 95% of a window, agrees with it.
    return abs(one - other) * 100 > max(one, other) * DISPUTE_MARGIN_PERCENT
