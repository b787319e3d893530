"""The offline table of hosted models' windows: genai-prices, read with care.

Loading it takes about a second, so nothing here may be called on the event loop.
"""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

SELF_HOSTED_NAMES = frozenset(
    {"jan", "llamacpp", "llamaserver", "lmstudio", "local", "localai", "localhost"}
    | {"ollama", "sglang", "tgi", "vllm"}
)
LONG_CONTEXT_SUFFIX, LONG_CONTEXT = "[1m]", 1_000_000

# genai-prices gives these families' total window, of which 128,000 is kept for output.
_OPENAI_INPUT_CAPS = {400_000: 272_000, 1_000_000: 922_000, 1_050_000: 922_000}
# Models that it lists with no window.
_GAPS = {
    "gemini-2.5-pro": 1_048_576,
    "gemini-3-pro-preview": 1_048_576,
    "gemini-3.1-pro-preview": 1_048_576,
    "mistral-large": 131_072,
}
_MAKERS = {"gemini": "google", "vertex_ai": "google", "mistralai": "mistral", "xai": "x-ai"}
_OFFERS_LONG_CONTEXT = re.compile(r"claude-(sonnet|opus)-")
_BEDROCK_PREFIX = re.compile(r"^(?:(?:us|eu|apac|au|jp|global|us-gov)\.)?anthropic\.")
_RELEASE_SUFFIX = re.compile(
    r"([-@](\d{8}|\d{4}-\d\d-\d\d|\d{4}|\d\d-\d\d|00\d|latest|preview)|-v\d(:\d)?)+$"
)


def is_self_hosted_name(provider: str) -> bool:
    return re.sub(r"[\W_]", "", provider.casefold()) in SELF_HOSTED_NAMES


@lru_cache(maxsize=4096)
def window(provider: str, model: str) -> int | None:
    """The longest prompt that a hosted model takes, or None rather than a guess."""
    found = identify(provider, model)
    if found is None:
        return None
    listed = found[1]
    if model.casefold().endswith(LONG_CONTEXT_SUFFIX) and _OFFERS_LONG_CONTEXT.match(listed.id):
        return LONG_CONTEXT
    tokens = listed.context_window or _GAPS.get(listed.id)
    if tokens and re.match(r"(openai/)?gpt-5", listed.id):
        # The chat variants are listed under their family's window, but have a smaller one.
        borrowed = "-chat" in model.casefold() and tokens in _OPENAI_INPUT_CAPS
        return None if borrowed else _OPENAI_INPUT_CAPS.get(tokens, tokens)
    return tokens


@lru_cache(maxsize=4096)
def identify(provider: str, model: str) -> "tuple[Provider, ModelInfo] | None":
    """The model as its maker lists it, else as the named provider does."""
    name = model.casefold().removesuffix(LONG_CONTEXT_SUFFIX)
    *prefixes, bare = name.split("/")
    if not bare or any(map(is_self_hosted_name, (provider, *prefixes))):
        return None
    bare = _BEDROCK_PREFIX.sub("", bare)

    providers = _providers()
    makers = [p for p in providers.values() if p.model_match and p.model_match.is_match(bare)]
    hosts = [providers.get(_MAKERS.get(key, key)) for key in (provider.casefold(), *prefixes)]
    # A reseller of open weights sets its own window, so the maker's counts only after it.
    attempts = [(host, spelling) for host in hosts if host for spelling in (name, bare)]
    if bare.startswith(("claude", "gpt-", "gemini")) and not bare.startswith("gpt-oss"):
        attempts = [(maker, bare) for maker in makers[:1]] + attempts
    elif not any(hosts):
        attempts = [(maker, bare) for maker in makers[:1]]
    for host, spelling in attempts:
        if listed := _find(host, spelling):
            return host, listed
    return None


def _find(provider: "Provider", name: str) -> "ModelInfo | None":
    """The library matches by prefix, which would pass `claude-opus-4-1-distill-7b` as Opus."""
    for spelling in (name, _RELEASE_SUFFIX.sub("", name)):
        for listed in provider.models:
            if listed.is_match(spelling) and (
                _family(spelling) == _family(listed.id) or not listed.is_match(f"{spelling}-x")
            ):
                return listed
    return None


def _family(name: str) -> str:
    return _RELEASE_SUFFIX.sub("", name.casefold()).replace(".", "-").removesuffix("-0")


@cache
def _providers() -> "dict[str, Provider]":
    from genai_prices.data_snapshot import get_snapshot

    return {provider.id: provider for provider in get_snapshot().providers}


def preload() -> None:
    _providers()
