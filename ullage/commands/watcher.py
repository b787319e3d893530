"""Reads agents' records, then follows them.

The files are the spool. A bookmark is saved only once the server has acknowledged all before it.
"""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import astuple
from functools import partial
from itertools import chain
from pathlib import Path

import watchfiles

from ullage.client import health
from ullage.client.account_labels import AccountLabels
from ullage.client.batch_sender import BatchSender
from ullage.client.choices import Choices
from ullage.client.connection import CONNECTION_ERRORS, Connection
from ullage.client.home import (
    Address,
    configured_server,
    data_folder,
    default_source,
)
from ullage.commands import live_states
from ullage.commands.progress import with_progress
from ullage.commands.request_count import RequestCount
from ullage.commands.watch_probes import WatchProbes
from ullage.json_fields import Json
from ullage.names import digest
from ullage.setup import machine
from ullage.sources.agents import records_in, start_reading
from ullage.sources.bookmarks import Bookmarks
from ullage.sources.recency import newest_first
from ullage.sources.records.store import Cursor, RecordFile
from ullage.sources.selection import Resumed, Selection

log = logging.getLogger("ullage")

RETRY_SECONDS = 1.0
RESCAN_SECONDS = 30.0
"""For changes that the system does not announce, as on a network drive."""
FILES_PER_SAVE = 100


class _ChoicesChanged(Exception):
    pass


def watch(
    roots: Sequence[Path],
    announce: Callable[[str], None],
    *,
    titles: bool = False,
    paths: bool = False,
) -> None:
    """`titles` and `paths` turn those on, whatever `ullage setup` saved."""
    with health.watcher_running():
        live_states.start(roots, titles=titles)
        _keep_following(roots, announce, partial(Choices.load, titles=titles, paths=paths))


def _keep_following(
    roots: Sequence[Path], announce: Callable[[str], None], chosen: Callable[[], Choices]
) -> None:
    trouble = ""
    while True:
        try:
            address, choices, labels = configured_server(), chosen(), AccountLabels.load()
            with (
                closing(Connection(address, watching=default_source())) as connection,
                closing(_bookmarks_for(address, choices)) as bookmarks,
            ):
                trouble = ""
                threading.Thread(target=machine.describe, daemon=True).start()
                follower = Follower(connection, bookmarks, roots, choices)
                follower.check = partial(_check_unchanged, address, choices, labels, chosen)
                with closing(follower.probes):
                    follower.run(announce)
        except _ChoicesChanged:
            pass
        except (*CONNECTION_ERRORS, sqlite3.Error) as error:
            if trouble != (trouble := str(error)):
                log.warning("cannot report (%s); trying again, and nothing is lost", error)
            time.sleep(RETRY_SECONDS)


def _check_unchanged(
    address: Address, choices: Choices, labels: AccountLabels, chosen: Callable[[], Choices]
) -> None:
    """`ullage setup` may run again while the watcher does."""
    if (configured_server(), chosen(), AccountLabels.load()) != (address, choices, labels):
        raise _ChoicesChanged


def _bookmarks_for(address: Address, choices: Choices) -> Bookmarks:
    # A token belongs to one database, so a new server gets the whole history. So do new choices.
    chosen = () if choices == Choices() else astuple(choices)
    name = digest(address.token, default_source(), *chosen)[:16]
    return Bookmarks(data_folder() / "watch" / f"{name}.sqlite3")


def _unasked(event: Json) -> Json:
    """Unlike an import, reading a file again must not bring a deleted session back."""
    return {**event, "restore": False} if event["type"] == "open" else event


