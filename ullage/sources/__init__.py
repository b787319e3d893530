"""Translating what agents say and store into events: one module or folder for each."""
