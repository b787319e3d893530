"""Reading a sender's frame, so that a bad event costs only itself."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any

from django.utils import timezone
from pydantic import BaseModel, Field, ValidationError

from sessions_app.writing.submissions import Sender, Submission
from ullage import wire
from ullage.events import Event, InvalidEvent, Name, describe, parse_event
from ullage.json_size import TooLarge, chunks_of, shortened


class UnreadableFrame(ValueError):
    def __init__(self, message: str, seq: int | None = None) -> None:
        super().__init__(message)
        self.seq = seq


class OversizedFrame(UnreadableFrame):
    pass


class Envelope(BaseModel):
    seq: Annotated[int, Field(strict=True, ge=0, lt=2**63)] | None = None
    source: Name | None = None
    events: list[Any]


@dataclass(slots=True)
class Frame:
    seq: int | None
    source: str | None
    events: dict[int, Event] = field(default_factory=dict)
    """By their index in the frame."""
    rejected: dict[int, str] = field(default_factory=dict)

    def take(self, raw_events: Iterable[object]) -> "Frame":
        for index, raw in enumerate(raw_events):
            try:
                self.events[index] = parse_event(raw)
            except InvalidEvent as error:
                self.rejected[index] = str(error)
        return self

    def submission(self, sender: Sender) -> Submission:
        source, unreadable = self.source or sender.token.name, tuple(self.rejected.values())
        return Submission(sender, source, self.events, timezone.now(), unreadable=unreadable)

    def rejections(self, by_writer: dict[int, str]) -> list[dict[str, Any]]:
        if not (self.rejected or by_writer):
            return []
        errors = sorted((self.rejected | by_writer).items())
        return [{"seq": self.seq, "index": index, "error": error} for index, error in errors]


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise OversizedFrame(f"the frame is too large: {size:,} bytes, and the limit is {limit:,}")


def read_json(data: str | bytes, limit: int) -> object:
    encoded = data.encode() if isinstance(data, str) else data
    check_size(len(encoded), limit)
    try:
        if len(encoded) <= wire.MAX_FRAME_BYTES:
            return json.loads(data)
        most = wire.MAX_ACP_FRAME_VALUES
        return json.loads(shortened(chunks_of(encoded), max_values=most, max_bytes=limit))
    except TooLarge as error:
        raise OversizedFrame(f"the frame {error}") from None
    except RecursionError:
        raise UnreadableFrame("the frame's JSON is nested too deeply") from None
    except ValueError as error:
        raise UnreadableFrame(f"the frame is not valid JSON: {error}") from None


def read_frame(data: str | bytes) -> Frame:
    document = read_json(data, wire.MAX_FRAME_BYTES)
    if not isinstance(document, dict):
        raise UnreadableFrame('the frame must be a JSON object with "events"')
    try:
        envelope = Envelope.model_validate(document)
    except ValidationError as error:
        seq = document.get("seq")
        raise UnreadableFrame(describe(error), seq if type(seq) is int else None) from None
    if len(envelope.events) > wire.MAX_FRAME_EVENTS:
        raise OversizedFrame(
            f"too many events: the frame holds {len(envelope.events):,}, "
            f"and the limit is {wire.MAX_FRAME_EVENTS:,}",
            envelope.seq,
        )
    return Frame(envelope.seq, envelope.source).take(envelope.events)
