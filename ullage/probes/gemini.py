"""Google's Gemini API, which states an input cap apart from the output's."""

from pydantic import Field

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


class _Model(Reply):
    name: str
    input_cap: int | None = Field(default=None, alias="inputTokenLimit")

    def answer(self) -> Answer:
        return Answer(advertised=figure(self.input_cap, "/v1beta/models inputTokenLimit"))


class _Page(Reply):
    models: list[_Model]
    next_page: str | None = Field(default=None, alias="nextPageToken")


class Gemini(Probe):
    conduct = Conduct("Gemini")
    hosted = True

    async def limit(self, server: Server, model: str) -> Answer:
        name = server.in_path(self.canonical(model))
        with model_lookup():
            return (await server.get(f"/v1beta/models/{name}", _Model)).answer()

    async def models(self, server: Server) -> dict[str, Answer]:
        answers: dict[str, Answer] = {}
        query: dict[str, str] = {}
        for _ in range(MAX_PAGES):
            page = await server.get("/v1beta/models", _Page, pageSize=1000, **query)
            answers |= {model.name.removeprefix("models/"): model.answer() for model in page.models}
            if not page.next_page:
                return answers
            query = {"pageToken": page.next_page}
        raise too_many_pages()

    async def recognises(self, server: Server) -> bool:
        await server.get("/v1beta/models", _Page, pageSize=1000)
        return True

    @staticmethod
    def canonical(model: str) -> str:
        return model.casefold().removeprefix("models/")

    def headers(self, key: str) -> dict[str, str]:
        return {"x-goog-api-key": key} if key else {}
