"""`ullage proxy`: relays to one model server, and reports the calls that pass."""
