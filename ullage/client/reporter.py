"""The client that any Python program uses to report its sessions."""

import asyncio
import atexit
import hashlib
import json
import logging
import math
import multiprocessing.util
import os
import threading
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal, Self

from ullage import wire
from ullage.client import labels_file
from ullage.client.background_sender import BackgroundSender
from ullage.client.home import Address, data_folder, default_source, find_server
from ullage.client.spool import Spool

log = logging.getLogger("ullage")

SPOOL_BYTES = 64 * 1024 * 1024
SHUTDOWN_TIMEOUT = 2.0


class Reporter:
    """Reports events from a background thread.

    Reporting never blocks and never raises, so it is as safe in a coroutine as in plain code.
    Trouble goes to the `ullage` logger. Only `flush` and `shutdown` wait.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        source: str | None = None,
        *,
        home: Path | None = None,
        spool_bytes: int = SPOOL_BYTES,
    ) -> None:
        self._url = url or os.environ.get("ULLAGE_URL")
        self._token = token or os.environ.get("ULLAGE_TOKEN")
        self._source = source or default_source()
        self._home = Path(home) if home else data_folder()
        # One spool for each destination, so that events never reach another user's account.
        destination = hashlib.sha256(ascii((self._url, self._token)).encode()).hexdigest()[:16]
        self._spool = Spool(self._home / "spool" / f"{destination}.sqlite3", spool_bytes)
        self._shut_down = False
        self._start()
        atexit.register(self.shutdown)

    def open(
        self,
        session: str,
        *,
        agent: str | None = None,
        provider: str | None = None,
        model: str | None = None,
        limit: int | None = None,
        title: str | None = None,
        project: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        parent: str | None = None,
        forked_from: str | None = None,
        forked_after: str | None = None,
    ) -> None:
        """Start a session, or reopen a closed one."""
        self._report(
            "open",
            session,
            agent=agent,
            provider=provider,
            model=model,
            limit=limit,
            title=title,
            project=project,
            metadata=metadata,
            parent=parent,
            forked_from=forked_from,
            forked_after=forked_after,
        )

    def configure(
        self,
        session: str,
        *,
        provider: str | None = None,
        model: str | None = None,
        title: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        self._report(
            "configure", session, provider=provider, model=model, title=title, metadata=metadata
        )

    def override_limit(self, session: str, limit: int | None) -> None:
        """Set the session's own limit, or clear it with None."""
        self.send({"type": "configure", "session": session, "limit": limit})

    def usage_update(
        self,
        session: str,
        used: int,
        size: int | None = None,
        *,
        cost: Decimal | float | None = None,
        currency: str = "USD",
        model: str | None = None,
        provider: str | None = None,
    ) -> None:
        """Report the context's fill. `cost` is the session's running total."""
        money = None if cost is None else {"amount": cost, "currency": currency}
        self._report(
            "usage_update",
            session,
            used=used,
            size=size,
            cost=money,
            model=model,
            provider=provider,
        )

    def request(
        self,
        session: str,
        request: str,
        *,
        input: int,
        output: int,
        cache_read: int | None = None,
        cache_write: int | None = None,
        reasoning: int | None = None,
        model: str | None = None,
        context: bool = True,
        provider: str | None = None,
        cache_write_1h: int | None = None,
        web_searches: int | None = None,
        tier: str | None = None,
        region: str | None = None,
        cost: Decimal | float | None = None,
        items: Sequence[Mapping[str, object]] | None = None,
        cleared: Sequence[str] | None = None,
        started_at: datetime | None = None,
        cache_life: int | None = None,
        miss_cause: str | None = None,
    ) -> None:
        """Report one model call by a globally unique id. Input includes cached tokens.

        `items` are the sizes of what entered the context since the call before.
        """
        self._report(
            "request",
            session,
            request=request,
            input=input,
            output=output,
            cache_read=cache_read,
            cache_write=cache_write,
            reasoning=reasoning,
            model=model,
            context=context,
            provider=provider,
            cache_write_1h=cache_write_1h,
            web_searches=web_searches,
            tier=tier,
            region=region,
            cost=cost,
            items=items,
            cleared=cleared,
            started_at=started_at,
            cache_life=cache_life,
            miss_cause=miss_cause,
        )

    def state(
        self,
        session: str,
        state: Literal["working", "waiting", "idle"],
        outcome: Literal["completed", "cancelled", "failed"] | None = None,
        *,
        reason: Literal["permission", "question", "dialog", "compacting", "background"]
        | None = None,
        tool: str | None = None,
        lasting: bool = False,
    ) -> None:
        """`tool` is the name of the one awaited. A `lasting` wait outlives this process."""
        why = {"reason": reason, "tool": tool, "lasting": lasting or None}
        self._report("state", session, state=state, outcome=outcome, **why)

    def compaction(
        self,
        session: str,
        before: int | None = None,
        after: int | None = None,
        *,
        automatic: bool | None = None,
    ) -> None:
        self._report("compaction", session, before=before, after=after, automatic=automatic)

    def overflow(
        self,
        session: str,
        limit: int | None = None,
        prompt: int | None = None,
        *,
        truncated: bool = False,
        provider: str | None = None,
        model: str | None = None,
    ) -> None:
        """Report a prompt that was refused as too long or, if `truncated`, cut in silence."""
        sizes = {"limit": limit, "prompt": prompt, "truncated": truncated}
        self._report("overflow", session, provider=provider, model=model, **sizes)

    def quota(
        self,
        provider: str,
        windows: Sequence[Mapping[str, object]],
        *,
        account: str | None = None,
        session: str | None = None,
    ) -> None:
        """Report how much of a plan is used. `account` defaults to `ULLAGE_ACCOUNT`.

        Each window has `minutes`, `used_percent`, `resets_at` and perhaps a `scope`.
        Within a window, a figure can fall only in readings that name one `session`.
        """
        account = account or labels_file.from_environment()
        with suppress(TypeError, ValueError):  # The server says what else is wrong.
            windows = [{name: _not_nan(v) for name, v in dict(one).items()} for one in windows]
        self._report("quota", session or "", provider=provider, account=account, windows=windows)

    def close(self, session: str) -> None:
        """Close a session. To stop the reporter itself, use `shutdown`."""
        self._report("close", session)

    def send(self, event: Mapping[str, Any]) -> None:
        """Report an event in the wire format. `id` and `at` are added where absent."""
        try:
            self._enqueue(event)
        except Exception as error:
            log.warning("dropped an event that cannot be sent: %s", error)

    @property
    def source(self) -> str:
        return self._source

    def address(self) -> Address:
        """Raises `LookupError` when no server is known."""
        return find_server(self._home, self._url, self._token)

    @property
    def dropped(self) -> int:
        """How many events were lost because the queue or the spool was full."""
        return self._own_sender().dropped

    def flush(self, timeout: float = 10.0) -> bool:
        """Wait until the server has answered for every event so far. False if time ran out."""
        return self._own_sender().flush(timeout)

    async def aflush(self, timeout: float = 10.0) -> bool:  # noqa: ASYNC109
        return await asyncio.to_thread(self.flush, timeout)

    def shutdown(self, timeout: float = SHUTDOWN_TIMEOUT) -> bool:
        """Deliver what can be delivered in time and spool the rest. False if any was spooled."""
        self._shut_down = True
        atexit.unregister(self.shutdown)
        return self._pid != os.getpid() or self._sender.stop(timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.shutdown)

    def _start(self) -> None:
        self._pid = os.getpid()
        self._lock = threading.RLock()
        self._stamped_at = datetime.now(UTC)
        self._mid_turn: dict[str, dict[str, object]] = {}
        self._sender = BackgroundSender(
            self.address,
            self._source,
            self._spool,
            self._restate_turns,
        )

    def _own_sender(self) -> BackgroundSender:
        # A forked child inherits neither the thread nor the right to use the socket.
        if self._pid != os.getpid():
            self._start()
            # Workers of `multiprocessing` end without running `atexit`.
            multiprocessing.util.Finalize(None, self.shutdown, exitpriority=0)
        return self._sender

    def _report(self, kind: str, session: str, **fields: object) -> None:
        given = {name: value for name, value in fields.items() if value is not None}
        self.send({"type": kind, "session": session, **given})

    def _enqueue(self, event: Mapping[str, Any]) -> None:
        if self._shut_down:
            raise RuntimeError("the reporter has been shut down")
        sender = self._own_sender()
        with self._lock:
            # The server orders events by time, so a clock that steps back must not show.
            self._stamped_at = max(self._stamped_at, datetime.now(UTC))
            stamped = {"id": uuid.uuid4().hex, "at": self._stamped_at, **event}
            text = json.dumps(stamped, separators=(",", ":"), allow_nan=False, default=_as_json)
            if len(text) > wire.MAX_EVENT_BYTES:
                raise ValueError(f"it is larger than {wire.MAX_EVENT_BYTES:,} bytes")
            if event["type"] == "state" and event["state"] != "idle" and not event.get("lasting"):
                said = ("state", "reason", "tool")
                self._mid_turn[event["session"]] = {name: event.get(name) for name in said}
            elif event["type"] in ("state", "close"):
                self._mid_turn.pop(event["session"], None)
            sender.put(text)

    def _restate_turns(self) -> None:
        """The server marked these sessions as disconnected when the last socket ended."""
        with self._lock:
            if not self._shut_down:
                for session, state in list(self._mid_turn.items()):
                    self._report("state", session, **state)


def _as_json(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    return dict(value) if isinstance(value, Mapping) else str(value)


def _not_nan(value: object) -> object:
    """JSON cannot hold one, which would cost the whole event."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
