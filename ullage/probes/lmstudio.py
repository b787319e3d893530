"""LM Studio, where each loaded instance has a window of its own."""

from collections.abc import Iterable

from ullage.probes.base import Answer, Conduct, Figure, ListingProbe, Reply, figure, look_up
from ullage.probes.server import Server, UnexpectedReply


class _Config(Reply):
    context_length: int | None = None


class _Instance(Reply):
    id: str
    config: _Config


class _Quantization(Reply):
    name: str | None = None


class _Model(Reply):
    key: str
    max_context_length: int | None = None
    loaded_instances: list[_Instance] = []
    quantization: _Quantization | None = None
    variants: list[str] | None = None
    selected_variant: str | None = None


class _Models(Reply):
    models: list[_Model]


class _OlderModel(Reply):
    id: str
    state: str
    max_context_length: int | None = None
    loaded_context_length: int | None = None
    quantization: str | None = None


class _OlderModels(Reply):
    data: list[_OlderModel]


class LMStudio(ListingProbe):
    conduct = Conduct(
        "LM Studio",
        cuts_silently=True,
        remedy="Reload the model with Context Length {tokens} (lms load --context-length), "
        "or lower the agent's window.",
    )

    async def limit(self, server: Server, model: str) -> Answer:
        listed, variants = await self._answers(server)
        return look_up(variants | listed, model)

    async def models(self, server: Server) -> dict[str, Answer]:
        return (await self._answers(server))[0]

    async def recognises(self, server: Server) -> bool:
        await self.models(server)
        return True

    async def _answers(self, server: Server) -> tuple[dict[str, Answer], dict[str, Answer]]:
        """By the names that it lists, and by those of variants, such as `model@q4_k_m`."""
        try:
            listed = await server.get("/api/v1/models", _Models)
        except UnexpectedReply as error:
            # Older versions answer an unknown route with 404, or with 200 and an error.
            if error.status not in (200, 404):
                raise
            return await self._older_answers(server)

        answers, variants = {}, {}
        for model in listed.models:
            ceiling = figure(model.max_context_length, "/api/v1/models max_context_length")
            field = "/api/v1/models loaded_instances.config.context_length"
            windows = {i.id: figure(i.config.context_length, field) for i in model.loaded_instances}
            for name, served in {model.key: _smallest(windows.values()), **windows}.items():
                answers[name] = Answer(served, ceiling, unloaded=served is None)
            for name, served in _variants(model, windows).items():
                variants[name] = Answer(served, ceiling, unloaded=served is None)
        return answers, variants

    async def _older_answers(self, server: Server) -> tuple[dict[str, Answer], dict[str, Answer]]:
        models = (await server.get("/api/v0/models", _OlderModels)).data
        answers = {
            model.id: Answer(
                figure(model.loaded_context_length, "/api/v0/models loaded_context_length"),
                figure(model.max_context_length, "/api/v0/models max_context_length"),
                unloaded=not model.loaded_context_length,
            )
            for model in models
        }
        return answers, {
            f"{m.id}@{m.quantization}": answers[m.id] for m in models if m.quantization
        }


def _smallest(windows: Iterable[Figure | None]) -> Figure | None:
    return min(filter(None, windows), key=lambda window: window.tokens, default=None)


def _variants(model: _Model, windows: dict[str, Figure | None]) -> dict[str, Figure | None]:
    """An instance runs the variant that its id names, or else the selected one."""
    names = model.variants or []
    selected = model.selected_variant or (names[0] if len(names) == 1 else None)
    if not selected and model.quantization and model.quantization.name:
        selected = f"{model.key}@{model.quantization.name}"

    def runs(instance: str, variant: str) -> bool:
        named = instance.partition(":")[0] if "@" in instance else selected or ""
        return named.casefold() == variant.casefold()

    return {
        variant: _smallest(window for name, window in windows.items() if runs(name, variant))
        for variant in filter(None, [*names, selected])
    }
