"""Keeping room for pages when connections near the limit on open files."""

import logging
import time
from collections import OrderedDict
from typing import Any, Protocol
from weakref import WeakSet

from dashboard.open_files import Room

log = logging.getLogger(__name__)

WARN_EVERY_SECONDS = 60


class Connection(Protocol):
    @property
    def is_being_answered(self) -> bool: ...

    def forceAbortClient(self) -> None: ...


class Connections:
    def __init__(self, room: Room) -> None:
        self._room = room
        self._http: OrderedDict[Connection, None] = OrderedDict()
        """The longest silent first."""
        self._websockets: WeakSet[Any] = WeakSet()
        """Their transports. Nothing tells us when one closes."""
        self._warn_after = 0.0

    def opened(self, connection: Connection) -> None:
        if self._has_reached(self._room.connections - len(self._http)):
            self._warn("closing the connections that have been silent longest")
            if idle := next((one for one in self._http if not one.is_being_answered), None):
                self.closed(idle)
                idle.forceAbortClient()
        self._http[connection] = None

    def heard(self, connection: Connection) -> None:
        if connection in self._http:
            self._http.move_to_end(connection)

    def closed(self, connection: Connection) -> None:
        self._http.pop(connection, None)

    def upgraded(self, connection: Connection, transport: object) -> None:
        self.closed(connection)
        self._websockets.add(transport)

    def admits_websocket(self, *, of_sender: bool) -> bool:
        if is_full := self._has_reached(self._room.senders if of_sender else self._room.websockets):
            self._warn("refusing new websockets")
        return not is_full

    def _has_reached(self, websockets: int) -> bool:
        if len(self._websockets) >= websockets:
            self._websockets -= {one for one in self._websockets if one.disconnected}
        return len(self._websockets) >= websockets

    def _warn(self, remedy: str) -> None:
        if (now := time.monotonic()) >= self._warn_after:
            self._warn_after = now + WARN_EVERY_SECONDS
            log.warning(
                "too many connections: %d are open, and the limit on open files is %d; %s. "
                "Raise the hard limit (ulimit -Hn, or LimitNOFILE for systemd)",
                len(self._http) + len(self._websockets),
                self._room.files,
                remedy,
            )
