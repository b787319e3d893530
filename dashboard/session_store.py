from django.contrib.sessions.backends import db


class SessionStore(db.SessionStore):
    """Takes a cookie that cannot be a key for none. PostgreSQL would fail on one with a NUL."""

    def __init__(self, session_key: str | None = None) -> None:
        super().__init__(session_key if session_key and session_key.isalnum() else None)
