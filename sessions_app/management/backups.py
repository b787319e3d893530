import sqlite3
from pathlib import Path

import click
from django.utils import timezone

from sessions_app.db import backups
from sessions_app.management.prices import reprice_history


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path | None) -> None:
    """Write the whole database to a new FILE. Safe while the server runs."""
    file = file or Path(f"ullage-{timezone.now():%Y%m%d-%H%M%S}.sqlite3")
    if file.exists():
        raise click.ClickException(f"{file} exists already; choose a new name")
    try:
        backups.back_up(file.absolute())
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise click.ClickException(f"cannot write {file}: {cause}") from None
    click.echo(f"Wrote {file}.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Load a backup into a new database, SQLite or PostgreSQL."""
    try:
        backups.restore(file)
    except backups.BackupError as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"Restored {file}.")
    reprice_history()
