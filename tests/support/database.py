from contextlib import contextmanager

from click.testing import CliRunner
from django.apps import apps
from django.conf import settings
from django.db import connection, transaction

from sessions_app.db.locks import lock_writes
from sessions_app.management.ledger import verify

MADE_BY_MIGRATING = ("django_content_type", "auth_permission")


def server_settings():
    """For a server that is to use the tests' database."""
    pattern = (
        "postgres://ullage@127.0.0.1:{PORT}/{NAME}" if settings.ON_POSTGRES else "sqlite:///{NAME}"
    )
    url = pattern.format(**connection.settings_dict)
    return {"ULLAGE_DATABASE_URL": url, "ULLAGE_SECRET_KEY": settings.SECRET_KEY}


@contextmanager
def writes_locked():
    with transaction.atomic():
        lock_writes()
        yield


def empty():
    """Ids go on from where they were, so a running server never meets one twice."""
    with writes_locked(), connection.cursor() as cursor:
        for model in apps.get_models(include_auto_created=True):
            if (table := model._meta.db_table) not in MADE_BY_MIGRATING:
                cursor.execute(f"DELETE FROM {table}")


def assert_exact():
    """`ullage verify`, on the tests' database."""
    result = CliRunner().invoke(verify, catch_exceptions=False)
    assert result.exit_code == 0, result.output
