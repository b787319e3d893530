"""Every provider's limits with their evidence, for the console, the API and the commands."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from django.db.models import Count
from django.utils import timezone

from sessions_app.core.disputes import explain
from sessions_app.core.ladder import Limit, decide
from sessions_app.limits.lookup import known_facts
from sessions_app.limits.status import STALE_AFTER
from sessions_app.limits.survey import answers_of
from sessions_app.models import (
    Correction,
    LimitEntry,
    Override,
    Provider,
    ProviderStatus,
    Session,
    Survey,
)
from sessions_app.models.sessions import HAS_SENDER_LIMIT
from sessions_app.models.viewer import STAFF, Viewer
from ullage.probes import Answer, registry


@dataclass
class ModelReport:
    provider: Provider
    model: str
    entry: LimitEntry
    """Unsaved for a model that no session has asked about."""
    claims: list[int] = field(default_factory=list)
    """The windows that agents in open sessions assume."""
    sessions: int = 0
    corrections: Counter[str] = field(default_factory=Counter)

    @cached_property
    def override(self) -> Override | None:
        return self.provider.override_for(self.model)

    @cached_property
    def limit(self) -> Limit:
        """As a session sees it whose agent is the most wrong."""
        facts = known_facts(self.provider, self.provider.name, self.model, self.entry)
        limits = [decide(facts, agent=claim) for claim in sorted(self.claims, reverse=True)]
        return max(limits, key=lambda limit: limit.disputed, default=decide(facts))

    @property
    def sentences(self) -> list[str]:
        return explain(self.limit, None, registry.traits(self.provider.effective_kind).conduct)

    @property
    def evidence(self) -> str:
        return self.entry.served_field or self.entry.advertised_field

    @property
    def in_use(self) -> bool:
        return self.entry.pk is not None or self.override is not None

    @property
    def urgency(self) -> tuple[int, int, str, str]:
        """Sorts by harm: prompts cut or refused, room wasted, probes failing, all well."""
        wasteful = "agent_below_served" in self.limit.disputes
        harms = [self.limit.disputed and not wasteful, wasteful, bool(self.entry.error), True]
        return harms.index(True), -self.sessions, self.provider.name, self.model


@dataclass
class ProviderReport:
    provider: Provider
    survey: Survey | None
    models: dict[str, ModelReport] = field(default_factory=dict)
    status: ProviderStatus | None = None
    hides_times: bool = False
    """A probe that a session causes counts as a check, so they tell when someone was at work."""
    _by_key: dict[str, ModelReport] = field(default_factory=dict, init=False)

    def model(self, name: str) -> ModelReport:
        """The row of this model, under whichever spelling came first."""
        key = self.provider.cache_key(name)
        if key not in self._by_key:
            self._by_key[key] = self.models[name] = ModelReport(self.provider, name, LimitEntry())
        return self._by_key[key]

    def find(self, name: str) -> ModelReport | None:
        """Unlike `model`, it takes any spelling for which an override would hold."""
        if row := self._by_key.get(self.provider.cache_key(name)):
            return row
        canonical = self.provider.canonical
        return next(
            (r for r in self.models.values() if canonical(r.model) == canonical(name)), None
        )

    def add_unasked_models(self) -> None:
        """Those that are listed or overridden, unless sessions use them under another spelling."""
        canonical = self.provider.canonical
        shown = set(map(canonical, self.models))
        for name, answer in answers_of(self.survey).items():
            if canonical(name) not in shown:
                shown.add(canonical(name))
                self.model(name).entry = _as_entry(answer, self.survey)
        for override in self.provider.overrides.all():
            if canonical(override.model) not in shown:
                shown.add(canonical(override.model))
                self.model(override.model)

    @property
    def rows(self) -> list[ModelReport]:
        return sorted(self.models.values(), key=lambda row: row.urgency)

    @property
    def error(self) -> str:
        """Why the server itself is not answering. A model's own trouble is on its row."""
        return self.status.error if self.status else ""

    @property
    def checked_at(self) -> datetime | None:
        return self.status.checked_at if self.status and not self.hides_times else None

    @property
    def answered_at(self) -> datetime | None:
        return self.status.answered_at if self.status and not self.hides_times else None

    @property
    def contacted(self) -> bool:
        return bool(self.status and self.status.checked_at)

    @property
    def is_listed(self) -> bool:
        return bool(self.survey and self.survey.answered_at)

    @property
    def is_stale(self) -> bool:
        checked_at = self.status.checked_at if self.status else None
        return checked_at is not None and checked_at < timezone.now() - STALE_AFTER


