"""Connecting the agents on this machine to Ullage, checking that, and undoing it."""
