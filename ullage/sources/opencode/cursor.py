"""Finding what is new in opencode's database. It also holds credentials, which no query names."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import cast

from ullage.json_fields import Json, mapping, text
from ullage.names import digest
from ullage.sources.opencode.contents import parts_before
from ullage.sources.opencode.messages import Opencode, counts_in, is_finished
from ullage.sources.records.conversation import Conversation, id_in, moment_in, name_in
from ullage.sources.records.database import DatabaseCursor, Step
from ullage.sources.records.sqlite import ROWS_REMEMBERED, Database, Place, UnknownSchema, json_in

NEWEST_MIGRATION = "20260622202450_simplify_session_input"
"""That of opencode 1.19.5. Their names begin with their dates."""
UNFINISHED_REMEMBERED = 500

_COLUMNS = "id, session_id, time_created, time_updated, data"
_UNNAMED = re.compile(r"(New|Child) session - [\d-]+T[\d:.]+Z")


@dataclass
class OpencodeCursor(DatabaseCursor):
    store_name = "opencode"
    parser = Opencode

    place: Json = field(default_factory=dict)
    unfinished: dict[str, str] = field(default_factory=dict)
    recent: dict[str, str] = field(default_factory=dict)
    """Replies are updated in place. Both hold, by id, a hash of each as it was last read."""

    @staticmethod
    def recognises(db: Database) -> bool:
        return {"slug", "project_id"} <= db.columns("session") or bool(
            db.columns("project") and db.columns("session_share")
        )

    def _steps(self, db: Database) -> Iterator[Step]:
        _check_schema(db)
        after, last = Place(**self.place).found_in(db, "message", "id"), db.last_row("message")
        place = Place.of(db, "message", "id", last)
        if not after:
            self._start_over()
            self.unfinished, self.recent = {}, {}
        for rows in (self._updated(db, after), db.between("message", _COLUMNS, after, last)):
            yield from ((f"message {r['id']!s:.80}", partial(self._read, db, r)) for r in rows)
        self.place = vars(place)
        self.unfinished = dict(list(self.unfinished.items())[-UNFINISHED_REMEMBERED:])
        self.recent = dict(list(self.recent.items())[-ROWS_REMEMBERED:])

    def _updated(self, db: Database, last: int) -> list[Json]:
        """By id, since no index covers the time of an update."""
        known = self.recent | self.unfinished
        among = f"id IN ({', '.join('?' * len(known))}) AND +rowid <= ?"
        rows = db.rows(f"SELECT {_COLUMNS} FROM message WHERE {among} ORDER BY rowid", *known, last)
        return [row for row in rows if digest(row["data"]) != known.get(row["id"])]

    def _read(self, db: Database, row: Json) -> None:
        key, session = id_in(row, "id"), id_in(row, "session_id")
        # Until it proves to be whole, so that a broken row is read again once it is mended.
        self.unfinished[key] = digest(row["data"])
        message = {"time": {"created": row["time_created"]}, **json_in(row, "data"), "id": key}
        if not Opencode.recognises(message):
            raise ValueError("its role is neither user nor assistant")
        if message["role"] == "user":
            del self.unfinished[key]
        elif is_finished(message):
            self.recent[key] = self.unfinished.pop(key)
        if not _is_copy(db, row, mapping(message["time"]).get("created")):
            is_request = message["role"] == "assistant" and is_finished(message)
            self._feed(
                db, session, message | {"entered": parts_before(db, row) if is_request else None}
            )

    def _describe(self, db: Database, parser: Conversation) -> None:
        query = "SELECT id, parent_id, directory, time_created FROM session WHERE id = ?"
        if not (row := db.row(query, parser.session)):
            raise ValueError("its session is missing")
        cast(Opencode, parser).created = moment_in(row, "time_created", 1000)
        parser.folder = text(row["directory"]) or ""
        if not parser.opened:
            parent = name_in(row, "parent_id")
            parser.links = {"parent": parent} if parent else _fork_point(db, row)

    def _title_of(self, db: Database, session: str) -> str:
        title = text(db.row("SELECT title FROM session WHERE id = ?", session).get("title")) or ""
        return "" if _UNNAMED.fullmatch(title) else title


def _check_schema(db: Database) -> None:
    if "id" in db.columns("migration"):
        newest = str(db.row("SELECT max(id) AS id FROM migration")["id"] or "")
        if newest > NEWEST_MIGRATION:
            raise UnknownSchema(f"migration {newest!a:.80} is newer than those that it knows")
    db.require(
        session="id parent_id directory title time_created", message=_COLUMNS.replace(",", "")
    )


def _is_copy(db: Database, row: Json, began: object) -> bool:
    """A fork copies messages under new ids, but with their old times."""
    query = "SELECT time_created <= ? AS written_since FROM session WHERE id = ?"
    younger = (
        isinstance(began, int)
        and 0 < began < 2**63
        and db.row(f"{query} AND time_created > ?", row["time_updated"], row["session_id"], began)
    )
    return bool(younger and (younger["written_since"] or _original(db, began)))


def _original(db: Database, began: object) -> Json:
    """Session by session, so as to use the index."""
    return db.row(
        "SELECT m.id, m.session_id FROM session s CROSS JOIN message m"
        " ON m.session_id = s.id AND m.time_created = ?1 WHERE s.time_created <= ?1",
        began,
    )


def _fork_point(db: Database, session: Json) -> Json:
    """Nothing names a fork's origin, so it is found by the last request that was copied."""
    copies = db.rows(
        "SELECT time_created, data FROM message WHERE session_id = ? AND time_created < ?"
        f" ORDER BY time_created DESC LIMIT {ROWS_REMEMBERED}",
        session["id"],
        session["time_created"],
    )
    for copy in copies:
        with suppress(ValueError):
            if counts_in(json_in(copy, "data")) and (found := _original(db, copy["time_created"])):
                origin, request = id_in(found, "session_id"), id_in(found, "id")
                return {"forked_from": origin, "forked_after": request}
    return {}
