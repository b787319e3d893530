"""`ullage provider` on a machine that reports to a server elsewhere."""

import asyncio
from dataclasses import replace

import click

from ullage.client import upstreams
from ullage.client.upstreams import Upstream
from ullage.commands.upstream_options import key_env_option, upstream_from
from ullage.meter_text import printable
from ullage.probes import registry, runner
from ullage.probes.answers import endpoint_of
from ullage.wire import MAX_NAME_LENGTH


@click.group()
def provider() -> None:
    """Have this machine probe a model server, and report its limits with your sessions."""


@provider.command()
@click.argument("name")
@click.option("--url", required=True, help="The server's root, with or without /v1.")
@click.option("--kind", default=registry.AUTO, type=click.Choice(registry.kinds()), metavar="KIND")
@click.option("--alias", "aliases", multiple=True, help="Another name that sessions use for it.")
@key_env_option
def add(name: str, url: str, kind: str, aliases: tuple[str, ...], key_env: str) -> None:
    """Probe this server for the sessions whose provider is NAME."""
    names = tuple(dict.fromkeys(one.strip() for one in (name, *aliases)))
    if not all(0 < len(one) <= MAX_NAME_LENGTH for one in names):
        raise click.UsageError(f"a name has 1 to {MAX_NAME_LENGTH} characters")
    new = replace(upstream_from(url, key_env, hint="--url"), kind=kind, names=names)
    others = [one for one in _saved() if one.names[0].casefold() != names[0].casefold()]
    for other in others:
        if taken := next(filter(other.is_named, names), None):
            raise click.ClickException(f"the name {taken!r} already belongs to {other.names[0]}")
    _save([*others, new])
    click.echo(
        f"This machine will probe {names[0]} for its own sessions, through `ullage tap` and "
        "`ullage watch`. Nothing is registered on the server that it reports to."
    )


@provider.command("list")
def list_providers() -> None:
    """List the servers that this machine probes."""
    for one in (saved := _saved()):
        click.echo(printable(f"{', '.join(one.names)}  {one.kind}  {one.url}"))
    if not saved:
        click.echo("This machine probes no provider. Add one with `ullage provider add`.")


@provider.command()
@click.argument("name")
@click.argument("model", required=False)
def probe(name: str, model: str | None) -> None:
    """Ask a provider now for one model's limit, or for all."""
    endpoint = endpoint_of(_find(name))
    if model:
        one = asyncio.run(runner.ask_limit(endpoint, model))
        answers, error = {model: one.value} if one.value else {}, one.error
    else:
        every = asyncio.run(runner.ask_models(endpoint))
        answers, error = every.value or {}, every.error
    if error:
        raise click.ClickException(f"{name}: {error}")
    for listed, answer in answers.items():
        figures = (("served", answer.served), ("advertised", answer.advertised))
        said = [f"{label} {found.tokens:,}" for label, found in figures if found]
        said += ["not loaded"] * answer.unloaded
        click.echo(printable(f"{listed}: {', '.join(said) or 'no limit given'}"))


@provider.command()
@click.argument("name")
def remove(name: str) -> None:
    """Stop probing a provider from this machine."""
    found = _find(name)
    _save([one for one in _saved() if one != found])
    click.echo(f"This machine no longer probes {found.names[0]}.")


def _saved() -> list[Upstream]:
    try:
        return upstreams.saved()
    except ValueError as error:
        raise click.ClickException(str(error)) from None


def _save(kept: list[Upstream]) -> None:
    try:
        upstreams.save(kept)
    except OSError as error:
        raise click.ClickException(f"cannot write {error.filename}: {error.strerror}") from None


def _find(name: str) -> Upstream:
    if found := next((one for one in _saved() if one.is_named(name)), None):
        return found
    raise click.ClickException(f"this machine probes no {name!r}; see `ullage provider list`")
