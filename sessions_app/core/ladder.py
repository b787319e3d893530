"""The one function that decides a limit."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from sessions_app.core import compaction_point
from sessions_app.core.agents import Profile
from sessions_app.core.compaction_point import CompactionPoint

Origin = Literal[
    "override",
    "served",
    "agent",
    "remembered",
    "stock",
    "advertised",
    "catalog",
    "assumed",
    "unknown",
]
Dispute = Literal[
    "agent_above_served",
    "agent_below_served",
    "agent_above_advertised",
    "disproved",
    "fallback",
    "overfull",
]
Objection = Literal["disproved", "fallback", "outgrown", "compacted_sooner"]
"""Why a rung's figure is not believed. The last two only correct a guess, and are no dispute."""

DISPUTE_MARGIN_PERCENT = 5

_AGENTS_RUNGS: tuple[Origin, ...] = ("agent", "remembered", "stock")
_DISPROVABLE: tuple[Origin, ...] = ("agent", "remembered", "catalog")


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
    compaction_points: tuple[tuple[int, int], ...] = ()
    """Windows, each with the fill at which this user's agent last compacted by itself."""
    shown_window: int | None = None
    """The window that this user's agent last gave away for this model, by where it compacted."""
    self_hosted: bool = False
    cuts_silently: bool = False


@dataclass(frozen=True, slots=True)
class Limit:
    tokens: int | None
    origin: Origin
    candidates: dict[Origin, int]
    disputes: tuple[Dispute, ...]
    objections: dict[Origin, Objection] = field(default_factory=dict)
    contested: Origin | None = None
    """The rung that would have won, had it not been disproved or a fallback."""
    accepted: int = 0
    """The prompt that disproved it."""
    window: int | None = None
    """What the agent takes its window to be or, if that is unknown, the limit."""
    point: CompactionPoint | None = None

    @property
    def disputed(self) -> bool:
        return bool(self.disputes)

    @property
    def compacts_at(self) -> int | None:
        return self.point.tokens if self.point else None

    @property
    def full_at(self) -> int | None:
        """Where context is first lost. An agent that assumes less than is served stops there."""
        if self.point:
            return self.point.tokens
        compacts_sooner = self.origin == "served" and "agent_below_served" in self.disputes
        return self.window if compacts_sooner else self.tokens


def decide(
    facts: Facts,
    *,
    override: int | None = None,
    agent: int | None = None,
    used: int | None = None,
    accepted: int = 0,
    profile: Profile = Profile(),  # noqa: B008  It is frozen.
    shown_window: int | None = None,
    stated_point: int | None = None,
) -> Limit:
    """The last four are described by the `Meter` attributes of the same names."""
    shown_window = shown_window or facts.shown_window
    rungs: dict[Origin, int | None] = {
        "override": override or facts.override,
        "served": facts.served,
        "agent": agent,
        "remembered": facts.remembered,
        "stock": shown_window or profile.stock,
        "advertised": facts.advertised,
        "catalog": facts.catalog,
        "assumed": facts.assumed,
    }
    candidates = {origin: tokens for origin, tokens in rungs.items() if tokens}
    objections = _objections(candidates, accepted, profile, shown_window)
    origin, contested = _winner(candidates, objections, accepted)
    ceiling = facts.advertised if facts.upper_bound else None
    if origin in _AGENTS_RUNGS and ceiling and ceiling < candidates[origin]:
        origin = "advertised"
    tokens = candidates.get(origin)

    disputes: list[Dispute] = []
    if agent and facts.served and _far_apart(agent, facts.served):
        disputes.append("agent_above_served" if agent > facts.served else "agent_below_served")
    if agent and facts.advertised and agent > facts.advertised:
        disputes.append("agent_above_advertised")
    if contested:
        disputes.append("fallback" if objections[contested] == "fallback" else "disproved")
    if used and tokens and used > tokens:
        disputes.append("overfull")

    own = _agents_window(candidates, objections, origin, profile, facts)
    point = compaction_point.choose(
        stated=stated_point,
        observed=dict(facts.compaction_points).get(own or tokens or 0),
        habit=profile.habit(own) if own else None,
        limit=tokens,
        used=used or 0,
    )
    proof = accepted if "disproved" in disputes else 0
    return Limit(
        tokens,
        origin,
        candidates,
        tuple(disputes),
        objections,
        contested,
        proof,
        own or tokens,
        point,
    )


def disproves(prompt: int, figure: int) -> bool:
    return prompt > figure and _far_apart(prompt, figure)


def _objections(
    candidates: dict[Origin, int], accepted: int, profile: Profile, shown_window: int | None
) -> dict[Origin, Objection]:
    found: dict[Origin, Objection] = {}
    if "stock" in candidates and accepted > profile.whole(candidates["stock"]):
        found["stock"] = "outgrown"
    elif shown_window and candidates.get("remembered", shown_window) != shown_window:
        found["remembered"] = "compacted_sooner"
    for origin in _DISPROVABLE:
        if origin in candidates and disproves(accepted, candidates[origin]):
            found.setdefault(origin, "disproved")
    # Only a hosted model has a catalog figure.
    if profile.fallback and "catalog" in candidates:
        is_wrong = _far_apart(profile.fallback, candidates[_listing(candidates)])
        for origin in _AGENTS_RUNGS:
            if is_wrong and candidates.get(origin) == profile.fallback and "catalog" not in found:
                found.setdefault(origin, "fallback")
    return found


def _winner(
    candidates: dict[Origin, int], objections: dict[Origin, Objection], accepted: int
) -> tuple[Origin, Origin | None]:
    """The rung in force, and the one that is contested."""
    ranked = [o for o in candidates if objections.get(o) not in ("outgrown", "compacted_sooner")]
    first = ranked[0] if ranked else "unknown"
    if first not in objections:
        return first, None
    if objections[first] == "fallback":
        return _listing(candidates), first
    sound = (o for o in ranked if o not in objections and not disproves(accepted, candidates[o]))
    return next(sound, first), first


def _listing(candidates: dict[Origin, int]) -> Origin:
    return "advertised" if "advertised" in candidates else "catalog"


def _agents_window(
    candidates: dict[Origin, int],
    objections: dict[Origin, Objection],
    origin: Origin,
    profile: Profile,
    facts: Facts,
) -> int | None:
    if objections.get("agent") == "disproved":
        return None  # It went past its own figure, so it does not compact by that.
    rungs = list(_AGENTS_RUNGS)
    if profile.knows_model:
        is_listed = origin == "advertised" and not facts.upper_bound
        rungs += ["advertised" if is_listed else "catalog", "override"]
    believed = (o for o in rungs if o in candidates and objections.get(o) in (None, "fallback"))
    return next((candidates[o] for o in believed), None)


def _far_apart(one: int, other: int) -> bool:
    # Measured against the larger, so that Codex, which reports 95% of a window, agrees with it.
    return abs(one - other) * 100 > max(one, other) * DISPUTE_MARGIN_PERCENT
