"""The websocket endpoints, `/ws/ingest` and `/ws/acp`."""

import asyncio
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from pydantic import ValidationError

from sessions_app.db.errors import Unavailable
from sessions_app.db.thread import DatabaseThread
from sessions_app.ingest.bearer import bearer_secret
from sessions_app.ingest.frames import Envelope, Frame, UnreadableFrame, read_frame, read_json
from sessions_app.ingest.refusals import report_refused
from sessions_app.ingest.rejections import report_rejected
from sessions_app.models import Scope, Token
from sessions_app.sockets import CLOSE_TRY_AGAIN, CLOSE_UNAUTHORISED, Socket
from sessions_app.writing import presence, senders
from sessions_app.writing.submissions import Revoked, Sender
from sessions_app.writing.writer import PATIENCE_SECONDS, STALLED, STOPPING, writer
from ullage import wire
from ullage.events import describe
from ullage.sources.acp import Side, Translator

_tokens = DatabaseThread("tokens")


@dataclass(frozen=True, slots=True)
class _Queued:
    frame: Frame
    stored: Future[dict[int, str]]
    number: int


class SenderSocket(Socket):
    """Passes frames to the writer without waiting, and answers them in order as they commit."""

    connected: ClassVar[set["SenderSocket"]] = set()
    max_unacked_frames: ClassVar[int] = wire.MAX_UNACKED_FRAMES
    sender: Sender
    machine: senders.Machine | None = None
    """Set if this is a watcher's socket."""

    async def connect(self) -> None:
        secret = bearer_secret(self.header("authorization"))
        token = await _tokens.call(lambda: Token.objects.allowing(Scope.INGEST).find(secret))
        if token is None:
            await _tokens.call(partial(report_refused, secret))
            await self.close()
            return
        self.sender = Sender(token, presence.new_connection())
        self._owed: deque[_Queued | Exception] = deque()
        self._owed_events = 0
        self._received = 0
        self._has_work = asyncio.Event()
        self._refused_from: int | None = None
        self.answering = asyncio.create_task(self._answer_in_order())
        self.connected.add(self)
        if source := self._watched_source():
            self.machine = (token.user_id, source)
            writer.call(partial(senders.watcher_arrived, token.pk, self.machine))
        await self.accept()

    def _watched_source(self) -> str | None:
        try:
            return Envelope(source=self.query.get("watching"), events=[]).source
        except ValidationError:
            return None  # Each of its frames is refused with the cause.

    async def disconnect(self, code: int) -> None:
        if self in self.connected:
            self.connected.remove(self)
            self.answering.cancel()
            ended = self.sender.connection
            writer.call(partial(presence.socket_ended, ended), after=ended)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if self._refused_from is not None:
            return
        self._received += 1
        try:
            self._check_window()
            if frame := self.read(text_data or bytes_data or ""):
                submission = frame.submission(self.sender)
                self._owed_events += len(frame.events) + len(frame.rejected)
                self._owe(_Queued(frame, writer.submit(submission), self._received))
        except UnreadableFrame as error:
            report_rejected(self.sender, error)
            self._owe(error)
        except Unavailable as error:
            await self.refuse(error, self._received)

    def read(self, data: str | bytes) -> Frame | None:
        raise NotImplementedError

    async def acknowledge(self, seq: int | None, rejected: list[dict[str, Any]]) -> None:
        raise NotImplementedError

    async def refuse(self, cause: Unavailable | Revoked, frame: int | None = None) -> None:
        """Take no more frames: an acknowledgement covers all before it, so none may be skipped."""
        first = frame or self._received + 1
        if self._refused_from is None:
            self._owe(cause)  # The socket closes once the frames before it are answered.
        # A frame that was already taken may yet fail, and the sender must then hear of that one.
        if self._refused_from is None or first < self._refused_from:
            self._refused_from = first
            await self.send_json({"error": str(cause), "retry": True, "frame": first})

    def _owe(self, answer: _Queued | Exception) -> None:
        self._owed.append(answer)
        self._has_work.set()

    def _check_window(self) -> None:
        if (
            len(self._owed) >= self.max_unacked_frames
            or self._owed_events >= wire.MAX_UNACKED_EVENTS
        ):
            raise Unavailable(
                f"too many unacknowledged frames: the limits are {self.max_unacked_frames:,} "
                f"frames and {wire.MAX_UNACKED_EVENTS:,} events; reconnect and send the rest"
            )

    async def _answer_in_order(self) -> None:
        while True:
            await self._has_work.wait()
            self._has_work.clear()
            while self._owed:
                try:
                    await self._answer(self._owed[0])
                except UnreadableFrame as error:
                    seq = {} if error.seq is None else {"seq": error.seq}
                    await self.send_json({"error": str(error), **seq})
                except (Unavailable, Revoked) as error:
                    owed = self._owed[0]
                    await self.refuse(error, owed.number if isinstance(owed, _Queued) else None)
                    revoked = isinstance(error, Revoked)
                    await self.close(CLOSE_UNAUTHORISED if revoked else CLOSE_TRY_AGAIN)
                    return
                self._owed.popleft()

    async def _answer(self, owed: _Queued | Exception) -> None:
        if isinstance(owed, Exception):
            raise owed
        stored = owed.stored
        if not stored.done():
            try:
                async with asyncio.timeout(PATIENCE_SECONDS):
                    await asyncio.wrap_future(stored)
            except TimeoutError:
                self.sender.failed = True
                raise Unavailable(STALLED) from None
        rejected = stored.result()
        self._owed_events -= len(owed.frame.events) + len(owed.frame.rejected)
        await self.acknowledge(owed.frame.seq, owed.frame.rejections(rejected))


