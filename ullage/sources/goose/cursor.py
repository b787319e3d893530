"""Finding what is new in goose's database."""

import heapq
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import cast

from ullage.json_fields import Json, mapping, text
from ullage.sources.goose import history
from ullage.sources.goose.contents import messages_before
from ullage.sources.goose.rows import CARRIED, WRAPPED_AGENTS, Goose
from ullage.sources.records.conversation import Conversation, id_in, moment_in, name_in
from ullage.sources.records.database import DatabaseCursor, Step
from ullage.sources.records.sqlite import Database, Place, UnknownSchema, json_in

SCHEMA_VERSION = 16
"""That of goose 1.52."""
REPLY_DUE_SECONDS = 10

_LEDGER = (
    "session_id created_timestamp model input_tokens output_tokens total_tokens"
    " cache_read_tokens cache_write_tokens cost cost_source is_compaction"
)
_CALL = _LEDGER.replace(" ", ", ")
_IDENTITY = "printf('%s %s %s %s', session_id, created_timestamp, input_tokens, output_tokens)"
_SESSION = "id name working_dir parent_session_id provider_name model_config_json"
_MESSAGE = (
    "session_id, role, created_timestamp, metadata_json,"
    """ instr(content_json, '"toolRequest"') OR instr(content_json, '"toolResponse"')"""
    " AS uses_tool"
)
_REPLIES_SEARCHED = 20
_UNNAMED = ("New Chat", "CLI Session")


@dataclass
class GooseCursor(DatabaseCursor):
    store_name = "goose"
    parser = Goose

    place: Json = field(default_factory=dict)
    """In the ledger."""
    message: int = 0

    @staticmethod
    def recognises(db: Database) -> bool:
        is_versioned = bool(db.columns("schema_version"))
        return is_versioned and not db.columns("sessions").isdisjoint(("recipe_json", "goose_mode"))

    def _steps(self, db: Database) -> Iterator[Step]:
        _check_schema(db)
        after = Place(**self.place).found_in(db, "usage_ledger", _IDENTITY)
        last_message, last = db.last_row("messages"), _last_whole_call(db, after)
        place = Place.of(db, "usage_ledger", _IDENTITY, last)
        if not self.place or (self.place["count"] and not after):
            self._start_over()
            self.message = 0
            for old in db.rows(f"SELECT id FROM sessions WHERE {history.UPGRADED}"):
                yield f"session {old['id']!s:.80}", partial(self._read_old, db, old)
        messages = db.between("messages", _MESSAGE, min(self.message, last_message), last_message)
        calls = db.between("usage_ledger", _CALL, after, last)
        for row in heapq.merge(messages, calls, key=_second):
            if "role" in row:
                yield f"message {row['number']}", partial(self._read_message, db, row)
            elif row["cost_source"] != CARRIED:
                yield f"usage_ledger row {row['number']}", partial(self._read_call, db, row)
        self.place, self.message = vars(place), last_message

    def _read_old(self, db: Database, session: Json) -> None:
        if history.usage_before_ledger(db, session):
            self._feed(db, id_in(session, "id"), {})

    def _read_message(self, db: Database, row: Json) -> None:
        shown = json_in(row, "metadata_json")
        if shown.get("userVisible", True) and shown.get("agentVisible", True):
            self._feed(db, id_in(row, "session_id"), row)

    def _read_call(self, db: Database, row: Json) -> None:
        session, provider = id_in(row, "session_id"), _provider_now(db, row)
        inference = _inference(db, row)
        if inference is None and provider in WRAPPED_AGENTS:
            inference = _last_inference(db, row, provider)
        inference = inference or {}
        is_wrapped = (text(inference.get("provider")) or provider) in WRAPPED_AGENTS
        before = db.row(
            "SELECT id AS number, created_timestamp, is_compaction FROM usage_ledger"
            " WHERE session_id = ? AND id < ? ORDER BY id DESC",
            session,
            row["number"],
        )
        more: Json = {"inference": inference, "is_wrapped": is_wrapped, "before": before}
        if not (is_wrapped or row["is_compaction"]):
            more["entered"] = messages_before(db, row)
        self._feed(db, session, row | more)

    def _describe(self, db: Database, parser: Conversation) -> None:
        goose = cast(Goose, parser)
        row = db.row(
            f"SELECT rowid AS number, {_SESSION.replace(' ', ', ')},"
            " CAST(strftime('%s', created_at) AS INT) AS created FROM sessions WHERE id = ?",
            goose.session,
        )
        if not row:
            raise ValueError("its session is missing")
        created = moment_in(row, "created")
        if created != goose.created:  # The id of a deleted session is given out again.
            goose.created, goose.opened = created, False
        goose.folder = text(row["working_dir"]) or ""
        with suppress(ValueError):  # Each request names its own model.
            model = name_in(json_in(row, "model_config_json"), "model_name")
            goose.selected = {"provider": name_in(row, "provider_name"), "model": model}
        if not goose.opened:
            parent = name_in(row, "parent_session_id")
            goose.links = {"parent": parent} if parent else history.fork_point(db, row)
            goose.earlier = history.usage_before_ledger(db, row)

    def _title_of(self, db: Database, session: str) -> str:
        name = text(db.row("SELECT name FROM sessions WHERE id = ?", session).get("name")) or ""
        return "" if name in _UNNAMED else name


