from copy import deepcopy

from django.contrib.sessions.backends import db


class SessionStore(db.SessionStore):
    def __init__(self, session_key: str | None = None) -> None:
        # A cookie that cannot be a key is none. PostgreSQL would fail on one with a NUL.
        super().__init__(session_key if session_key and session_key.isalnum() else None)
        self._saved: object = None

    def save(self, must_create: bool = False) -> None:
        """What a view has saved in its own transaction, the middleware does not write again."""
        if must_create or self._saved != (self.session_key, dict(self.items())):
            super().save(must_create)
            self._saved = None if must_create else (self.session_key, deepcopy(dict(self.items())))
