"""Text Generation Inference, which serves one model under any name."""

from ullage.probes.base import Answer, Conduct, Probe, Reply, figure
from ullage.probes.server import Server


class _Info(Reply):
    model_id: str
    max_total_tokens: int
    max_input_tokens: int | None = None
    max_input_length: int | None = None


class TGI(Probe):
    conduct = Conduct(
        "TGI",
        remedy="Start TGI with --max-input-tokens {tokens} and a larger --max-total-tokens, "
        "or lower the agent's window.",
    )

    async def limit(self, server: Server, model: str) -> Answer:
        info = await server.get("/info", _Info)
        return Answer(
            figure(info.max_input_tokens, "/info max_input_tokens")
            or figure(info.max_input_length, "/info max_input_length")
            or figure(info.max_total_tokens, "/info max_total_tokens")
        )

    async def models(self, server: Server) -> dict[str, Answer]:
        model = (await server.get("/info", _Info)).model_id
        return {model: await self.limit(server, model)}

    async def recognises(self, server: Server) -> bool:
        await server.get("/info", _Info)
        return True
