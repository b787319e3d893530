"""Anthropic's API, which states a model's ceiling and not what a session has been granted."""

import os

from ullage.probes.base import (
    MAX_PAGES,
    Answer,
    Conduct,
    Probe,
    Reply,
    figure,
    model_lookup,
    too_many_pages,
)
from ullage.probes.server import Server
from ullage.wire import LONG_CONTEXT


class _Model(Reply):
    id: str
    type: str = ""
    max_input_tokens: int | None = None

    def answer(self) -> Answer:
        return Answer(advertised=figure(self.max_input_tokens, "/v1/models max_input_tokens"))


class _Page(Reply):
    data: list[_Model]
    has_more: bool
    last_id: str | None = None


class Anthropic(Probe):
    conduct = Conduct("Anthropic")
    hosted = True

    async def limit(self, server: Server, model: str) -> Answer:
        # This route resolves aliases, which the list does not. The suffix is a client's own.
        name = server.in_path(model.removesuffix(LONG_CONTEXT))
        with model_lookup():
            return (await server.get(f"/v1/models/{name}", _Model)).answer()

    async def models(self, server: Server) -> dict[str, Answer]:
        answers: dict[str, Answer] = {}
        query: dict[str, str] = {}
        for _ in range(MAX_PAGES):
            page = await server.get("/v1/models", _Page, limit=1000, **query)
            answers |= {model.id: model.answer() for model in page.data}
            if not (page.has_more and page.last_id):
                return answers
            query = {"after_id": page.last_id}
        raise too_many_pages()

    async def recognises(self, server: Server) -> bool:
        page = await server.get("/v1/models", _Page, limit=1000)
        return any(model.type == "model" for model in page.data)

    def headers(self, key: str) -> dict[str, str]:
        """Anthropic's SDKs differ: the newer pair a bearer token with a later version."""
        version = os.environ.get("ULLAGE_ANTHROPIC_VERSION") or "2023-06-01"
        as_bearer = os.environ.get("ULLAGE_ANTHROPIC_AUTH") == "bearer"
        credentials = {"X-Api-Key": key} if key and not as_bearer else super().headers(key)
        return {"anthropic-version": version, **credentials}
