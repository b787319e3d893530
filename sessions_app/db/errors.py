"""What becomes of work when the database fails."""

from django.db import connection


class Unavailable(Exception):
    """The work was not done, and may be asked for again."""


def hang_up(error: Exception) -> str:
    """Close this thread's connection, so that its next work opens another. Returns the cause."""
    connection.close()
    first_line = str(error).partition("\n")[0]
    return f"the database is unavailable ({first_line})"
