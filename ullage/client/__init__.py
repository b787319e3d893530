"""Getting events to the server: the reporter, its connection and its spool."""
