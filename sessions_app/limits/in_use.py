"""Every model that recent sessions use, registered or not, with each kind of evidence for it."""

from collections import Counter
from dataclasses import dataclass, field
from operator import attrgetter

from sessions_app.core.ladder import disproves
from sessions_app.core.sender_limit import Enforced, Probed
from sessions_app.limits import catalog
from sessions_app.limits.lookup import is_self_hosted
from sessions_app.limits.report import ModelReport, ProviderReport
from sessions_app.models import Session
from sessions_app.models.sessions import HAS_SENDER_LIMIT
from sessions_app.models.viewer import STAFF, Viewer
from ullage.probes import registry

_AT = attrgetter("at")


@dataclass
class ModelInUse:
    provider: str
    model: str
    registered: ModelReport | None = None
    """Has the server's own probe."""
    self_hosted: bool = False
    sessions: int = 0
    claims: list[int] = field(default_factory=list)
    probes: dict[str, Probed] = field(default_factory=dict)
    overflows: dict[str, Enforced] = field(default_factory=dict)
    """These two hold the newest from each source."""

    @property
    def catalog(self) -> int | None:
        return None if self.self_hosted else catalog.window(self.provider, self.model)

    @property
    def served(self) -> set[int]:
        entry = self.registered and self.registered.entry
        figures = [probe.served for probe in self.probes.values()]
        figures += [entry.served if entry else None, *(o.tokens for o in self.overflows.values())]
        return set(filter(None, figures))

    @property
    def is_unverified(self) -> bool:
        return self.self_hosted and not self.served

    @property
    def is_overclaimed(self) -> bool:
        return bool(self.served and self.claims and disproves(max(self.claims), min(self.served)))


def models_in_use(reports: list[ProviderReport], viewer: Viewer = STAFF) -> list[ModelInUse]:
    """Those that an agent overrates come first, then the unverified."""
    by_name = {name: report for report in reports for name in report.provider.names}
    rows: dict[tuple[str, str], ModelInUse] = {}

    def row_of(name: str, model: str) -> ModelInUse:
        report = by_name.get(name.casefold())
        provider = report.provider if report else None
        name = provider.name if provider else name
        key = (
            name.casefold(),
            registry.canonical(provider.effective_kind if provider else "", model),
        )
        if key not in rows:
            registered = report.find(model) if report else None
            rows[key] = ModelInUse(name, model, registered, is_self_hosted(provider, name, model))
        return rows[key]

    recent = Session.objects.visible_to(viewer).recent().exclude(model="")
    using = Counter(recent.values_list("provider", "model", "agent_size"))
    for (name, model, claim), count in using.items():
        row = row_of(name, model)
        row.sessions += count
        row.claims = sorted({*row.claims, claim}) if claim else row.claims
    for session in recent.filter(HAS_SENDER_LIMIT).only("provider", "model", "stored_meter"):
        row, own = row_of(session.provider, session.model), session.meter.sender_limit
        row.self_hosted |= session.meter.facts.self_hosted
        if own and (probe := own.probed):
            row.probes[probe.source] = max(probe, row.probes.get(probe.source, probe), key=_AT)
        if own and (told := own.enforced):
            row.overflows[told.source] = max(told, row.overflows.get(told.source, told), key=_AT)
    return sorted(
        rows.values(),
        key=lambda r: (not r.is_overclaimed, not r.is_unverified, -r.sessions, r.provider, r.model),
    )
