"""Ollama. Only `/api/ps` shows the served window, and only while the model is loaded."""

import asyncio
import re
from typing import Any
from urllib.parse import urlsplit

from ullage.probes.base import Answer, Conduct, Figure, Probe, Reply, figure, no_such_model
from ullage.probes.server import Server, UnexpectedReply

# Large values come in float notation: "num_ctx 1.048576e+06".
_NUM_CTX = re.compile(r"^num_ctx\s+(\d+(?:\.\d+)?(?:e\+?\d\d?)?)\s*$", re.MULTILINE)
_SHOWN_AT_ONCE = 8


class _Model(Reply):
    name: str
    context_length: int | None = None


class _Models(Reply):
    models: list[_Model] | None


class _Shown(Reply):
    parameters: str = ""
    model_info: dict[str, Any] | None = None
    remote_host: str = ""


class _Version(Reply):
    version: str


class Ollama(Probe):
    conduct = Conduct(
        "Ollama",
        cuts_silently=True,
        remedy="Set OLLAMA_CONTEXT_LENGTH={tokens} and restart Ollama, "
        "or set num_ctx in the Modelfile.",
    )

    async def limit(self, server: Server, model: str) -> Answer:
        in_cloud = urlsplit(server.root).hostname == "ollama.com" or model.casefold().endswith(
            (":cloud", "-cloud")
        )
        served = None if in_cloud else await self._loaded_window(server, model)
        try:
            shown = await server.post("/api/show", _Shown, model=model)
        except UnexpectedReply as error:
            if served:
                return Answer(served)
            raise (no_such_model() if error.status == 404 else error) from None

        info = shown.model_info or {}
        key = f"{info.get('general.architecture')}.context_length"
        trained = figure(info.get(key), f"/api/show model_info.{key}")
        if in_cloud or shown.remote_host:
            # Cloud models run at their maximum and ignore num_ctx.
            return Answer(served=trained)
        if served:
            return Answer(served, trained)
        bounds = filter(None, [trained, _configured_window(shown)])
        return Answer(advertised=min(bounds, key=lambda f: f.tokens, default=None), unloaded=True)

    async def models(self, server: Server) -> dict[str, Answer]:
        names = [row.name for row in (await server.get("/api/tags", _Models)).models or []]
        turns = asyncio.Semaphore(_SHOWN_AT_ONCE)

        async def answer(name: str) -> Answer:
            async with turns:
                try:
                    return await self.limit(server, name)
                except UnexpectedReply:
                    return Answer()

        return dict(zip(names, await asyncio.gather(*map(answer, names)), strict=True))

    async def check(self, server: Server) -> None:
        in_cloud = urlsplit(server.root).hostname == "ollama.com"
        await server.get("/api/tags" if in_cloud else "/api/ps", _Models)

    async def recognises(self, server: Server) -> bool:
        # Not /api/tags, which llama.cpp imitates.
        await server.get("/api/version", _Version)
        return True

    @staticmethod
    def canonical(model: str) -> str:
        name = model.casefold().removeprefix("registry.ollama.ai/").removeprefix("library/")
        return name.removesuffix(":latest")

    async def _loaded_window(self, server: Server, model: str) -> Figure | None:
        for row in (await server.get("/api/ps", _Models)).models or []:
            if self.canonical(row.name) == self.canonical(model):
                return figure(row.context_length, "/api/ps context_length")
        return None


def _configured_window(shown: _Shown) -> Figure | None:
    found = _NUM_CTX.search(shown.parameters)
    return figure(round(float(found[1])), "/api/show parameters.num_ctx") if found else None
