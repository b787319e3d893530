"""One export request, read and checked. Nothing in it needs parsing again."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from ullage.sources.otlp import agents, traces
from ullage.sources.otlp.calls import Call
from ullage.sources.otlp.records import Record


@dataclass
class Export:
    calls: list[Call] = field(default_factory=list)
    """Those that count whatever else their trace holds."""
    spans: defaultdict[str, traces.Trace] = field(default_factory=lambda: defaultdict(dict))
    rejected: list[str] = field(default_factory=list)

    def read(self, records: Iterable[Record], *, are_spans: bool) -> Self:
        for record in records:
            try:
                if call := agents.call_in(record):
                    self.calls.append(call)
                elif are_spans:
                    node = traces.node_of(record)
                    self.spans[record.trace][record.span] = node
            except ValueError as error:
                self.rejected.append(str(error))
        return self

    @property
    def size(self) -> int:
        return len(self.calls) + sum(map(len, self.spans.values()))
