"""Dismissing what the board says of one's own watchers and tokens."""

from functools import partial

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from sessions_app.views.access import SignedInRequest
from sessions_app.writing import senders
from sessions_app.writing.writer import writer


@require_POST
def dismiss_watcher(request: SignedInRequest, pk: int) -> HttpResponse:
    writer.call(partial(senders.dismiss_watcher, request.user.pk, pk)).result()
    return HttpResponse(status=204)


@require_POST
def dismiss_refusal(request: SignedInRequest, pk: int) -> HttpResponse:
    writer.call(partial(senders.dismiss_refusal, request.user.pk, pk)).result()
    return HttpResponse(status=204)
