from contextlib import ExitStack

import click
from django.contrib.auth.models import User
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model

from sessions_app.accounts import first_admin
from sessions_app.db.locks import lock_writes
from sessions_app.jobs import repricing


def migrate() -> None:
    executor = MigrationExecutor(connection)
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return
    with ExitStack() as held:
        # Several machines may start at once on one PostgreSQL.
        if connection.vendor == "postgresql":
            held.enter_context(transaction.atomic())
            connection.cursor().execute("SET LOCAL lock_timeout = 0")
            lock_writes()
        call_command("migrate", verbosity=0)
    repricing.catch_up()


def find_user(username: str | None) -> User:
    """The named user, or the first admin."""
    admin = first_admin()
    user = User.objects.filter(username=username, is_active=True).first() if username else admin
    if user is None:
        raise click.ClickException(
            f"there is no active user named {username!r}"
            if username
            else "there is no active admin; make one with `ullage manage createsuperuser`"
        )
    return user


def validate(instance: Model) -> None:
    try:
        instance.full_clean()
    except ValidationError as error:
        problems = (
            " ".join(texts) if field == NON_FIELD_ERRORS else f"{field}: {' '.join(texts)}"
            for field, texts in error.message_dict.items()
        )
        raise click.ClickException(" ".join(problems)) from None


def echo_table(header: tuple[str, ...], rows: list[tuple[object, ...]]) -> None:
    cells = [header, *(tuple(_cell(value) for value in row) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def _cell(value: object) -> str:
    text = f"{value:,}" if isinstance(value, int) else str(value or "-")
    # Senders choose some of these names, and must not reach the terminal with them.
    return text if text.isprintable() else ascii(text)
