import asyncio
from pathlib import Path
from urllib.parse import urlsplit

import click
import httpx
from django.utils import timezone

from sessions_app.jobs import repricing
from sessions_app.ledger import price_state
from sessions_app.limits import loaded_tables
from sessions_app.management.base import echo_table
from sessions_app.models import PriceTable

MAX_BYTES = 32 * 2**20
TIMEOUT_SECONDS = 60.0
SKIPPED_SHOWN = 5


@click.group()
def prices() -> None:
    """Load prices and windows for models that the built-in table lacks."""


@prices.command()
@click.argument("source", metavar="FILE_OR_URL")
def update(source: str) -> None:
    """Load genai-prices' data JSON, or LiteLLM's model_prices_and_context_window.json."""
    from sessions_app.limits.table_parser import parse

    is_url, shown = "://" in source, "that address"
    try:
        shown = _without_secrets(source) if is_url else click.format_filename(source)
        content = asyncio.run(_download(source)) if is_url else _read(Path(source))
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 2**20} MB")
        table = parse(content)
    except (OSError, ValueError, httpx.HTTPError, httpx.InvalidURL) as error:
        raise click.ClickException(
            f"cannot load {shown}: {_cause(error)}. Prices are unchanged."
        ) from None
    stored = loaded_tables.add(shown, table.format, table.hosts, timezone.now())
    click.echo(f"Loaded {shown}, in the format of {table.format}. Models: {stored.model_count:,}.")
    if table.skipped:
        click.echo(f"Entries that could not be read: {len(table.skipped):,}", err=True)
        for problem in table.skipped[:SKIPPED_SHOWN]:
            click.echo(f"  {problem}", err=True)
    reprice_history()


@prices.command("list")
def list_tables() -> None:
    """List the loaded tables, newest first, and say whether history follows them."""
    rows: list[tuple[object, ...]] = [
        (f"{table.loaded_at:%Y-%m-%d %H:%M}", table.format, table.model_count, table.source)
        for table in PriceTable.objects.defer("content").order_by("-pk")
    ]
    if rows:
        echo_table(("LOADED (UTC)", "FORMAT", "MODELS", "SOURCE"), rows)
    else:
        click.echo("No table is loaded, so the built-in one holds.")
    _say_what_is_left()


@prices.command()
def remove() -> None:
    """Remove every loaded table. The built-in one and admins' prices stay."""
    click.echo(f"Tables removed: {loaded_tables.remove_all()}.")
    reprice_history()


def reprice_history() -> None:
    if not repricing.catch_up():
        _say_what_is_left()


def _say_what_is_left() -> None:
    if (percent := price_state.progress()) is not None:
        click.echo(f"History is {percent}% repriced. A running server does the rest.")


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


async def _download(url: str) -> bytes:
    """Follows no redirect, so that no host is called but the one that the operator named."""
    content = bytearray()
    async with (
        asyncio.timeout(TIMEOUT_SECONDS),
        httpx.AsyncClient(timeout=None) as client,
        client.stream("GET", url) as reply,
    ):
        if reply.next_request:
            target = _without_secrets(str(reply.next_request.url))
            raise ValueError(f"it redirects to {target}; name that address if you trust it")
        if reply.status_code != 200:
            raise ValueError(f"the server answered {reply.status_code}")
        async for chunk in reply.aiter_bytes():
            content += chunk
            if len(content) > MAX_BYTES:
                break
    return bytes(content)


def _without_secrets(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("a URL needs http:// or https://, and a host")
    return click.format_filename(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}")


def _cause(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return f"it did not arrive within {TIMEOUT_SECONDS:g} seconds"
    return getattr(error, "strerror", None) or str(error).rstrip(".") or type(error).__name__
