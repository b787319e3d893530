from functools import partial
from typing import Any

from django.db.backends.postgresql import base
from psycopg import IsolationLevel

from sessions_app.db.postgresql.pool import Pool, is_between_transactions, pool_of
from sessions_app.db.turns import TakesTurns


class DatabaseWrapper(TakesTurns, base.DatabaseWrapper):
    """Connecting takes from the process's pool, and closing gives back."""

    isolation_level = IsolationLevel.READ_COMMITTED
    _pool: Pool | None = None

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connect = partial(super().get_new_connection, conn_params)
        if self.settings_dict["OPTIONS"].get("pool"):  # The operator has asked for Django's.
            return connect()
        self._pool = pool_of(repr([conn_params.get(n) for n in ("host", "port", "dbname", "user")]))
        return self._pool.take(connect)

    def rest(self) -> None:
        """Between one piece of a long-lived thread's work and the next."""
        if self.connection is not None and is_between_transactions(self.connection):
            self.close()

    def _close(self) -> None:
        # Inside `atomic`, Django keeps hold of the connection that it has closed.
        if self._pool is None or self.errors_occurred or self.in_atomic_block:
            super()._close()  # type: ignore[misc]
        else:
            self._pool.give_back(self.connection)
