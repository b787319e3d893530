"""What the translator knows of each session, and the events that a change to it becomes."""

from dataclasses import dataclass, field

from ullage import wire
from ullage.sources.acp import fields, turn_usage
from ullage.sources.acp.contents import Contents
from ullage.sources.acp.fields import Json
from ullage.sources.acp.running_usage import RunningUsage
from ullage.sources.acp.turn_signs import TurnSigns
from ullage.sources.refusals import overflow_in

# These agents spell a model as `provider/model`. Elsewhere a slash is part of the name.
_AGENTS_WITH_PREFIXED_MODELS = frozenset({"opencode"})


@dataclass(slots=True)
class Session:
    parent: str | None = None
    project: str | None = None
    folder: str = ""
    closed: bool = False
    selection: Json = field(default_factory=dict)
    state: str = "idle"
    prompts: int = 0
    in_turn: bool = False
    permission_requests: int = 0
    used: int | None = None
    last_usage: Json | None = None
    used_before_compaction: dict[str, int | None] = field(default_factory=dict)
    compactions: set[str] = field(default_factory=set)
    signs: TurnSigns = field(default_factory=TurnSigns)
    running_usage: RunningUsage = field(default_factory=RunningUsage)
    contents: Contents = field(default_factory=Contents)

    def resume(self) -> None:
        self.running_usage.resumed = self.contents.goes_on = True


