"""Connections, locks and bulk writes: what is needed of the database beyond the ORM."""
