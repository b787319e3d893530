"""Which probe serves which kind: the built-in ones, entry points and those added by path."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name

from ullage.probes.anthropic import Anthropic
from ullage.probes.base import Probe
from ullage.probes.gemini import Gemini
from ullage.probes.litellm import LiteLLM
from ullage.probes.llamacpp import LlamaCpp
from ullage.probes.lmstudio import LMStudio
from ullage.probes.ollama import Ollama
from ullage.probes.openai_compatible import OpenAICompatible
from ullage.probes.openrouter import OpenRouter
from ullage.probes.server import ProbeError
from ullage.probes.sglang import SGLang
from ullage.probes.tgi import TGI
from ullage.probes.vllm import VLLM

AUTO = "auto"
GENERIC = "openai-compatible"

# In the order in which `auto` asks them: those that name themselves come before their imitators.
BUILT_IN: dict[str, type[Probe]] = {
    "llamacpp": LlamaCpp,
    "vllm": VLLM,
    "sglang": SGLang,
    "lmstudio": LMStudio,
    "tgi": TGI,
    "litellm": LiteLLM,
    "openrouter": OpenRouter,
    "ollama": Ollama,
    "anthropic": Anthropic,
    "gemini": Gemini,
    GENERIC: OpenAICompatible,
}

_loaded = dict(BUILT_IN)
_configured: dict[str, str] = {}


def add_plugins(paths: Mapping[str, str]) -> None:
    """By kind, the import paths of probes that no entry point offers."""
    _configured.update(paths)


@cache
def _installed() -> dict[str, str]:
    return {point.name: point.value for point in entry_points(group="ullage.probes")}


def plugins() -> dict[str, str]:
    """Each plugin's kind and import path. Nothing is imported, so nothing can fail or hang."""
    offered = {**_installed(), **_configured}
    return {kind: path for kind, path in offered.items() if kind != AUTO and kind not in BUILT_IN}


def kinds() -> list[str]:
    return [AUTO, *sorted([*BUILT_IN, *plugins()])]


def load(kind: str) -> Probe:
    """May run a plugin's code, so it belongs on a probe's own thread."""
    if kind not in _loaded:
        if kind not in plugins():
            raise ProbeError(f"no probe of kind {kind!r} is installed")
        try:
            found = resolve_name(plugins()[kind])
        except Exception as error:
            raise ProbeError(f"the {kind} plugin failed to load: {error!r}") from None
        if not (isinstance(found, type) and issubclass(found, Probe)):
            raise ProbeError(f"the {kind} plugin is not a subclass of Probe")
        _loaded[kind] = found
    return _loaded[kind]()


def canonical(kind: str, model: str) -> str:
    """Equal for all the spellings of one model. A server of no definite kind may be an Ollama."""
    is_definite = kind != GENERIC and (kind in BUILT_IN or kind in plugins())
    return (traits(kind) if is_definite else Ollama).canonical(model)


def cache_key(kind: str, model: str) -> str:
    """Equal for the spellings that are sure to get one answer. Some servers heed case."""
    knows_spellings = traits(kind).canonical is not Probe.canonical
    return traits(kind).canonical(model) if knows_spellings else model


def traits(kind: str) -> type[Probe]:
    """The class, for its attributes. A plugin that has not run yet has the defaults."""
    return _loaded.get(kind, Probe)
