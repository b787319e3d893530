"""Getting Django and the database ready for a command."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import click
import django
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except ImproperlyConfigured as error:
        raise click.ClickException(str(error)) from None
    except DatabaseError as error:
        cause = " ".join(str(error).split())
        raise click.ClickException(f"cannot use the database: {cause}") from None


def set_up(*, migrate: bool = True) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    with plain_errors():
        django.setup()
        if migrate:
            from sessions_app.management import base

            base.migrate()
