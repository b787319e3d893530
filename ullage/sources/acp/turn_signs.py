"""What a turn's messages show of whether it called a model. No text is kept."""

from dataclasses import dataclass

from ullage.json_fields import Json, mapping, mappings, text
from ullage.sources.refusals import overflow_in

_GOOSE_ERROR = "Ran into this error"
_SHOWN_ERRORS = (_GOOSE_ERROR, "API Error", "Prompt is too long")


@dataclass(slots=True)
class TurnSigns:
    used: int | None = None
    """The turn's last reading."""
    used_before: int | None = None
    is_command: bool = False
    told_of_error: bool = False
    run_is_silent: bool = False
    """goose marks a run's start and end, and sends a reading between them for each call."""
    run_ended_silent: bool = False
    asks_to_compact: bool = False
    overflow: Json | None = None
    """From an error that the agent showed as its reply."""
    selection: Json | None = None
    """The provider and model that the turn began with."""

    def see_prompt(self, params: Json, used: int | None) -> None:
        self.used_before = used
        first = mappings(params.get("prompt"))[:1]
        self.is_command = any((text(block.get("text")) or "").startswith("/") for block in first)
        self.asks_to_compact = any((text(b.get("text")) or "").strip() == "/compact" for b in first)

    def see_update(self, update: Json) -> None:
        match update.get("sessionUpdate"):
            case "usage_update":
                self.used = used if type(used := update.get("used")) is int else None
                self.run_is_silent = False
            case "agent_message_chunk":
                said = text(mapping(update.get("content")).get("text")) or ""
                self.told_of_error |= said.startswith(_GOOSE_ERROR)
                if said.startswith(_SHOWN_ERRORS):
                    self.overflow = overflow_in(said)
            case "session_info_update":
                goose = mapping(mapping(update.get("_meta")).get("goose"))
                if goose.get("activeRunId"):
                    self.run_is_silent = True
                elif "activeRunId" in goose:
                    self.run_ended_silent = self.run_is_silent

    def suggest_no_call(self, outcome: str | None) -> bool:
        stopped = outcome in ("cancelled", "failed")
        return stopped or self.is_command or self.told_of_error or self.run_ended_silent
