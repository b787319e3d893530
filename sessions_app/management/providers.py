from datetime import datetime

import click
from asgiref.sync import async_to_sync
from django.utils import timezone
from django.utils.timesince import timesince

from sessions_app.limits import cache, survey
from sessions_app.limits.lookup import providers_by_name
from sessions_app.limits.report import provider_reports
from sessions_app.management.base import echo_table, validate
from sessions_app.management.prices import reprice_history
from sessions_app.models import Provider
from ullage.client import upstreams
from ullage.commands import provider as from_here
from ullage.probes import registry, runner


@click.group()
def provider() -> None:
    """Register and inspect the servers whose limits are probed."""


@provider.command()
@click.argument("name")
@click.option("--url", required=True, help="The server's root, with or without /v1.")
@click.option("--kind", default=registry.AUTO, help=f"One of: {', '.join(registry.kinds())}.")
@click.option("--alias", "aliases", multiple=True, help="Another name that sessions use for it.")
@click.option("--key-env", default="", metavar="VAR", help="The ULLAGE_KEY_… that holds its key.")
@click.option("--source", "sources", multiple=True, help="Only for this machine's sessions.")
def add(
    name: str,
    url: str,
    kind: str,
    aliases: tuple[str, ...],
    key_env: str,
    sources: tuple[str, ...] = (),
) -> None:
    """Register a provider, whether or not it can be reached."""
    new = Provider(name=name.strip(), url=url, kind=kind, aliases=list(aliases), key_env=key_env)
    new.sources = list(sources)
    validate(new)
    if _reports_elsewhere():
        click.get_current_context().invoke(
            from_here.add, name=name, url=url, kind=kind, aliases=aliases, key_env=key_env
        )
    new.save()
    click.echo(f"Registered {new.name}{' in the database here too' * _reports_elsewhere()}.")
    reprice_history()


@provider.command("list")
def list_providers() -> None:
    """List the providers, and how and when each was last found."""
    rows: list[tuple[object, ...]] = [
        (
            report.provider.name,
            report.provider.effective_kind,
            report.provider.url,
            ", ".join(report.provider.aliases),
            report.provider.key_env,
            report.error or ("ok" if report.contacted else "not probed yet"),
            _age(report.checked_at),
        )
        for report in provider_reports()
    ]
    echo_table(("NAME", "KIND", "URL", "ALIASES", "KEY", "STATUS", "CHECKED"), rows)


@provider.command()
@click.argument("name")
@click.argument("model", required=False)
def probe(name: str, model: str | None) -> None:
    """Ask a provider now for one model's limit, or for all."""
    found = _find(name)
    if model:
        one = async_to_sync(runner.ask_limit)(found.endpoint, model)
        cache.request_probe(cache.entries_of(found, model), timezone.now())
        answers, error = {model: one.value} if one.value else {}, one.error
    else:
        every = survey.probe_all(found)
        answers, error = every.value or {}, every.error
    if error:
        raise click.ClickException(f"{found.name}: {error}")
    rows: list[tuple[object, ...]] = []
    for listed, answer in answers.items():
        served, advertised = answer.served, answer.advertised
        evidence = served or advertised
        rows.append(
            (
                listed,
                "not loaded" if answer.unloaded else served and served.tokens,
                advertised and advertised.tokens,
                evidence and evidence.field,
            )
        )
    echo_table(("MODEL", "SERVED", "ADVERTISED", "FROM"), rows)


@provider.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a provider with its overrides and cache. Sessions stay."""
    found = _find(name)
    found.delete()
    click.echo(f"Removed {found.name}.")
    if _reports_elsewhere() and upstreams.named(found.name):
        click.get_current_context().invoke(from_here.remove, name=found.name)
    reprice_history()


def _reports_elsewhere() -> bool:
    """A machine with a server of its own may also be a sender of another, so it does both."""
    return bool(click.get_current_context().meta.get("reports_elsewhere"))


def _age(moment: datetime | None) -> str:
    if moment is None:
        return ""
    seconds = max(round((timezone.now() - moment).total_seconds()), 0)
    age = f"{seconds} s" if seconds < 60 else timesince(moment, depth=1)
    return f"{age} ago".replace("\N{NO-BREAK SPACE}", " ")


def _find(name: str) -> Provider:
    if found := providers_by_name().get(name.casefold()):
        return found
    raise click.ClickException(f"no provider is named {name!r}; see `ullage provider list`")
