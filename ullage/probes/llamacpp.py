"""llama.cpp's `llama-server`. Its `n_ctx` is already per slot. `/slots` would wake it."""

from ullage.probes.base import Answer, Conduct, Probe, Reply, figure, no_such_model
from ullage.probes.server import Server, UnexpectedReply


class _Meta(Reply):
    n_ctx: int | None = None
    n_ctx_train: int | None = None


class _Status(Reply):
    value: str


class _Model(Reply):
    id: str
    owned_by: str = ""
    aliases: list[str] = []
    meta: _Meta | None = None
    status: _Status | None = None
    """Only a router has it."""


class _Models(Reply):
    data: list[_Model]


class _Props(Reply):
    default_generation_settings: _Meta


class LlamaCpp(Probe):
    conduct = Conduct(
        "llama.cpp",
        remedy="Start llama-server with -c {tokens} for each --parallel slot, "
        "or lower the agent's window.",
    )

    async def limit(self, server: Server, model: str) -> Answer:
        rows = (await server.get("/v1/models", _Models)).data
        for row in rows:
            if model in (row.id, *row.aliases):
                return await self._answer(server, row)
        # A server with one model serves it under any name.
        if len(rows) == 1 and rows[0].status is None:
            return await self._answer(server, rows[0])
        raise no_such_model()

    async def models(self, server: Server) -> dict[str, Answer]:
        rows = (await server.get("/v1/models", _Models)).data
        return {row.id: await self._answer(server, row) for row in rows}

    async def check(self, server: Server) -> None:
        await server.get("/v1/models", _Models)

    async def recognises(self, server: Server) -> bool:
        rows = (await server.get("/v1/models", _Models)).data
        return any(row.owned_by == "llamacpp" for row in rows)

    async def _answer(self, server: Server, row: _Model) -> Answer:
        meta = row.meta or _Meta()
        trained = figure(meta.n_ctx_train, "/v1/models meta.n_ctx_train")
        if meta.n_ctx:
            return Answer(figure(meta.n_ctx, "/v1/models meta.n_ctx"), trained)
        if row.status and row.status.value not in ("loaded", "sleeping"):
            return Answer(advertised=trained, unloaded=True)

        # Older builds tell it only here. Without autoload=false a router would load the model.
        query = {"model": row.id, "autoload": "false"} if row.status else {}
        try:
            props = await server.get("/props", _Props, **query)
        except UnexpectedReply as error:
            if row.status and error.status == 400:
                return Answer(advertised=trained, unloaded=True)
            raise
        n_ctx = props.default_generation_settings.n_ctx
        return Answer(figure(n_ctx, "/props default_generation_settings.n_ctx"), trained)
