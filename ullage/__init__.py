"""What runs beside an agent: the event schema, the reporter and the ACP tap. No Django."""

from ullage.reporter import Reporter

__all__ = ["Reporter"]
