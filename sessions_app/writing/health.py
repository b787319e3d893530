"""Whether this process can store events at this moment."""

import secrets
import shutil
import threading
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from django.db import connection

from sessions_app.db.errors import Unavailable
from sessions_app.models import TrialWrite
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import PATIENCE_SECONDS, writer

TRIAL_BYTES = 1024 * 1024
"""About what a full frame of events writes. A smaller write may still fit on a full disk."""
TRIAL_SECONDS = 2.0

_starting = threading.Lock()
_trial: Future[None] | None = None


def problem() -> str | None:
    if connection.vendor == "sqlite":
        folder = Path(connection.settings_dict["NAME"]).parent
        if shutil.disk_usage(folder).free < TRIAL_BYTES:
            return "the disk that holds the database is full"
    if writer.is_stuck:
        return f"the database has not answered for over {PATIENCE_SECONDS} s"
    if writer.failure:
        # Nothing else may write again: a load balancer sends no events to a server that fails.
        with suppress(Unavailable, TimeoutError):
            _shared_trial().result(TRIAL_SECONDS)
            writer.failure = None
            writer.call(lambda work: TrialWrite.objects.all().delete())
    return writer.failure


def _shared_trial() -> Future[None]:
    global _trial
    with _starting:
        if _trial is None or _trial.done():
            _trial = writer.call(_write_trial, alone=True)
        return _trial


def _write_trial(work: UnitOfWork) -> None:
    TrialWrite(pk=1, data=secrets.token_bytes(TRIAL_BYTES)).save()
