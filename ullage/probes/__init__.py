"""Provider probes. A plugin imports what it needs from here."""

from ullage.probes.base import Answer, Conduct, Figure, ListingProbe, Probe, figure
from ullage.probes.server import Endpoint, ProbeError, Server, UnexpectedReply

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
