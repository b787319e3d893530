"""Finding what entered opencode's context between one request and the next."""

from collections.abc import Iterator
from contextlib import suppress

from ullage.json_fields import Json
from ullage.sources.opencode.messages import counts_in
from ullage.sources.records.sqlite import Database, json_in

MESSAGES_SEARCHED = 100
_AT_ONCE = 4


def parts_before(db: Database, reply: Json) -> list[Json] | None:
    """Those from the last counted reply on, each with its `message`. None if they cannot be had."""
    if not {"id", "message_id", "data"} <= db.columns("part"):
        return None
    parts: list[Json] = []
    for key, message in _earlier(db, reply):
        own = []
        for row in db.rows("SELECT data FROM part WHERE message_id = ? ORDER BY id", key):
            with suppress(ValueError):  # Its tokens will be unexplained.
                own.append(json_in(row, "data") | {"message": message})
        parts[:0] = own
        with suppress(ValueError):
            if message.get("role") == "assistant" and counts_in(message):
                break
    return parts


def _earlier(db: Database, reply: Json) -> Iterator[tuple[object, Json]]:
    """Newest first."""
    for skipped in range(0, MESSAGES_SEARCHED, _AT_ONCE):
        page = db.rows(
            "SELECT id, data FROM message WHERE session_id = ? AND (time_created, id) < (?, ?)"
            f" ORDER BY time_created DESC, id DESC LIMIT {_AT_ONCE} OFFSET {skipped}",
            *(reply[name] for name in ("session_id", "time_created", "id")),
        )
        for row in page:
            with suppress(ValueError):
                yield row["id"], json_in(row, "data")
        if len(page) < _AT_ONCE:
            return
