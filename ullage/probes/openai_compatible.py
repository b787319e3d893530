"""Any server with `/v1/models`: Groq, Mistral, Together, OpenAI itself and many more."""

from pydantic import model_validator

from ullage.probes.base import (
    MAX_PAGES,
    Answer,
    ListingProbe,
    Reply,
    figure,
    look_up,
    too_many_pages,
)
from ullage.probes.llamacpp import LlamaCpp
from ullage.probes.server import Server

# Input caps come first. `max_tokens` is an output cap, and never a window.
_ADVERTISED_FIELDS = ("max_input_tokens", "context_window", "max_context_length", "context_length")


class _Meta(Reply):
    n_ctx: int | None = None


class _Row(Reply):
    id: str
    owned_by: str | None = None
    aliases: list[str] | None = None
    parent: str | None = None
    meta: _Meta | None = None
    max_model_len: int | None = None
    max_input_tokens: int | None = None
    context_window: int | None = None
    max_context_length: int | None = None
    context_length: int | None = None


class _Page(Reply):
    data: list[_Row]
    has_more: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _wrap_bare_array(cls, reply: object) -> object:
        """Together answers with the list alone."""
        return {"data": reply} if isinstance(reply, list) else reply


async def _page(server: Server, **query: str) -> _Page:
    folder = "/openai" if server.root.endswith("//api.groq.com") else ""
    return await server.get(f"{folder}/v1/models", _Page, **query)


async def _rows(server: Server) -> list[_Row]:
    rows: list[_Row] = []
    query: dict[str, str] = {}
    for _ in range(MAX_PAGES):
        page = await _page(server, **query)
        rows += page.data
        if not (page.has_more and page.data):
            return rows
        query = {"after": rows[-1].id}
    raise too_many_pages()


async def is_owned_by(server: Server, owner: str) -> bool:
    return any(row.owned_by == owner for row in (await _page(server)).data)


class OpenAICompatible(ListingProbe):
    async def limit(self, server: Server, model: str) -> Answer:
        if await is_owned_by(server, "llamacpp"):
            return await LlamaCpp().limit(server, model)
        # Ollama lists `tiny:latest` here, and takes `tiny` for it.
        tagged = [f"{model}:latest"] if await is_owned_by(server, "library") else []
        return look_up(await self.models(server), model, *tagged)

    async def models(self, server: Server) -> dict[str, Answer]:
        rows = await _rows(server)
        by_id = {row.id: row for row in rows}
        # A LoRA adapter has no length of its own, and runs in its base model's window.
        answers = {
            row.id: _answer(row if row.max_model_len else by_id.get(row.parent or "", row))
            for row in rows
        }
        return {alias: answers[row.id] for row in rows for alias in row.aliases or []} | answers

    async def recognises(self, server: Server) -> bool:
        await _page(server)
        return True


def _answer(row: _Row) -> Answer:
    served = figure(row.max_model_len, "/v1/models max_model_len") or figure(
        row.meta.n_ctx if row.meta else None, "/v1/models meta.n_ctx"
    )
    stated = (figure(getattr(row, name), f"/v1/models {name}") for name in _ADVERTISED_FIELDS)
    return Answer(served, next(filter(None, stated), None))
