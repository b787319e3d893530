"""Google ADK's sessions and events, by field name or by alias."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from ullage.json_fields import Json as Json
from ullage.names import joined
from ullage.sources.saved_runs.counts import Count


class _Saved(BaseModel):
    # With `from_attributes`, the plugin reads ADK's live objects through the same shapes.
    model_config = ConfigDict(
        alias_generator=to_camel,
        populate_by_name=True,
        from_attributes=True,
        protected_namespaces=(),
    )


class _Usage(_Saved):
    prompt_token_count: Count | None = None
    tool_use_prompt_token_count: Count | None = None
    cached_content_token_count: Count | None = None
    candidates_token_count: Count | None = None
    thoughts_token_count: Count | None = None
    total_token_count: Count | None = None


class _Actions(_Saved):
    compaction: Any = None


class Event(_Saved):
    id: str
    timestamp: Annotated[float, Field(ge=0, lt=2**32)]
    model_version: str | None = None
    usage_metadata: _Usage | None = None
    cache_creation_token_count: Count | None = None
    actions: _Actions = _Actions()

    @property
    def at(self) -> str:
        return datetime.fromtimestamp(self.timestamp, UTC).isoformat()

    def translate(self, session: str) -> list[Json]:
        events = []
        compacts = self.actions.compaction is not None
        if usage := self.usage_metadata:
            given = (usage.prompt_token_count or 0) + (usage.tool_use_prompt_token_count or 0)
            thoughts = usage.thoughts_token_count or 0
            # Through LiteLLM the candidates already include the thoughts, so the total is safer.
            taken = (usage.total_token_count or 0) - given
            request = {
                "type": "request",
                "request": self.id,
                "input": given,
                "output": taken if taken > 0 else (usage.candidates_token_count or 0) + thoughts,
                "cache_read": usage.cached_content_token_count,
                "cache_write": self.cache_creation_token_count,
                "reasoning": thoughts,
                "model": self.model_version,
                "context": not compacts,
            }
            events.append(request)
        if compacts:
            events.append({"type": "compaction", "id": f"compaction-{self.id}"})
        return [{**event, "session": session, "at": self.at} for event in events]


class _Session(_Saved):
    id: str
    app_name: str
    user_id: str
    events: list[Event]


def session_name(app_name: str, user_id: str, session_id: str) -> str:
    """ADK's session ids are unique only within an app and a user."""
    return joined(app_name, user_id, session_id)


def recognises(document: Json) -> bool:
    return "events" in document and not {"appName", "app_name"}.isdisjoint(document)


def translate(document: Json) -> list[Json]:
    saved = _Session.model_validate(document)
    if not saved.events:
        return []
    name = session_name(saved.app_name, saved.user_id, saved.id)
    opened = {"type": "open", "session": name, "agent": "adk", "project": saved.app_name}
    spent = [translated for event in saved.events for translated in event.translate(name)]
    return [{**opened, "at": saved.events[0].at}, *spent]
