"""SGLang, which enforces less than it lists when its KV pool is the smaller."""

from ullage.probes.base import Answer, Conduct, Figure, Reply, figure, look_up
from ullage.probes.openai_compatible import OpenAICompatible, is_owned_by
from ullage.probes.server import Server, UnexpectedReply


class _Info(Reply):
    max_req_input_len: int | None = None
    max_total_num_tokens: int | None = None


class SGLang(OpenAICompatible):
    conduct = Conduct(
        "SGLang",
        remedy="Start SGLang with --context-length {tokens} and a KV pool at least as large "
        "(--mem-fraction-static), or lower the agent's window.",
    )

    async def limit(self, server: Server, model: str) -> Answer:
        listed = await self.models(server)
        # It serves one model, listed before any adapters, and its examples call that `default`.
        if listed and model.partition(":")[0].casefold() == "default":
            return look_up(listed, model, next(iter(listed)))
        return look_up(listed, model)

    async def models(self, server: Server) -> dict[str, Answer]:
        listed = await super().models(server)
        caps = await self._caps(server)

        def enforced(configured: Figure | None) -> Answer:
            if not caps:
                return Answer(advertised=configured)
            smallest = min(filter(None, [*caps, configured]), key=lambda cap: cap.tokens)
            return Answer(smallest, configured)

        return {name: enforced(answer.served) for name, answer in listed.items()}

    async def recognises(self, server: Server) -> bool:
        return await is_owned_by(server, "sglang")

    async def _caps(self, server: Server) -> list[Figure]:
        for path in ("/server_info", "/get_server_info"):
            try:
                info = await server.get(path, _Info)
            except UnexpectedReply as error:
                if error.status != 404:
                    raise
            else:
                caps = (figure(tokens, f"{path} {name}") for name, tokens in info)
                return list(filter(None, caps))
        return []
