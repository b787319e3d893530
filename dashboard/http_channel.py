"""Daphne's HTTP connection, made to refuse a request by its headers.

Daphne stores a whole body before the application hears of the request, and has no limit of its own.
"""

from functools import cache
from typing import Any
from urllib.parse import unquote

from daphne.http_protocol import HTTPFactory
from django.http import HttpResponse
from twisted.web import http

from dashboard import downloads, open_files
from dashboard.connections import Connections
from dashboard.garbage import Collector
from sessions_app.background import Tasks
from sessions_app.ingest.admission import Admission

UNCHECKED_BYTES = 64 * 1024
"""A body this small costs less than a second look at its token."""
LINGER_SECONDS = 30
_SENDERS = (b"/ws/ingest", b"/ws/acp")

# Twisted's annotations leave out most of what a subclass needs.
_Channel: Any = http.HTTPChannel
_garbage = Collector()


class Channel(_Channel):  # type: ignore[misc]
    def __init__(self, connections: Connections, tasks: Tasks) -> None:
        super().__init__()
        self._connections, self._tasks = connections, tasks
        self._admission: Admission | None = None
        self._held: bytearray | None = None
        """What arrives while the token is checked."""
        self._is_refused = False

    @property
    def is_being_answered(self) -> bool:
        return bool(self._handlingRequest or self._held is not None)

    def connectionMade(self) -> None:
        super().connectionMade()
        self._connections.opened(self)
        _garbage.count_one()

    def connectionLost(self, reason: object) -> None:
        self._connections.closed(self)
        self._is_refused = True
        super().connectionLost(reason)

    def dataReceived(self, data: bytes) -> None:
        if not self._is_refused:
            self._connections.heard(self)
            super().dataReceived(data)

    def allHeadersReceived(self) -> None:
        request, path = self.requests[-1], self._path.partition(b"?")[0]
        # Twisted would parse a form on the event loop, for nobody.
        request._parsePOSTFormSubmission = False
        if self._header("Upgrade").lower() == "websocket" and not (
            self._connections.admits_websocket(of_sender=path.endswith(_SENDERS))
        ):
            full = "the server has too many connections; try again shortly"
            self._refuse(HttpResponse(full, "text/plain", 503, headers={"Retry-After": "5"}))
        elif self.length is None or self.length > UNCHECKED_BYTES:
            self._admission = Admission(
                unquote(path), self._header("Authorization"), self._header("Content-Type")
            )
            self._held = bytearray()
            self.transport.pauseProducing()
            self._tasks.start(self._admit(self._admission))
        else:
            super().allHeadersReceived()

    def rawDataReceived(self, data: bytes) -> None:
        if self._held is not None:
            self._held += data
        elif not self._is_refused:
            super().rawDataReceived(data)
            # Only now is the size of a chunked body known.
            if self._admission and (content := self.requests[-1].content):
                self._refuse(self._admission.refusal_of_size(content.tell()))

    def allContentReceived(self) -> None:
        if self._is_refused:
            return
        _garbage.count_one()
        self._admission, request = None, self.requests[-1]
        super().allContentReceived()
        if request.transport is None:  # Daphne has handed it to a websocket.
            self._connections.upgraded(self, self.transport)

    async def _admit(self, admission: Admission) -> None:
        try:
            refusal = await admission.refusal(self.length or 0)
        except Exception:
            self.forceAbortClient()
            raise
        held, self._held = self._held, None
        if self._is_refused:
            return
        self.transport.resumeProducing()
        if refusal:
            self._refuse(refusal)
        else:
            super().allHeadersReceived()  # This says "100 Continue" to a client that waits for it.
            self.rawDataReceived(bytes(held or b""))

    def _refuse(self, response: HttpResponse | None) -> None:
        if response is None:
            return
        self._is_refused = True
        self.setRawMode()
        if content := self.requests[-1].content:
            content.close()
        response["Content-Length"], response["Connection"] = len(response.content), "close"
        status = f"HTTP/1.1 {response.status_code} {response.reason_phrase}\r\n"
        self.transport.write(status.encode() + response.serialize())
        # Many clients read only once they have sent all, and closing now would reset them.
        self._networkProducer.unregisterProducer()
        self.transport.loseWriteConnection()
        self.setTimeout(LINGER_SECONDS)

    def _header(self, name: str) -> str:
        value: bytes = self.requests[-1].getHeader(name.encode()) or b""
        return value.decode("latin-1")


@cache
def install() -> None:
    """Daphne has no option for this. It must come before the first connection."""
    open_files.raise_limit()
    downloads.install()
    connections, tasks = Connections(open_files.room()), Tasks()
    HTTPFactory.protocol = lambda _: http._GenericHTTPChannelProtocol(Channel(connections, tasks))