def _check_schema(db: Database) -> None:
    db.require(schema_version="version applied_at")
    version = db.row("SELECT max(version) AS version FROM schema_version")["version"]
    if version != SCHEMA_VERSION:
        raise UnknownSchema(f"version {version!a:.40}, where it knows {SCHEMA_VERSION}")
    db.require(
        usage_ledger=f"id {_LEDGER}",
        sessions=" ".join([_SESSION, "created_at updated_at", *history.ACCUMULATED]),
        messages="id message_id session_id role content_json created_timestamp metadata_json",
    )


def _second(row: Json) -> int:
    return at if isinstance(at := row["created_timestamp"], int) else 0


def _last_whole_call(db: Database, after: int) -> int:
    """A wrapped agent's session is named in the reply, which is written just after its row."""
    last, now = db.last_row("usage_ledger"), time.time()
    fresh = db.rows(
        f"SELECT id AS number, {_CALL} FROM usage_ledger"
        " WHERE id > ? AND id <= ? AND created_timestamp BETWEEN ? AND ? ORDER BY id",
        *(after, last, now - REPLY_DUE_SECONDS, now + REPLY_DUE_SECONDS),
    )
    waiting = (
        row["number"] - 1
        for row in fresh
        if _provider_now(db, row) in WRAPPED_AGENTS and _inference(db, row) is None
    )
    return int(next(waiting, last))


def _provider_now(db: Database, call: Json) -> str | None:
    session = db.row("SELECT provider_name FROM sessions WHERE id = ?", call["session_id"])
    return text(session.get("provider_name"))


def _replies_until(db: Database, call: Json) -> Iterator[Json]:
    """The metadata of each, newest first."""
    for row in db.rows(
        "SELECT metadata_json FROM messages WHERE session_id = ? AND created_timestamp <= ? + 1"
        f" AND role = 'assistant' ORDER BY created_timestamp DESC LIMIT {_REPLIES_SEARCHED}",
        call["session_id"],
        call["created_timestamp"],
    ):
        with suppress(ValueError):
            yield json_in(row, "metadata_json")


def _inference(db: Database, call: Json) -> Json | None:
    """Who served the call. Only its reply says so, and only their counts join the two."""
    for reply in _replies_until(db, call):
        usage = mapping(reply.get("usage"))
        sizes = usage.get("inputTokens"), usage.get("outputTokens")
        if usage and sizes == (call["input_tokens"], call["output_tokens"]):
            return mapping(reply.get("inference"))
    return None


def _last_inference(db: Database, call: Json, provider: str | None) -> Json | None:
    served = (mapping(reply.get("inference")) for reply in _replies_until(db, call))
    return next((one for one in served if one.get("provider") == provider), None)
