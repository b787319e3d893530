"""What a goose session had before its first row in the ledger: an origin, or older usage."""

from ullage.json_fields import Json, tokens
from ullage.sources.goose.rows import CARRIED
from ullage.sources.records.conversation import counts, id_in, moment_in
from ullage.sources.records.parser import nudged
from ullage.sources.records.sqlite import Database

_PARTS = ("input", "output", "cache_read", "cache_write")
ACCUMULATED = [f"accumulated_{part}_tokens" for part in _PARTS]
UPGRADED = (
    "created_at < (SELECT max(applied_at) FROM schema_version)"
    " AND (SELECT count(*) FROM schema_version) > 1"
)
"""Holds for a session that an older goose began. A newer one's sums may be an imported copy."""


def fork_point(db: Database, session: Json) -> Json:
    """Nothing names a fork's origin, so it is found by the last prompt that was copied."""
    original = db.row(
        "SELECT o.session_id, o.id FROM messages m"
        " CROSS JOIN messages o ON o.message_id = m.message_id"
        " CROSS JOIN sessions s ON s.id = o.session_id"
        " WHERE m.session_id = ?1 AND m.created_timestamp <= ?2 AND m.role = 'user'"
        " AND o.created_timestamp = m.created_timestamp AND s.rowid < ?3"
        " ORDER BY m.id DESC, s.rowid",
        session["id"],
        session["created"],
        session["number"],
    )
    if not original:
        return {}
    left_out = db.row(
        "SELECT created_timestamp FROM messages WHERE session_id = ? AND id > ?"
        " AND role = 'user' AND created_timestamp <= ? ORDER BY id",
        original["session_id"],
        original["id"],
        session["created"],
    )
    whole = nudged(moment_in(session, "created"), 999_999)
    at = moment_in(left_out, "created_timestamp") if left_out else whole
    return {"forked_from": id_in(original, "session_id"), "at": at}


def usage_before_ledger(db: Database, session: Json) -> Json:
    """Its sums less its rows, read in one query so that no new row can come between them."""
    rest = (f"{ACCUMULATED[n]} - total(l.{p}_tokens)" for n, p in enumerate(_PARTS))
    columns = ", ".join(
        f"CAST(max({r}, 0) AS INT) AS {p}" for r, p in zip(rest, _PARTS, strict=True)
    )
    row = db.row(
        f"SELECT {columns}, coalesce(min(l.created_timestamp) - 1,"
        " CAST(strftime('%s', updated_at) AS INT)) AS until FROM sessions s"
        " LEFT JOIN usage_ledger l ON l.session_id = s.id AND l.cost_source IS NOT ?"
        f" WHERE s.id = ? AND {UPGRADED}",
        CARRIED,
        session["id"],
    )
    totals = counts(*(tokens(row, part) for part in _PARTS))
    has_any = totals["input"] or totals["output"]
    return {"totals": totals, "at": moment_in(row, "until")} if has_any else {}
