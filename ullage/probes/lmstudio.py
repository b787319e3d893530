"""LM Studio, where each loaded instance has a window of its own."""

from ullage.probes.base import Answer, Conduct, ListingProbe, Reply, figure
from ullage.probes.server import Server, UnexpectedReply


class _Config(Reply):
    context_length: int | None = None


class _Instance(Reply):
    id: str
    config: _Config


class _Model(Reply):
    key: str
    max_context_length: int | None = None
    loaded_instances: list[_Instance] = []


class _Models(Reply):
    models: list[_Model]


class _OlderModel(Reply):
    id: str
    state: str
    max_context_length: int | None = None
    loaded_context_length: int | None = None


class _OlderModels(Reply):
    data: list[_OlderModel]


class LMStudio(ListingProbe):
    conduct = Conduct(
        "LM Studio",
        cuts_silently=True,
        remedy="Reload the model with Context Length {tokens} (lms load --context-length), "
        "or lower the agent's window.",
    )

    async def models(self, server: Server) -> dict[str, Answer]:
        try:
            listed = await server.get("/api/v1/models", _Models)
        except UnexpectedReply as error:
            # Older versions answer an unknown route with 404, or with 200 and an error.
            if error.status not in (200, 404):
                raise
            return await self._older_models(server)

        answers = {}
        for model in listed.models:
            ceiling = figure(model.max_context_length, "/api/v1/models max_context_length")
            field = "/api/v1/models loaded_instances.config.context_length"
            windows = {i.id: figure(i.config.context_length, field) for i in model.loaded_instances}
            smallest = min(filter(None, windows.values()), key=lambda f: f.tokens, default=None)
            for name, served in {model.key: smallest, **windows}.items():
                answers[name] = Answer(served, ceiling, unloaded=served is None)
        return answers

    async def recognises(self, server: Server) -> bool:
        await self.models(server)
        return True

    async def _older_models(self, server: Server) -> dict[str, Answer]:
        return {
            model.id: Answer(
                figure(model.loaded_context_length, "/api/v0/models loaded_context_length"),
                figure(model.max_context_length, "/api/v0/models max_context_length"),
                unloaded=not model.loaded_context_length,
            )
            for model in (await server.get("/api/v0/models", _OlderModels)).data
        }
