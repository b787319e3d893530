"""One websocket to `/ws/ingest`."""

import json
import logging
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from urllib.parse import quote

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.protocol import State
from websockets.sync.client import connect

from ullage import wire
from ullage.client import health
from ullage.client.home import Address
from ullage.client.loopback import is_loopback as is_loopback

log = logging.getLogger("ullage")

CONNECT_TIMEOUT = 3.0
ACK_TIMEOUT = 15.0
_ENVELOPE_BYTES = 4096


class Interrupted(Exception):
    """The connection failed. Not an `OSError`, which a reader would take for a bad file."""


CONNECTION_ERRORS = (Interrupted, OSError, LookupError, ValueError, WebSocketException)


class Connection:
    def __init__(self, address: Address, *, watching: str | None = None) -> None:
        """`watching` is the machine's name, where this is its watcher's connection."""
        if not address.url.startswith(("http://", "https://")):
            raise ValueError(f"the server's URL must start with http:// or https://: {address.url}")
        self.rejections = 0
        self._seq = 0
        self._unanswered: deque[int] = deque()
        self._cleanup = ExitStack()
        # An older server ignores it.
        query = f"?watching={quote(watching, safe='', errors='replace')}" if watching else ""
        try:
            opening = connect(
                f"ws{address.url.removeprefix('http').rstrip('/')}/ws/ingest{query}",
                additional_headers={"Authorization": f"Bearer {address.token}"},
                open_timeout=CONNECT_TIMEOUT,
                close_timeout=0.5,
                proxy=None if is_loopback(address.url) else True,
            )
            self._socket = self._cleanup.enter_context(opening)
        except InvalidStatus as error:
            if error.response.status_code == 403:
                health.note_answer(403, address)
                raise PermissionError(f"{address.url} refused the token") from None
            raise
        health.note_answer(200, address)

    @property
    def is_open(self) -> bool:
        return self._socket.state is State.OPEN

    def deliver(self, source: str, events: Sequence[str]) -> int:
        """Send as many leading events as fit a frame. Returns that count once they are settled."""
        count = self.send(source, events)
        self.await_answers()
        return count

    def send(self, source: str, events: Sequence[str]) -> int:
        room, count = wire.MAX_FRAME_BYTES - _ENVELOPE_BYTES, 0
        for event in events[: wire.MAX_FRAME_EVENTS]:
            room -= len(event) + 1
            if room < 0:
                break
            count += 1
        self._seq += 1
        body = ",".join(events[:count])
        self._socket.send(f'{{"seq":{self._seq},"source":{json.dumps(source)},"events":[{body}]}}')

        self._unanswered.append(count)
        return count

    def await_answers(self, leaving: int = 0) -> None:
        while len(self._unanswered) > leaving:
            self._take_answer(self._unanswered.popleft())

    def _take_answer(self, count: int) -> None:
        reply = json.loads(self._socket.recv(ACK_TIMEOUT))
        if reply.get("retry"):
            raise ConnectionError(reply["error"])
        if "error" in reply:
            self.rejections += count
            log.warning("the server refused %d events: %s", count, reply["error"])
        for rejection in reply.get("rejected", ()):
            self.rejections += 1
            log.warning("the server rejected an event: %s", rejection["error"])

    def close(self) -> None:
        self._cleanup.close()
