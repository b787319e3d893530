"""The input of a call in Google ADK."""

from collections.abc import Iterator
from typing import Any

from google.adk.models.llm_request import LlmRequest
from google.adk.sessions import Session

from ullage.json_fields import Json
from ullage.sources import google_parts
from ullage.sources.items import Part


def parts_of(request: LlmRequest, session: Session) -> Iterator[Part]:
    if instruction := request.config.system_instruction:
        yield Part("baseline", instruction, {"part": "system_prompt"})
    for tool in request.config.tools or ():
        for declared in getattr(tool, "function_declarations", None) or ():
            names = {"part": "tool_definitions", "tool": declared.name}
            yield Part("baseline", _dumped(declared), names)
    summaries = _summaries(session)
    for content in request.contents:
        given = [_dumped(part) for part in content.parts or ()]
        for part in google_parts.parts_of(given, by_model=content.role == "model"):
            said = part.content if isinstance(part.content, str) else ""
            is_summary = any(summary in said for summary in summaries)
            yield Part("summary", said, {}) if is_summary else part


def _summaries(session: Session) -> list[str]:
    compactions = filter(None, (event.actions.compaction for event in session.events))
    return [p.text for one in compactions for p in one.compacted_content.parts or () if p.text]


def _dumped(model: Any) -> Json:
    return dict(model.model_dump(by_alias=True, exclude_none=True, warnings=False))
