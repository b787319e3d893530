"""Follows the files in which running agents keep their state."""

import json
import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from ullage.client.batch_sender import BatchSender
from ullage.client.choices import Choices, UnreadableChoices
from ullage.client.connection import CONNECTION_ERRORS, Connection
from ullage.client.home import (
    configured_server,
    data_folder,
    default_source,
    private_folder,
    write_private,
)
from ullage.names import digest
from ullage.sources.hooks import notes
from ullage.sources.running.changes import Changes
from ullage.sources.running.sessions import Place, Sessions

log = logging.getLogger("ullage")

POLL_SECONDS = 0.15
"""No file changes when a process is killed, so it polls."""
RETRY_SECONDS = 0.5


def start(roots: Sequence[Path], *, titles: bool = False) -> None:
    """On a thread of its own, so that reading a long history does not delay a prompt."""
    threading.Thread(target=_follow, args=(roots, titles), name="live-states", daemon=True).start()


def _follow(roots: Sequence[Path], titles: bool) -> None:
    follower, trouble = None, ""
    while True:
        try:
            follower = follower or StateFollower(roots, titles=titles)
            time.sleep(POLL_SECONDS if follower.step() else RETRY_SECONDS)
        except Exception as error:
            if trouble != (trouble := repr(error)):
                log.warning("cannot follow the agents' states (%s); trying again", error)
            time.sleep(RETRY_SECONDS)


class StateFollower:
    def __init__(self, roots: Sequence[Path], *, titles: bool = False) -> None:
        self._titles = titles
        private_folder(notes.folder())
        name = digest(sorted(str(root.resolve()) for root in roots))[:16]
        self._memory = private_folder(data_folder() / "watch") / f"running-{name}.json"
        self._sessions, self._saved = Sessions(roots), _load(self._memory)
        self._changes = Changes(self._sessions.recent_in_terminals() | self._saved)
        self._connection: Connection | None = None

    def step(self) -> bool:
        """Looks once, and reports what has changed. False if that has to be tried again."""
        self._changes.take_in(self._sessions.survey(), time.time())
        if self._connection and not self._connection.is_open:
            self.disconnect()
        try:
            if self._changes.are_due:
                self._report()
        except UnreadableChoices:
            return False  # The reader of transcripts says why, here and below.
        except CONNECTION_ERRORS:
            self.disconnect()
            return False
        finally:
            self._remember()
        return True

    def disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
        self._changes.start_over()

    def _report(self) -> None:
        if events := self._changes.events(Choices.load(titles=self._titles)):
            self._connection = self._connection or Connection(configured_server())
            with BatchSender(self._connection, default_source()) as sender:
                sender.add(events)
        self._changes.confirm()
        self._sessions.drop_dead_notes()

    def _remember(self) -> None:
        """So that an exit is reported even if it happens while no watcher runs."""
        if (unclosed := self._changes.unclosed) != self._saved:
            write_private(self._memory, json.dumps({k: asdict(v) for k, v in unclosed.items()}))
            self._saved = dict(unclosed)


def _load(path: Path) -> dict[str, Place]:
    with suppress(OSError, ValueError, TypeError, AttributeError):
        return {key: Place(**fields) for key, fields in json.loads(path.read_bytes()).items()}
    return {}
