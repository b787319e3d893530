"""The page for one who has given too many wrong passwords."""

import math
from datetime import timedelta

from axes.helpers import get_client_ip_address, get_client_username
from axes.models import AccessAttempt
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from sessions_app.accounts import login_link_command


def locked_out(
    request: HttpRequest, response: HttpResponse | None, credentials: dict[str, str] | None
) -> HttpResponse:
    name = get_client_username(request, credentials) or ""
    seconds = math.ceil(_time_left(name, get_client_ip_address(request)).total_seconds())
    context = {"minutes": math.ceil(seconds / 60), "command": login_link_command(name)}
    page = render(request, settings.AXES_LOCKOUT_TEMPLATE, context, status=429)
    page["Retry-After"] = seconds
    return page


def _time_left(name: str, address: str | None) -> timedelta:
    """Each browser's failures expire together, and the lock holds while enough are left."""
    failures, now = 0, timezone.now()
    since = now
    attempts = AccessAttempt.objects.filter(username=name, ip_address=address)
    for attempt in attempts.order_by("-attempt_time"):
        failures, since = failures + attempt.failures_since_start, attempt.attempt_time
        if failures >= settings.AXES_FAILURE_LIMIT:
            break
    return max(since + settings.AXES_COOLOFF_TIME - now, timedelta(seconds=1))