def provider_reports(only: int | None = None, viewer: Viewer = STAFF) -> list[ProviderReport]:
    """Only the sessions that the viewer sees in full are counted."""
    providers = Provider.objects.filter(pk=only) if only else Provider.objects.all()
    surveys = {s.provider_id: s for s in Survey.objects.filter(provider__in=providers)}
    statuses = {s.provider_id: s for s in ProviderStatus.objects.filter(provider__in=providers)}
    reports = {
        p.pk: ProviderReport(
            p, surveys.get(p.pk), status=statuses.get(p.pk), hides_times=viewer.totals_only
        )
        for p in providers.prefetch_related("overrides__author")
    }

    by_entry = {}
    for entry in LimitEntry.objects.filter(provider__in=reports).order_by("pk"):
        by_entry[entry.pk] = row = reports[entry.provider_id].model(entry.model)
        if viewer.totals_only:
            _hide_activity(entry)
        if row.entry.pk is None:
            row.entry = entry
    for report in reports.values():
        report.add_unasked_models()

    # Counted here: grouping in SQL makes SQLite walk the silent sessions too.
    live = Session.objects.visible_to(viewer).open().recent()
    using = Counter(live.values_list("limit_entry", "agent_size"))
    for session in live.filter(HAS_SENDER_LIMIT).only("limit_entry", "stored_meter"):
        own = session.meter.sender_limit
        entry_id = session.limit_entry_id
        # Its own probe has found another server under the same name.
        served = own.probed.served if own and own.probed else None
        if served and entry_id in by_entry and served != by_entry[entry_id].entry.served:
            using[entry_id, session.meter.agent_size] -= 1
    for (entry_id, claim), count in (+using).items():
        if entry_id in by_entry:
            by_entry[entry_id].sessions += count
            by_entry[entry_id].claims += [claim] if claim else []

    corrections = Correction.objects.filter(provider__in=reports)
    if not viewer.sees_everyone:
        corrections = corrections.filter(session__in=Session.objects.visible_to(viewer))
    for provider_id, model, outcome, count in corrections.values_list(
        "provider", "model", "outcome"
    ).annotate(Count("pk")):
        if found := reports[provider_id].find(model):
            found.corrections[outcome] += count
    return list(reports.values())


def unregistered_names(
    reports: list[ProviderReport], viewer: Viewer = STAFF
) -> list[tuple[str, int]]:
    """Names that recent sessions give their provider and no provider has, with their counts."""
    known = {name for report in reports for name in report.provider.names}
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    used = Session.objects.visible_to(viewer).recent().exclude(provider="").values_list("provider")
    for name, count in used.annotate(Count("pk")):
        if name.casefold() not in known:
            spellings[name.casefold()][name] = count
    names = [(counts.most_common(1)[0][0], counts.total()) for counts in spellings.values()]
    return sorted(names, key=lambda pair: (-pair[1], pair[0]))


def _hide_activity(entry: LimitEntry) -> None:
    """Sessions cause the probes and the hits, so those would tell when someone was at work."""
    entry.probed_at = entry.served_at = entry.claimed_at = entry.latency_ms = None
    entry.hits = 0


def _as_entry(answer: Answer, survey: Survey | None) -> LimitEntry:
    entry = LimitEntry(unloaded=answer.unloaded, probed_at=survey.answered_at if survey else None)
    if answer.served:
        entry.served, entry.served_field = answer.served.tokens, answer.served.field
    if answer.advertised:
        entry.advertised, entry.advertised_field = answer.advertised.tokens, answer.advertised.field
    return entry
