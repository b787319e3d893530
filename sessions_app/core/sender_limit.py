"""What a session's own sender has found out about its window. It holds for that session alone."""

from dataclasses import dataclass, replace
from datetime import datetime

from sessions_app.core.ladder import Facts


@dataclass(frozen=True, slots=True)
class Probed:
    """A probe from the agent's machine. One that failed has no figures."""

    at: datetime
    source: str
    host: str = ""
    """The machine that was probed, if not the source itself."""
    served: int | None = None
    served_at: datetime | None = None
    advertised: int | None = None
    unloaded: bool = False
    field: str = ""


@dataclass(frozen=True, slots=True)
class Enforced:
    """The limit that an overflow named."""

    at: datetime
    source: str
    tokens: int
    truncated: bool
    fill: int | None
    """The session's at that time. It may be over the limit, and then proves nothing."""


@dataclass(frozen=True, slots=True)
class SenderLimit:
    provider: str = ""
    model: str = ""
    kind: str = ""
    cuts_silently: bool = False
    probed: Probed | None = None
    enforced: Enforced | None = None

    @property
    def deciding(self) -> Probed | Enforced | None:
        """The one that speaks for the `served` rung: the newer, where the two differ."""
        probed, enforced = self.probed, self.enforced
        if not (probed and probed.served and probed.served_at):
            return enforced or (probed if probed and probed.unloaded else None)
        differs = enforced and enforced.tokens != probed.served
        return enforced if differs and enforced and enforced.at >= probed.served_at else probed

    def not_after(self, latest: datetime) -> "SenderLimit":
        probed, enforced = self.probed, self.enforced
        if probed and probed.at > latest:
            probed = replace(probed, at=latest, served_at=probed.served_at and latest)
        enforced = enforced and replace(enforced, at=min(enforced.at, latest))
        return replace(self, probed=probed, enforced=enforced)

    def over(self, facts: Facts) -> Facts:
        """The server's own probe may have reached another machine of the same name."""
        probed, deciding = self.probed, self.deciding
        if probed and (probed.served or probed.unloaded):
            facts = replace(
                facts,
                served=probed.served,
                served_last_seen=probed.served_at if probed.unloaded else None,
                advertised=probed.advertised,
                upper_bound=probed.unloaded,
                catalog=None,
                self_hosted=True,
            )
        elif probed:
            advertised, is_unlisted = probed.advertised or facts.advertised, not facts.catalog
            facts = replace(facts, advertised=advertised, self_hosted=is_unlisted)
        if isinstance(deciding, Enforced):
            ceiling = facts.advertised if (facts.advertised or 0) >= deciding.tokens else None
            facts = replace(
                facts, served=deciding.tokens, served_last_seen=None, advertised=ceiling
            )
        if deciding:
            cuts = self.cuts_silently or (facts.cuts_silently and not self.kind)
            facts = replace(facts, pending=False, cuts_silently=cuts)
        return facts
