"""What a page says when the database cannot do its part."""

import logging

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django_htmx.middleware import HtmxDetails

from sessions_app.db.errors import Unavailable, hang_up
from sessions_app.writing.writer import writer

log = logging.getLogger(__name__)


class OutageMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return outage_response(request, error)


def outage_response(request: HttpRequest, error: Exception) -> HttpResponse | None:
    """None for an error that is no outage."""
    if isinstance(error, OperationalError | InterfaceError):
        writer.failure = cause = hang_up(error)
        log.error("%s", cause)
    elif isinstance(error, Unavailable):
        cause = str(error).partition(";")[0]  # The rest is advice for senders.
    else:
        return None
    headers = {"Retry-After": "1"}
    if HtmxDetails(request):  # The page that asked shows it as a notice.
        return HttpResponse(cause, "text/plain", status=503, headers=headers)
    # Without the request, whose user would have to be read from the database.
    page = render_to_string("503.html", {"cause": cause, "can_reload": request.method == "GET"})
    return HttpResponse(page, status=503, headers=headers)
