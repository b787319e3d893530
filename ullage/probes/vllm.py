"""vLLM, whose OpenAI-style list has the served length in `max_model_len`."""

from ullage.probes.base import Conduct
from ullage.probes.openai_compatible import OpenAICompatible, is_owned_by
from ullage.probes.server import Server


class VLLM(OpenAICompatible):
    conduct = Conduct(
        "vLLM", remedy="Start vLLM with --max-model-len {tokens}, or lower the agent's window."
    )

    async def recognises(self, server: Server) -> bool:
        return await is_owned_by(server, "vllm")
