"""Saved agent runs, translated into events. No I/O, and no need for the SDKs themselves."""