class IngestSocket(SenderSocket):
    _last_seq = -1

    def read(self, data: str | bytes) -> Frame:
        frame = read_frame(data)
        if frame.seq is None:
            raise UnreadableFrame("seq: Field required")
        if frame.seq <= self._last_seq:
            raise UnreadableFrame(f"seq: must rise, and {self._last_seq} came before", frame.seq)
        self._last_seq = frame.seq
        return frame

    async def acknowledge(self, seq: int | None, rejected: list[dict[str, Any]]) -> None:
        if rejected:
            await self.send_json({"ack": seq, "rejected": rejected})
        else:
            await self.send(f'{{"ack": {seq}}}')


class AcpSocket(SenderSocket):
    # Its sender hears no acknowledgements to pace itself by, and a frame is about one event.
    max_unacked_frames = wire.MAX_UNACKED_EVENTS

    async def connect(self) -> None:
        query = self.query
        self._source, self._bad_source = query.get("source"), ""
        try:
            Envelope(source=self._source, events=[])
        except ValidationError as error:
            self._bad_source = describe(error)
        self._translator = Translator(
            provider=query.get("provider"), titles=query.get("titles") in ("1", "true")
        )
        await super().connect()

    def read(self, data: str | bytes) -> Frame | None:
        if self._bad_source:
            raise UnreadableFrame(self._bad_source)
        message = read_json(data, wire.MAX_ACP_FRAME_BYTES)
        side: Side = "agent"
        if isinstance(message, dict) and "from" in message:
            if message["from"] not in ("client", "agent"):
                raise UnreadableFrame('from: must be "client" or "agent"')
            side, message = message["from"], message.get("message")
        if not isinstance(message, dict | list):
            raise UnreadableFrame("a JSON-RPC message must be a JSON object, or a list of them")
        if isinstance(message, list) and len(message) > wire.MAX_FRAME_EVENTS:
            raise UnreadableFrame(f"a batch may hold {wire.MAX_FRAME_EVENTS:,} messages")
        events = self._translator.feed(side, message)
        return Frame(None, self._source).take(events) if events else None

    async def acknowledge(self, seq: int | None, rejected: list[dict[str, Any]]) -> None:
        for rejection in rejected:
            await self.send_json({"error": rejection["error"]})


async def end_all_sockets() -> None:
    """Returns once each has been answered for the frames that it had sent."""
    sockets = list(SenderSocket.connected)
    for socket in sockets:
        await socket.refuse(Unavailable(STOPPING))
    await asyncio.gather(*(socket.answering for socket in sockets), return_exceptions=True)


async def end_revoked_sockets() -> None:
    """Polled, because a token may be revoked from another process."""
    sockets = list(SenderSocket.connected)
    if not sockets:
        return
    offered = {socket.sender.token.pk for socket in sockets}
    still_good = await _tokens.call(partial(Token.objects.still_ingesting, offered))
    for socket in sockets:
        if socket.sender.token.pk not in still_good:
            await socket.refuse(Revoked())
