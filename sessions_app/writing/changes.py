"""The one value that tells listeners what a transaction changed."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from sessions_app.core.meter import Meter
from sessions_app.models import Quota, Session

NEWS = timedelta(minutes=15)
"""What happened longer ago is history, as in an import, and raises no alert or mark."""


class MeterStep(NamedTuple):
    """A meter as one event left it. A session may fill and compact within one transaction."""

    session: Session
    meter: Meter
    at: datetime


@dataclass(slots=True)
class Changes:
    users: set[int] = field(default_factory=set)
    """Whose sessions or tokens changed."""
    limits: bool = False
    wants_probe: bool = False
    alerts: bool = False

    # These three are emptied at the commit, since only the writer's thread may use its sessions.
    sessions: list[Session] = field(default_factory=list)
    steps: list[MeterStep] = field(default_factory=list)
    quotas: list[Quota] = field(default_factory=list)
    """Those whose present window has a new reading."""
