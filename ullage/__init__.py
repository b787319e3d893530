"""What runs beside an agent: the event schema, the reporter, sources and probes. No Django."""

from ullage.client.reporter import Reporter
from ullage.compat import finder, moved

__all__ = ["Reporter"]

finder.install(__name__, moved.MODULES, moved.NAMES)
