"""What runs beside an agent: the event schema, the reporter, sources and probes. No Django."""

from typing import TYPE_CHECKING

from ullage.compat import finder, moved

if TYPE_CHECKING:
    from ullage.client.reporter import Reporter
    from ullage.probes.reporter import ProbingReporter as ProbingReporter
else:
    # Loaded on first use, since a hook imports this package at every step of an agent.
    def __getattr__(name):
        if name == "ProbingReporter":
            from ullage.probes.reporter import ProbingReporter

            return ProbingReporter
        if name != "Reporter":
            raise AttributeError(name)
        from ullage.client.reporter import Reporter

        return Reporter


__all__ = ["Reporter"]

finder.install(__name__, moved.MODULES, moved.NAMES)
