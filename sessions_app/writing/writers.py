from typing import NamedTuple

from sessions_app.ledger.writer import LedgerWriter
from sessions_app.models.session_set import SessionSet
from sessions_app.writing.history import History
from sessions_app.writing.meters import MeterWriter


class Writers(NamedTuple):
    """What an event can change."""

    sessions: SessionSet
    meters: MeterWriter
    ledger: LedgerWriter
    history: History