class Sessions:
    """Turns confirmed facts into events, leaving out those that change nothing."""

    def __init__(self, provider: str | None, titles: bool) -> None:
        self.agent: str | None = None
        self.endpoint: str | None = None
        """The provider that `providers/*` chose for sessions yet to open."""
        self.hears_client = False
        """Without its prompts, what fills a context cannot be told."""
        self._given_provider = provider
        self._first_provider: str | None = None
        self._titles = titles
        self._sessions: dict[str, Session] = {}
        self._events: list[Json] = []

    def __contains__(self, session_id: str) -> bool:
        return session_id in self._sessions

    def __getitem__(self, session_id: str) -> Session:
        if session_id not in self._sessions:
            self._sessions[session_id] = Session()
        return self._sessions[session_id]

    def take_events(self) -> list[Json]:
        events, self._events = self._events, []
        return events

    def open(
        self, session_id: str, payload: Json, cwd: object = None, forked_from: str | None = None
    ) -> None:
        session = self[session_id]
        session.closed = False
        session.project = fields.folder_name(cwd) or session.project
        session.folder = fields.text(cwd) or session.folder
        session.selection = self._spell(*fields.selection(payload), fallback=self.endpoint)
        self._emit(
            "open",
            session_id,
            agent=self.agent,
            project=session.project,
            parent=session.parent,
            forked_from=forked_from,
            **session.selection,
        )

    def open_subagent(self, session_id: str, parent_id: str) -> None:
        child, parent = self[session_id], self[parent_id]
        if (child.parent == parent_id and not child.closed) or parent.closed:
            return
        child.parent, child.project, child.closed = parent_id, parent.project, False
        self._emit(
            "open",
            session_id,
            agent=self.agent,
            project=child.project,
            parent=parent_id,
            provider=child.selection.get("provider") or parent.selection.get("provider"),
        )

    def select(self, session_id: str, provider: str | None, model: str | None) -> None:
        session = self[session_id]
        if not (provider or model):
            return
        spelled = self._spell(provider, model)
        if not provider and "model_id" not in spelled and "provider" in session.selection:
            spelled["provider"] = session.selection["provider"]
        if not spelled.items() <= session.selection.items():
            session.selection |= spelled
            self._emit("configure", session_id, **spelled)

    def set_title(self, session_id: str, update: Json) -> None:
        if self._titles and "title" in update:
            title = fields.text(update["title"]) or ""
            self._emit("configure", session_id, title=title[: wire.MAX_TITLE_LENGTH])

    def read(self, session_id: str, update: Json) -> None:
        reading, session = fields.reading(update), self[session_id]
        if self.hears_client and reading["used"] and reading["used"] != session.used:
            reading |= session.contents.take(self.agent)
        has_fallen = reading["used"] and session.used and reading["used"] < session.used
        if has_fallen and session.signs.asks_to_compact and self.agent == "goose":
            # It does not announce one, and a fall near a server's limit would pass for a cut.
            self._emit("compaction", session_id, before=session.used, automatic=False)
        session.used = reading["used"]
        self._emit("usage_update", session_id, **reading)

    def set_state(self, session_id: str, state: str, **why: str | None) -> None:
        session = self[session_id]
        if state != "waiting":
            session.in_turn = state == "working"
        if state != session.state and not session.closed:
            session.state = state
            self._emit("state", session_id, state=state, **why)

    def end_turn(
        self, session_id: str, ending: Json, outcome: str | None, *, queued: bool = False
    ) -> None:
        """`ending` is a prompt's result, or the idle update. Its usage counts even after a close.

        With another prompt `queued`, the session goes on working.
        """
        session = self[session_id]
        if (figures := session.signs.overflow) is not None:
            names = session.signs.selection or session.selection
            model = names.get("model_id") or names.get("model")
            self._emit(
                "overflow", session_id, provider=names.get("provider"), model=model, **figures
            )
        usage = self._usage_of_turn(session, ending, outcome)
        if not queued:
            ended = session.state != "idle"
            session.state, session.in_turn = "idle", False
            if ended or usage:
                self._emit("state", session_id, state="idle", outcome=outcome, usage=usage)
        elif usage:
            self._emit("state", session_id, state=session.state, usage=usage)

    def note_error(self, session_id: str, error: object) -> None:
        signs = self[session_id].signs
        if (figures := overflow_in(error)) is not None:
            signs.overflow = (signs.overflow or {}) | figures

    def is_new_usage(self, session_id: str, ending: Json) -> bool:
        usage = turn_usage.convert(self.agent, fields.mapping(ending.get("usage")))
        return usage not in (None, self[session_id].last_usage)

    def _usage_of_turn(self, session: Session, ending: Json, outcome: str | None) -> Json | None:
        signs, session.signs = session.signs, TurnSigns()
        usage = turn_usage.convert(self.agent, fields.mapping(ending.get("usage")))
        if usage is None:
            return None
        previous, session.last_usage = session.last_usage, usage
        called_model = not signs.suggest_no_call(outcome)
        if turn_usage.habits_of(self.agent) is None:
            return session.running_usage.of_turn(usage, signs.used, called_model=called_model)
        if previous is None and usage["input"] + usage["output"] == signs.used_before:
            previous = usage  # The last turn before the session was loaded.
        return (
            usage if called_model or not turn_usage.is_echo(self.agent, usage, previous) else None
        )

    def compact(self, session_id: str, update: Json) -> None:
        session = self[session_id]
        key = fields.text(update.get("compactionId")) or ""
        if key in session.compactions:
            return
        before = session.used_before_compaction.setdefault(key, session.used)
        if update.get("status") == "completed":
            del session.used_before_compaction[key]
            session.contents.see_compaction()
            if key:
                session.compactions.add(key)
            # Codex reports the new fill before it says "completed", and Claude after.
            after = session.used if before and session.used and session.used < before else None
            self._emit("compaction", session_id, before=before, after=after)

    def close(self, session_id: str) -> None:
        session = self[session_id]
        if session.closed:
            return
        session.closed, session.state, session.in_turn = True, "idle", False
        self._emit("close", session_id)
        for child_id, child in self._sessions.items():
            if child.parent == session_id:
                self.close(child_id)

    def close_all(self) -> None:
        for session_id in self._sessions:
            self.close(session_id)

    def _spell(self, provider: str | None, model: str | None, fallback: str | None = None) -> Json:
        model_id = None
        prefixed = (self.agent or "").casefold() in _AGENTS_WITH_PREFIXED_MODELS
        if prefixed and model and "/" in model:
            provider, model_id = model.split("/", 1)
        provider = provider or fallback
        self._first_provider = self._first_provider or provider
        # The given name stands for the provider that the agent starts on, not for later ones.
        if self._given_provider and provider in (None, self._first_provider):
            provider = self._given_provider
        spelled = {"provider": provider, "model": model, "model_id": model_id}
        return {name: value for name, value in spelled.items() if value}

    def _emit(self, kind: str, session_id: str, **values: object) -> None:
        given = {name: value for name, value in values.items() if value is not None}
        self._events.append({"type": kind, "session": session_id, **given})
