"""The JSON API under `/api/v1`."""

from django.core.exceptions import PermissionDenied
from django.db import OperationalError
from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError

from sessions_app.api import (
    board,
    budgets,
    composition,
    limits,
    machines,
    own_data,
    period_budgets,
    quotas,
    sessions,
    usage,
)
from sessions_app.db.errors import Unavailable
from sessions_app.ingest import http
from sessions_app.ingest.auth import NO_TOKEN

# The interactive docs would load their scripts from a CDN.
api = NinjaAPI(title="Ullage", version="1", docs_url=None, urls_namespace="api")
for module in (
    http,
    sessions,
    composition,
    board,
    usage,
    budgets,
    period_budgets,
    limits,
    quotas,
    machines,
    own_data,
):
    api.add_router("", module.router)


def _error(request: HttpRequest, message: str, status: int) -> HttpResponse:
    response = api.create_response(request, {"error": message}, status=status)
    if status == 401:
        response["WWW-Authenticate"] = "Bearer"
    if status == 503:
        response["Retry-After"] = "1"
    return response


@api.exception_handler(HttpError)
def refusal(request: HttpRequest, error: HttpError) -> HttpResponse:
    return _error(request, NO_TOKEN if error.status_code == 401 else str(error), error.status_code)


@api.exception_handler(PermissionDenied)
def _forbidden(request: HttpRequest, error: PermissionDenied) -> HttpResponse:
    return _error(request, str(error), 403)


@api.exception_handler(Unavailable)
def _unavailable(request: HttpRequest, error: Unavailable) -> HttpResponse:
    return _error(request, str(error), 503)


@api.exception_handler(OperationalError)
def _no_database(request: HttpRequest, error: OperationalError) -> HttpResponse:
    return _error(request, "the database is unavailable; try again shortly", 503)


@api.exception_handler(Http404)
def _not_found(request: HttpRequest, error: Http404) -> HttpResponse:
    return _error(request, "not found", 404)


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    problems = (f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors)
    return _error(request, "; ".join(problems), 422)
