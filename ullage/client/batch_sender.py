"""Sends events in full frames, gathering the next while the server stores the last few."""

import json
import logging
from collections.abc import Iterable
from typing import Self

from pydantic_core import to_json

from ullage import wire
from ullage.client.connection import CONNECTION_ERRORS, Connection, Interrupted
from ullage.json_fields import Json

log = logging.getLogger("ullage")

FRAMES_IN_FLIGHT = 8


def _encode(event: Json) -> str:
    """In ASCII, so that its length is its size."""
    try:
        return to_json(event).decode("ascii")  # Four times as fast as `json`.
    except ValueError:
        return json.dumps(event, separators=(",", ":"))


class BatchSender:
    def __init__(self, connection: Connection, source: str) -> None:
        self.requests = 0
        self._connection = connection
        self._source = source
        self._waiting: list[str] = []

    def add(self, events: Iterable[Json]) -> None:
        for event in events:
            self.requests += event["type"] == "request"
            if len(text := _encode(event)) > wire.MAX_EVENT_BYTES:
                self._connection.rejections += 1
                log.warning("dropped an event larger than %s bytes", f"{wire.MAX_EVENT_BYTES:,}")
            else:
                self._waiting.append(text)
        self._send(keep=wire.MAX_FRAME_EVENTS - 1, in_flight=FRAMES_IN_FLIGHT)

    def settle(self) -> None:
        """Returns once everything is acknowledged."""
        self._send(keep=0, in_flight=0)

    def _send(self, keep: int, in_flight: int) -> None:
        try:
            while len(self._waiting) > keep:
                del self._waiting[: self._connection.send(self._source, self._waiting)]
                self._connection.await_answers(leaving=FRAMES_IN_FLIGHT)
            self._connection.await_answers(leaving=in_flight)
        except CONNECTION_ERRORS as error:
            raise Interrupted(error) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            self.settle()
