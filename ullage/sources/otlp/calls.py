"""A model call as OpenTelemetry tells it, and the events that it becomes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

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


def events_of(calls: Iterable[Call]) -> Iterator[tuple[Call, events.Open | events.Request]]:
    """Each field was checked as its record was read, so none is validated again."""
    named: dict[tuple[str | None, str], Json] = {}
    for call in calls:
        labels: Json = {"agent": call.agent, "project": call.project, "parent": call.parent}
        common = {"session": call.session, "at": call.at and datetime.fromisoformat(call.at)}
        if call.context:
            labels |= {"provider": call.provider, "model": call.asked_model or call.model}
        if not labels.items() <= named.get((call.source, call.session), {}).items():
            named[call.source, call.session] = labels
            yield (
                call,
                _OPEN.model_copy(update={"id": digest(call.key, labels), **common, **labels}),
            )
        counts = dict(zip(COUNTS, call.counts, strict=True))
        request = {
            "request": call.key,
            "model": call.model or call.asked_model,
            "context": call.context,
            "http_request": call.second_key,
        }
        yield call, _REQUEST.model_copy(update=common | request | counts)
