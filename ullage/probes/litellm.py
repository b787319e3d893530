"""The LiteLLM proxy. Its figures come from its own config, so they are only advertised."""

from collections import defaultdict

from ullage.probes.base import Answer, Conduct, ListingProbe, Reply, figure
from ullage.probes.server import Server, UnexpectedReply


class _Info(Reply):
    max_input_tokens: int | None = None


class _Deployment(Reply):
    model_name: str
    model_info: _Info


class _Deployments(Reply):
    data: list[_Deployment]


class LiteLLM(ListingProbe):
    conduct = Conduct("LiteLLM")

    async def models(self, server: Server) -> dict[str, Answer]:
        try:
            deployments = (await server.get("/model/info", _Deployments)).data
        except UnexpectedReply as error:
            if error.status in (400, 500):
                hint = "LiteLLM without a database says this of a missing or wrong key"
                raise UnexpectedReply(f"{error}: {hint}", error.status) from None
            raise
        caps = defaultdict(list)
        for deployment in deployments:
            caps[deployment.model_name].append(deployment.model_info.max_input_tokens)
        # A request may land on any deployment of a name, so the smallest is the one that holds.
        field = "/model/info model_info.max_input_tokens"
        return {
            name: Answer(advertised=figure(min(filter(None, tokens), default=None), field))
            for name, tokens in caps.items()
        }

    async def recognises(self, server: Server) -> bool:
        await self.models(server)
        return True
