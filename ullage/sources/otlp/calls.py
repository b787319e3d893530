"""Model calls and compactions as OpenTelemetry tells them, and the events that they become."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import TypeVar

from ullage import events
from ullage.json_fields import Json, text
from ullage.names import digest
from ullage.sources.otlp.attributes import name
from ullage.sources.otlp.records import Record
from ullage.wire import MAX_TOKENS

COUNTS = ("input", "output", "cache_read", "cache_write", "reasoning")

# Copying one is several times quicker than `model_construct`.
_OPEN = events.Open(type="open", session="blank", secondhand=True)
_REQUEST = events.Request(type="request", session="blank", request="blank", input=0, output=0)
_COMPACTION = events.Compaction(type="compaction", session="blank", secondhand=True)


@dataclass
class Call:
    key: str
    counts: list[int]
    at: str | None
    source: str | None = None
    session: str = ""
    parent: str | None = None
    agent: str | None = None
    project: str | None = None
    provider: str | None = None
    model: str | None = None
    asked_model: str | None = None
    context: bool = True
    second_key: str | None = None
    cache_write_1h: int | None = None
    tier: str | None = None
    cost: Decimal | None = None
    window: int | None = None
    """The agent's own figure."""
    compacts_at: int | None = None

    def moved(self, session: str, parent: str | None) -> "Call":
        """`replace`, at a fifth of the cost."""
        twin = object.__new__(Call)
        twin.__dict__ = self.__dict__ | {"session": session, "parent": parent}
        return twin

    @classmethod
    def of(cls, record: Record, key: str, counts: list[int]) -> "Call":
        """Raises `ValueError` for counts that, added up, no event could hold."""
        if max(counts) > MAX_TOKENS:
            part = COUNTS[counts.index(max(counts))]
            raise ValueError(f"{part}: Input should be less than or equal to {MAX_TOKENS}")
        given = record.attributes
        service = name(given, "service.name") or ""
        project = name(given, "ullage.project")
        # The SDKs' name for a service that was given none.
        agent = None if service.startswith("unknown_service") else text(service)
        return cls(key, counts, record.at, name(given, "host.name"), agent=agent, project=project)


@dataclass
class Compaction:
    key: str
    at: str | None
    source: str | None
    session: str
    parent: str | None
    agent: str
    project: str | None
    before: int | None = None
    after: int | None = None
    automatic: bool | None = None
    may_understate: bool = False
    """`before` may be an estimate of the messages alone."""


Told = TypeVar("Told", bound=Call | Compaction)


def events_of(
    calls: Iterable[Told],
) -> Iterator[tuple[Told, events.Open | events.Request | events.Compaction]]:
    """Each field was checked as its record was read, so none is validated again."""
    named: dict[tuple[str | None, str], Json] = {}
    for one in calls:
        common = {"session": one.session, "at": one.at and datetime.fromisoformat(one.at)}
        labels = _labels(one)
        if not labels.items() <= named.get((one.source, one.session), {}).items():
            named[one.source, one.session] = labels
            yield one, _OPEN.model_copy(update={"id": digest(one.key, labels), **common, **labels})
        yield one, _event(one, common)


def _labels(one: Call | Compaction) -> Json:
    labels: Json = {"agent": one.agent, "project": one.project, "parent": one.parent}
    if isinstance(one, Call) and one.context:
        labels |= {"provider": one.provider, "model": one.asked_model or one.model}
        if one.window:
            labels["agent_size"] = one.window
        if one.compacts_at:
            labels["compacts_at"] = one.compacts_at
    return labels


def _event(one: Call | Compaction, common: Json) -> events.Request | events.Compaction:
    if isinstance(one, Compaction):
        figures = {"before": one.before, "after": one.after, "automatic": one.automatic}
        return _COMPACTION.model_copy(update={"id": one.key, **common, **figures})
    request: Json = {
        "request": one.key,
        "model": one.model or one.asked_model,
        "context": one.context,
        "http_request": one.second_key,
    }
    request.update(zip(COUNTS, one.counts, strict=True))
    if one.provider:
        request["provider"] = one.provider
    if one.tier or one.cost or one.cache_write_1h:
        request |= {"tier": one.tier, "cost": one.cost, "cache_write_1h": one.cache_write_1h}
    return _REQUEST.model_copy(update=common | request)
