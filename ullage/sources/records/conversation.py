"""What the parsers of opencode, goose, Gemini CLI and Qwen Code share: names, turns and calls."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import ClassVar

from ullage.events import storable
from ullage.json_fields import Json, folder_name, text
from ullage.sources.records.parser import TranscriptParser, nudged
from ullage.wire import MAX_COST, MAX_NAME_LENGTH, MAX_TOKENS

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CREDIBLE_SECONDS = (365 * 86_400, 2**33)


@dataclass(kw_only=True)
class Conversation(TranscriptParser):
    """Follows one session."""

    agent: ClassVar[str]

    links: Json = field(default_factory=dict)
    """What its `open` says of its parent or its origin."""
    opened: bool = False
    named: Json = field(default_factory=dict)
    stated_at: str = ""
    ending: list[str] = field(default_factory=list)
    """When and how the turn ended, unless the next record shows that it goes on."""

    def pause(self) -> None:
        if self.ending:
            self._end_turn(*self.ending)
            self.ending = []

    def _begin_turn(self, at: str) -> None:
        super()._begin_turn(self._after_last_state(at))

    def _end_turn(self, at: str, outcome: str, **cause: object) -> None:
        if self.in_turn:
            super()._end_turn(self._after_last_state(at), outcome, **cause)

    def _after_last_state(self, at: str) -> str:
        self.stated_at = at if at > self.stated_at else nudged(self.stated_at, 1)
        return self.stated_at

    def _open(self, at: str) -> None:
        if not self.opened:
            self._announce(self.session, at, **self.links)
            self.opened = True

    def _announce(self, session: str, at: str, **values: object) -> None:
        project = (folder_name(self.folder) or "").replace("\0", "")[:MAX_NAME_LENGTH] or None
        self._emit("open", at, session, **{"agent": self.agent, "project": project, **values})

    def _name(self, at: str, **names: str | int | None) -> None:
        given = {name: value for name, value in names.items() if value}
        if not given.items() <= self.named.items():
            self.named = given
            self._emit("configure", at, self.session, **given)

    def _prompt(self, at: str) -> None:
        # A prompt in mid-turn is one that the user added, or follows a turn that left no end.
        self._end_turn(*self.ending or (at, "cancelled"))
        self._work(at)

    def _work(self, at: str) -> None:
        self.ending = []
        if not self.in_turn:
            self._begin_turn(at)

    def _finish(self, at: str, outcome: str = "completed") -> None:
        self.ending = [at, outcome]


def counts(given: int, taken: int, read: int = 0, written: int = 0, thought: int = 0) -> Json:
    """`given` includes the cached tokens, and `taken` the reasoning."""
    if max(given, taken) > MAX_TOKENS:
        raise ValueError(f"its tokens add up to more than {MAX_TOKENS:,}")
    parts = {"cache_read": read, "cache_write": written, "reasoning": thought}
    return {"input": given, "output": taken, **parts}


def name_in(fields: Json, key: str) -> str | None:
    """An id, or the name of a model. Raises `ValueError` for one that the server would refuse."""
    if (name := text(fields.get(key))) and len(name) > MAX_NAME_LENGTH:
        raise ValueError(f"{key} is longer than {MAX_NAME_LENGTH} characters")
    try:
        storable(name)
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None
    return name


def id_in(fields: Json, key: str) -> str:
    if name := name_in(fields, key):
        return name
    raise ValueError(f"{key} is missing")


def cost_in(fields: Json) -> Json:
    """Agents write nothing, or zero, for a model whose price they do not know."""
    if not (cost := fields.get("cost")):
        return {}
    if type(cost) not in (int, float) or not 0 < cost <= MAX_COST:
        raise ValueError("cost is not an amount of money")
    return {"cost": cost}


def moment_in(fields: Json, key: str, per_second: int = 1) -> str:
    """From a count since 1970, in the form that `time_in` gives."""
    count, (first, last) = fields.get(key), _CREDIBLE_SECONDS
    if not (isinstance(count, int | float) and first * per_second <= count < last * per_second):
        raise ValueError(f"{key} is not a date and time")
    since = timedelta(microseconds=count * (1_000_000 // per_second))
    return (_EPOCH + since).isoformat(timespec="microseconds")
