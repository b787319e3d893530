from urllib.parse import urlencode

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Count
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from sessions_app.limits import cache, survey
from sessions_app.limits.lookup import Lookup
from sessions_app.models import Override, Provider, Session
from sessions_app.models.viewer import Viewer
from sessions_app.pages.forms import OverrideForm, ProviderForm
from sessions_app.pages.providers import ModelPage, Overview, ProviderPage
from sessions_app.views.access import SignedInRequest, staff_only
from sessions_app.writing.unit_of_work import UnitOfWork
from sessions_app.writing.writer import writer
from ullage.wire import MAX_NAME_LENGTH


@staff_only
def overview(request: SignedInRequest) -> HttpResponse:
    page = Overview(viewer=Viewer.of(request.user))
    return render(request, "providers/overview.html", {"live": page.fragments()})


@staff_only
def detail(request: SignedInRequest, pk: int) -> HttpResponse:
    provider = get_object_or_404(Provider, pk=pk)
    page = ProviderPage(pk, viewer=Viewer.of(request.user))
    context = {"provider": provider, "live": page.fragments()}
    return render(request, "providers/detail.html", context)


@staff_only
def edit(request: SignedInRequest, pk: int | None = None) -> HttpResponse:
    provider = get_object_or_404(Provider, pk=pk) if pk else None
    initial = {} if pk else {"name": request.GET.get("name", "")}
    former_names = provider.names if provider else set()
    form = ProviderForm(request.POST or None, instance=provider, initial=initial)
    context: dict[str, object] = {"form": form, "provider": provider}
    if form.is_valid():
        if "test" in request.POST:
            context["test"] = survey.test_connection(form.instance)
        else:
            saved = form.save()
            _announce_names(request, saved, former_names, form.cleaned_data["aliases"])
            survey.probe_all(saved)
            writer.call(_announce)
            return redirect("provider", saved.pk)
    return render(request, "providers/form.html", context)


@staff_only
@require_POST
def remove(request: SignedInRequest, pk: int) -> HttpResponse:
    provider = get_object_or_404(Provider, pk=pk)
    provider.delete()
    messages.success(request, f"Removed {provider.name}.")
    return redirect("providers")


@staff_only
@require_POST
def probe(request: SignedInRequest, pk: int) -> HttpResponse:
    provider = get_object_or_404(Provider, pk=pk)
    outcome = survey.probe_all(provider)
    writer.call(_announce)
    if outcome.value is None:
        return _notice(request, f"{provider.name}: {outcome.error}", failed=True)
    return _notice(request, f"{provider.name} answered in {outcome.latency_ms} ms.")


@staff_only
@require_POST
def clear_cache(request: SignedInRequest, pk: int) -> HttpResponse:
    provider = get_object_or_404(Provider, pk=pk)
    provider.clear_cache()
    return _notice(request, f"Cleared the cache of {provider.name}.")


@staff_only
@require_POST
def add_alias(request: SignedInRequest, pk: int) -> HttpResponse:
    provider, name = get_object_or_404(Provider, pk=pk), _name(request)
    if name.casefold() not in provider.names:
        provider.aliases.append(name)
    try:
        provider.clean()
    except ValidationError as error:
        return _notice(request, " ".join(error.messages), failed=True)
    provider.save()
    return _notice(request, f"{name} is now another name for {provider.name}.")


@staff_only
def model(request: SignedInRequest, pk: int) -> HttpResponse:
    provider, name = get_object_or_404(Provider, pk=pk), _name(request)
    stored = provider.override_for(name)
    override = stored or Override(provider=provider, model=name)
    form = OverrideForm(request.POST or None, instance=override)
    here = f"{reverse('model', args=[pk])}?{urlencode({'name': name})}"
    if "withdraw" in request.POST:
        if stored:
            stored.withdraw(by=request.user)
        messages.success(request, "The override is removed.")
        return redirect(here)
    if form.is_valid():
        override.author = request.user
        form.save()
        messages.success(request, "The override is set, and open meters follow it.")
        return redirect(here)
    context = {"provider": provider, "model": name, "form": form}
    live = ModelPage(pk, name, viewer=Viewer.of(request.user)).fragments()
    return render(request, "providers/model.html", {**context, "live": live})


@staff_only
@require_POST
def probe_model(request: SignedInRequest, pk: int) -> HttpResponse:
    provider, name = get_object_or_404(Provider, pk=pk), _name(request)

    def request_probe(work: UnitOfWork) -> bool:
        entry = Lookup(work.now, work.sessions.loaded).entry(provider, name)
        cache.request_probe(cache.entries_of(provider, name), timezone.now())
        work.changes.wants_probe = True
        return entry is not None

    if writer.call(request_probe).result():
        return _notice(request, f"Probing {name}.")
    return _notice(request, f"The cache of {provider.name} is full of models in use.", failed=True)


def _name(request: SignedInRequest) -> str:
    name = request.GET.get("name", "")
    if not 0 < len(name) <= MAX_NAME_LENGTH or "\0" in name:
        raise Http404
    return name


def _announce_names(
    request: SignedInRequest, provider: Provider, former_names: set[str], typed_aliases: list[str]
) -> None:
    for kept in provider.aliases[len(typed_aliases) :]:
        messages.success(request, f"Sessions call it “{kept}”, so that name stays as an alias.")
    if lost := former_names - provider.names:
        using = (
            Session.objects.visible_to(request.user)
            .open()
            .recent()
            .values_list("provider")
            .annotate(Count("pk"))
        )
        if count := sum(sessions for name, sessions in using if name.casefold() in lost):
            names = ", ".join(f"“{name}”" for name in sorted(lost))
            messages.error(
                request,
                f"Without {names}, this provider's limits and prices no longer hold for "
                f"{count:,} open session{pluralize(count)}. Add the alias again to undo that.",
            )


def _announce(work: UnitOfWork) -> None:
    work.changes.limits = work.changes.wants_probe = True


def _notice(request: SignedInRequest, text: str, *, failed: bool = False) -> HttpResponse:
    return render(request, "_notice.html", {"text": text, "failed": failed})
