"""Provider probes. A plugin imports what it needs from here."""

from sessions_app.core.disputes import Conduct
from sessions_app.limits.probes.base import Answer, Figure, ListingProbe, Probe, figure
from sessions_app.limits.probes.server import Endpoint, ProbeError, Server, UnexpectedReply

__all__ = [
    "Answer",
    "Conduct",
    "Endpoint",
    "Figure",
    "ListingProbe",
    "Probe",
    "ProbeError",
    "Server",
    "UnexpectedReply",
    "figure",
]
