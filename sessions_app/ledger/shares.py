"""Changing a stored row of usage, with the totals and tallies that hold it."""

from collections.abc import Mapping
from typing import Any

from sessions_app.ledger.tallies import Tallies
from sessions_app.models.ledger import Usage
from sessions_app.models.session_set import SessionSet


def amend(row: Usage, values: Mapping[str, Any], sessions: SessionSet, tallies: Tallies) -> None:
    session = sessions.one(row.serializable_value("session"))
    row.add_to(session.totals, -1)
    tallies.count(row, -1)
    vars(row).update(values)
    row.add_to(session.totals)
    tallies.count(row)
    sessions.touch(session)
    row.save(update_fields=list(values))
