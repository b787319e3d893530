"""The Agent Client Protocol, translated into Ullage's events."""

from ullage.sources.acp.translator import Side, Translator

__all__ = ["Side", "Translator"]
