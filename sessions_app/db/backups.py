"""A backup is one SQLite file, whichever database it came from or is restored to."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.migrations.loader import MigrationLoader

from sessions_app.db.bulk import Table, columns_of

ROWS_AT_ONCE = 5_000
_FILE = "backup"


class BackupError(Exception):
    pass


def back_up(target: Path) -> None:
    """From one snapshot, while the server goes on writing. The file appears only when whole."""
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder, "draft")
        draft.touch(mode=0o600)
        if connection.vendor == "sqlite":
            _snapshot(Path(connection.settings_dict["NAME"]), draft)
        else:
            with _opened(draft), transaction.atomic(), connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                _copy(DEFAULT_DB_ALIAS, _FILE)
        draft.replace(target)


def restore(source: Path) -> None:
    if User.objects.exists():
        raise BackupError("the database already has users; restore only into a new one")
    with tempfile.TemporaryDirectory() as folder:
        # A copy, since an older backup has to be migrated first.
        copy = Path(folder, "copy")
        try:
            _snapshot(source, copy)
            with closing(sqlite3.connect(copy)) as database:
                applied = set(database.execute("SELECT app, name FROM django_migrations"))
        except sqlite3.Error as error:
            raise BackupError(f"{source} is not a backup of Ullage ({error})") from None
        own = {key for key in applied if key[0] == "sessions_app"}
        if not own or not own <= set(MigrationLoader(None).graph.nodes):
            raise BackupError(f"{source} was not made by this or an earlier version of Ullage")
        with _opened(copy):
            _copy(_FILE, DEFAULT_DB_ALIAS)


def _snapshot(source: Path, target: Path) -> None:
    with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(target)) as copy:
        live.backup(copy)
        copy.execute("PRAGMA journal_mode=DELETE")


@contextmanager
def _opened(path: Path) -> Iterator[None]:
    file = {"ENGINE": "django.db.backends.sqlite3", "NAME": path, "OPTIONS": {}}
    connections.settings[_FILE] = {**connection.settings_dict, **file}
    try:
        call_command("migrate", database=_FILE, verbosity=0)
        yield
    finally:
        connections[_FILE].close()
        del connections[_FILE], connections.settings[_FILE]


def _copy(source: str, target: str) -> None:
    models, database = apps.get_models(include_auto_created=True), connections[target]
    with transaction.atomic(target), database.cursor() as cursor:
        for model in models:
            # Migrating has made its own content types and permissions, with other ids.
            cursor.execute(f"DELETE FROM {database.ops.quote_name(model._meta.db_table)}")
            table = Table(model, columns := columns_of(model), target)
            rows = model._base_manager.using(source).values_list(*columns).iterator(ROWS_AT_ONCE)
            while some := list(islice(rows, ROWS_AT_ONCE)):
                table.insert(some)
        for statement in database.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
