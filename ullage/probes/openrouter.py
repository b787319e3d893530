"""OpenRouter. The window varies by route, so nothing here is more than advertised."""

from urllib.parse import parse_qsl, urlsplit

from ullage.probes.base import (
    MAX_PAGES,
    Answer,
    Conduct,
    Figure,
    ListingProbe,
    Reply,
    figure,
    look_up,
    too_many_pages,
)
from ullage.probes.server import Server

# These choose a route or add a tool. Others, such as ":free", are models with their own window.
_ROUTING_SUFFIXES = ("nitro", "floor", "online", "exacto")


class _Route(Reply):
    context_length: int | None = None


class _Model(Reply):
    id: str
    canonical_slug: str | None = None
    context_length: int | None = None
    top_provider: _Route | None = None


class _Links(Reply):
    next: str | None = None


class _Page(Reply):
    data: list[_Model]
    links: _Links | None = None


class OpenRouter(ListingProbe):
    conduct = Conduct("OpenRouter")
    hosted = True

    async def limit(self, server: Server, model: str) -> Answer:
        rows = await self._rows(server)
        by_slug = {_slug(row): row for row in reversed(rows) if row.canonical_slug}
        named = by_slug | {row.id: row for row in rows}
        base, _, suffix = model.rpartition(":")
        names = [model, base] if suffix in _ROUTING_SUFFIXES else [model]
        return look_up(
            {name: Answer(advertised=_window(row)) for name, row in named.items()}, *names
        )

    async def models(self, server: Server) -> dict[str, Answer]:
        return {row.id: Answer(advertised=_window(row)) for row in await self._rows(server)}

    async def recognises(self, server: Server) -> bool:
        return any(row.top_provider for row in await self._rows(server))

    async def _rows(self, server: Server) -> list[_Model]:
        path = "/v1/models" if server.root.endswith("/api") else "/api/v1/models"
        rows: list[_Model] = []
        query: dict[str, str] = {}
        for _ in range(MAX_PAGES):
            page = await server.get(path, _Page, **query)
            rows += page.data
            if not (page.links and page.links.next):
                return rows
            # Only the query is taken from the link: the key goes to the registered URL alone.
            query = dict(parse_qsl(urlsplit(page.links.next).query))
        raise too_many_pages()


def _slug(row: _Model) -> str:
    """The dated name that replies carry. A variant such as `:free` shares it with its model."""
    _, colon, variant = row.id.partition(":")
    return (row.canonical_slug or "").partition(":")[0] + colon + variant


def _window(row: _Model) -> Figure | None:
    """The smaller of two figures that disagree, with the other named beside it."""
    listed = row.context_length
    routed = row.top_provider.context_length if row.top_provider else None
    if not routed or (listed and listed <= routed):
        return figure(listed, "/api/v1/models context_length")
    others = f" (other routes reach {listed:,})" if listed else ""
    return figure(routed, f"/api/v1/models top_provider.context_length{others}")
