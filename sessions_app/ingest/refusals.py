"""Telling a token's owner that something still tries to report with it."""

import math
import time
from functools import partial

from sessions_app.models import Token
from sessions_app.writing import senders
from sessions_app.writing.writer import writer

NOTED_EVERY_SECONDS = 60

_noted: dict[int, float] = {}


def report_refused(secret: str) -> None:
    """Does not wait. A secret that resembles no token leaves no trace."""
    token, now = Token.objects.meant_by(secret), time.monotonic()
    if token and now - _noted.get(token.pk, -math.inf) >= NOTED_EVERY_SECONDS:
        _noted[token.pk] = now
        writer.call(partial(senders.token_refused, token))
