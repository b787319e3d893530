"""One goose session: the ledger's rows give its requests, and its messages give its turns."""

import re
from dataclasses import dataclass, field

from ullage.json_fields import Json, tokens
from ullage.names import digest
from ullage.sources.goose.contents import items_in
from ullage.sources.records.conversation import Conversation, cost_in, counts, moment_in, name_in
from ullage.sources.records.parser import nudged
from ullage.wire import UUID_PATTERN

WRAPPED_AGENTS = {"claude-acp": "claude-code", "codex-acp": "codex"}
"""Providers that are agents with records of their own, and whose session goose writes down."""
CARRIED = "carried_forward"
"""A row that sums what the session had used with no row for it."""

_SESSION_ID = re.compile(UUID_PATTERN)
_LAST_OF_SECOND = 999_999


@dataclass(kw_only=True)
class Goose(Conversation):
    store_name = "goose"
    agent = "goose"

    created: str = ""
    selected: Json = field(default_factory=dict)
    """The provider and the model that the session has now."""
    requested: str = ""
    """The model that its last request asked for, which the reply may spell otherwise."""
    said_at: str = ""
    earlier: Json = field(default_factory=dict)
    """The `aggregate` of what it used before goose kept a ledger."""
    counter: Json = field(default_factory=dict)
    """What a wrapped agent has used within one hour."""

    @staticmethod
    def recognises(record: Json) -> bool:
        return "session_id" in record

    def feed(self, record: Json) -> None:
        if "role" in record:
            self._message(record)
        elif "number" in record:
            self._call(record)
        else:
            self._begin()

    def pause(self) -> None:
        """The user may have switched since the last request."""
        super().pause()
        provider, model = self.selected.get("provider"), self.selected.get("model")
        switched = self.requested not in ("", model) or provider != self.named.get("provider")
        if self.opened and self.selected and switched:
            self._name(self.latest, provider=provider, model=model)
            self.requested = ""

    def _begin(self) -> None:
        self._open(self.links.pop("at", self.created))
        self.latest = max(self.latest, self.created)
        if self.earlier:
            at, totals = max(self.earlier["at"], self.created), self.earlier["totals"]
            self._emit("aggregate", at, since=self.created, totals={"requests": 0, **totals})
            self.earlier = {}

    def _message(self, row: Json) -> None:
        said_at = moment_in(row, "created_timestamp")
        # A fork copies messages, and an edit of the history writes them all again.
        if said_at < max(self.created, self.said_at):
            return
        self._begin()
        self.said_at, self.latest = said_at, max(self.latest, said_at)
        if row["uses_tool"]:
            self._work(said_at)
        elif row["role"] == "user":
            self._prompt(said_at)
        else:
            self._finish(self.latest)

    def _call(self, row: Json) -> None:
        """`row` also has the `inference` of its reply, the row before it, and what `entered`."""
        at, used, inference = time_of(row), counts_in(row), row["inference"]
        provider = name_in(inference, "provider") or self.selected.get("provider")
        names = {"provider": provider, "model": name_in(row, "model")}
        cost, wrapped = cost_in(row), name_in(inference, "providerSessionId") or ""
        self._begin()
        self.latest = max(self.latest, at)
        if not row["is_compaction"]:
            self._name(at, **names)
            self.requested = name_in(inference, "requestedModel") or ""
        if not (used["input"] or used["output"]):
            return
        if provider in WRAPPED_AGENTS and _SESSION_ID.fullmatch(wrapped):
            self._count_wrapped(row, wrapped, WRAPPED_AGENTS[provider])
            return
        self.counter = {}
        # Its own ids begin anew on every machine, so the key is made from all that the row says.
        key = digest(self.session, self.created, at, names["model"], *used.values())
        # A wrapped agent's figure is the sum of a turn's calls, and so no fill.
        is_reading = not (row["is_compaction"] or provider in WRAPPED_AGENTS)
        call = {"request": f"goose-{key}", **names, **used, **cost, "context": is_reading}
        if (messages := row.get("entered")) is not None:
            was_compacted = bool(row["before"].get("is_compaction"))
            call["items"] = items_in(messages, self.files_within, was_compacted=was_compacted)
        self._spent(call, at)
        if row["is_compaction"]:
            self._emit("compaction", at)

    def _count_wrapped(self, row: Json, session: str, agent: str) -> None:
        """As a counter over a subagent, so that it adds only what that agent's records lack."""
        at, used = time_of(row), counts_in(row)
        if self.counter.get("hour") != at[:13]:
            since = nudged(time_of(row["before"]), 1) if row["before"] else self.created
            self.counter = {"hour": at[:13], "since": min(since, at), "totals": {}}
        if self.counter.get("session") != session:
            self._announce(session, at, agent=agent, parent=self.session)
        totals = {name: self.counter["totals"].get(name, 0) + n for name, n in used.items()}
        self.counter |= {"session": session, "totals": totals}
        self._emit("aggregate", at, since=self.counter["since"], totals={"requests": 0, **totals})


def time_of(row: Json) -> str:
    """goose keeps whole seconds. The row's number keeps the order within one."""
    return nudged(moment_in(row, "created_timestamp"), 1 + row["number"] % _LAST_OF_SECOND)


def counts_in(row: Json) -> Json:
    parts = ("input", "output", "total", "cache_read", "cache_write")
    given, taken, total, read, written = (tokens(row, f"{part}_tokens") for part in parts)
    # Some providers' figures leave cached input or reasoning out of all but the total.
    unnamed = max(total - given - taken, 0)
    if row.get("is_wrapped") or unnamed == read + written:
        return counts(given + unnamed, taken, read, written)
    return counts(given, taken + unnamed, read, written, unnamed)
