"""How providers and models are spelled, by agents and by the tables of prices."""

import re

from ullage.wire import LONG_CONTEXT

SELF_HOSTED_NAMES = frozenset(
    {"jan", "llamacpp", "llamaserver", "lmstudio", "local", "localai", "localhost"}
    | {"hostedvllm", "ollama", "ollamachat", "sglang", "tgi", "vllm"}
)
LONG_CONTEXT_SUFFIX = LONG_CONTEXT
BEDROCK_REGION = re.compile(r"^(us|eu|apac|au|jp|ca|in|global|regional|us-gov)\.")

# For each of genai-prices' providers, what OpenTelemetry, LiteLLM and agents call it.
_OTHER_NAMES = {
    "aws": "awsbedrock amazonbedrock bedrock bedrockconverse",
    "azure": "azureai azureaiopenai azureaiinference azaiopenai azaiinference azureopenai",
    "cohere": "coherechat",
    "fireworks": "fireworksai",
    "google": "gemini gcpgemini gcpgenai gcpvertexai googlevertex vertex vertexai",
    "mistral": "mistralai",
    "moonshotai": "moonshot",
    "together": "togetherai",
}
_HOSTS = {name: host for host, names in _OTHER_NAMES.items() for name in names.split()}
_RELEASE_SUFFIX = re.compile(
    r"([-@](\d{8}|\d{4}-\d\d-\d\d|\d{4}|\d\d-\d\d|00\d|latest|preview|default)|-v\d(:\d)?)+$"
)


def host_key(provider: str) -> str:
    """Equal for all the names of one provider."""
    letters = re.sub(r"[\W_]", "", provider.casefold())
    return _HOSTS.get(letters, letters)


def is_self_hosted_name(provider: str) -> bool:
    return host_key(provider) in SELF_HOSTED_NAMES


def named_as_self_hosted(provider: str, model: str) -> bool:
    return any(map(is_self_hosted_name, (provider, *model.split("/")[:-1])))


def plain(model: str) -> str:
    return model.casefold().removesuffix(LONG_CONTEXT_SUFFIX)


def last_part(model: str) -> str:
    return plain(model).rpartition("/")[2]


def makers_name(model: str) -> str:
    """Without what a reseller puts before it."""
    return BEDROCK_REGION.sub("", last_part(model)).removeprefix("anthropic.")


def without_release(name: str) -> str:
    return _RELEASE_SUFFIX.sub("", name)


def family(name: str) -> str:
    stem = without_release(BEDROCK_REGION.sub("", name.casefold()))
    return stem.replace(".", "-").removesuffix("-0")
