"""The probes' first home, from which plugins may still import. They are in `ullage.probes`."""

from ullage.probes import (
    Answer,
    Conduct,
    Endpoint,
    Figure,
    ListingProbe,
    Probe,
    ProbeError,
    Server,
    UnexpectedReply,
    figure,
)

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