class Follower:
    """Lasts as long as one connection."""

    def __init__(
        self,
        connection: Connection,
        bookmarks: Bookmarks,
        roots: Sequence[Path],
        choices: Choices | None = None,
    ) -> None:
        self.check: Callable[[], None] = lambda: None
        """Called before each file is read, and raises to stop."""
        self.probes = WatchProbes()
        self._selection = Selection(choices or Choices())
        self._connection = connection
        self._bookmarks = bookmarks
        self._roots = [root.resolve() for root in roots]
        self._seen: dict[Path, object] = {}
        self._mid_turn: set[Path] = set()
        self._partly_sent: dict[Path, tuple[Cursor, set[str]]] = {}
        """Files with sessions too old to send. They get no bookmark, as those may yet go on."""

    def run(self, announce: Callable[[str], None]) -> None:
        found = newest_first(records_in(self._roots))
        requests = self.read(with_progress(found))
        where = ", ".join(map(str, self._present())) or f"{self._roots[0]} and the like, once made"
        announce(f"Watching {where}. Transcripts: {len(found):,}. New requests: {requests:,}.")
        while True:
            self._follow(self._present())

    def _present(self) -> list[Path]:
        return [root for root in self._roots if root.exists()]

    def _follow(self, present: list[Path]) -> None:
        """Returns when a root appears or goes."""
        if not present:
            time.sleep(RETRY_SECONDS)
            return
        # A file that an editor replaces would take its own watch with it.
        folders = {root if root.is_dir() else root.parent for root in present}
        rescan_at = 0.0
        for changes in watchfiles.watch(
            *folders,
            recursive=any(root.is_dir() for root in present),
            watch_filter=None,
            debounce=200,
            step=20,
            rust_timeout=500,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        ):
            if not self._connection.is_open:
                raise ConnectionError("the server went away")
            self.check()
            changed = [Path(name) for name in sorted({name for _, name in changes})]
            changed += filter(Path.is_file, present)  # A database changes in its `-wal`.
            if time.monotonic() > rescan_at:
                changed, rescan_at = present, time.monotonic() + RESCAN_SECONDS
                for path in self._mid_turn:
                    self._seen.pop(path, None)  # Reading it ends a turn that was abandoned.
            self.read(records_in(p for p in changed if any(map(p.is_relative_to, present))))
            if self._present() != present:
                return

    def read(self, files: Iterable[RecordFile]) -> int:
        """Sends what is new in these files. Returns how many requests that was."""
        moved: dict[Path, Cursor] = {}
        requests = RequestCount()
        with BatchSender(self._connection, default_source()) as sender:
            for file in chain(files, self._wanted_after_all()):
                if cursor := self._read_one(file, sender, requests):
                    moved[file.path] = cursor
                if len(moved) >= FILES_PER_SAVE:
                    sender.settle()
                    self._bookmarks.save(moved)
                    moved.clear()
        self._bookmarks.save(moved)
        self.probes.ask()
        return len(requests)

    def _wanted_after_all(self) -> Iterator[RecordFile]:
        for path in self._selection.wanted_after_all():
            self._seen.pop(path, None)
            self._partly_sent.pop(path, None)
            yield from records_in([path])

    def _read_one(
        self, file: RecordFile, sender: BatchSender, requests: RequestCount
    ) -> Cursor | None:
        """Returns the cursor to save."""
        path = file.path
        try:
            if self._seen.get(path) == (stamp := file.stamp()):
                return None
            self.check()
            is_new, self._seen[path] = path not in self._seen, stamp
            cursor, too_old = self._partly_sent.pop(path, (self._bookmarks.get(path), set()))
            if cursor and cursor.still_holds(path):
                cursor = cursor.brought_up_to_date()
            else:
                cursor, too_old = start_reading(path), self._selection.too_old_in(path)
            if cursor is None:
                return None
            cursor.expect_more()
            if is_new and path not in self._mid_turn:
                cursor.restate_turn()
            for events in self._selection.read(cursor, path, partial(log.warning, "%s"), too_old):
                sender.add(map(_unasked, events))
                requests.add(events)
                self.probes.note(path, cursor, events)
        except Resumed:
            del self._seen[path]
            return self._read_one(file, sender, requests)
        except FileNotFoundError:
            return None  # It was compressed, restored or archived, and is read under its new name.
        except OSError as error:
            log.warning("cannot read %s: %s", path, error.strerror)
            return None
        (self._mid_turn.add if cursor.in_turn else self._mid_turn.discard)(path)
        if too_old:
            self._partly_sent[path] = cursor, too_old
        return None if too_old else cursor
