from collections.abc import Callable
from typing import Any

from django.db.backends.sqlite3 import base

from sessions_app.db.sqlite.write_queue import WriteQueue, queue_of
from sessions_app.db.turns import TakesTurns

_WRITES = ("BEGIN IMMEDIATE", "INSERT", "UPDATE", "DELETE")


class DatabaseWrapper(TakesTurns, base.DatabaseWrapper):
    """Waits for its turn before a write transaction, or a write outside one."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._queue: WriteQueue | None = None
        self.execute_wrappers.append(self._in_turn)

    def _in_turn(self, execute: Callable[..., Any], sql: str, *arguments: Any) -> Any:
        if self.connection.in_transaction or not sql.startswith(_WRITES):
            return execute(sql, *arguments)
        self._queue = queue = queue_of(str(self.settings_dict["NAME"]))
        try:
            queue.join(self, self.settings_dict["OPTIONS"]["timeout"])
            with queue.next_among_processes():
                return execute(sql, *arguments)
        finally:
            if not self.connection.in_transaction:
                self._end_turn()

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        """Django calls this as the outermost `atomic` ends, after any commit or rollback."""
        if autocommit:
            self._end_turn()
        super().set_autocommit(autocommit, *args, **kwargs)

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._end_turn()

    def _end_turn(self) -> None:
        if self._queue is not None:
            self._queue.leave(self)
            self._queue = None
