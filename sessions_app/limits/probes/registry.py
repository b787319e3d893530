"""Which probe serves which kind: the built-in ones, entry points and `ULLAGE_PROBES`."""

from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name

from django.conf import settings

from sessions_app.limits.probes.anthropic import Anthropic
from sessions_app.limits.probes.base import Probe
from sessions_app.limits.probes.gemini import Gemini
from sessions_app.limits.probes.litellm import LiteLLM
from sessions_app.limits.probes.llamacpp import LlamaCpp
from sessions_app.limits.probes.lmstudio import LMStudio
from sessions_app.limits.probes.ollama import Ollama
from sessions_app.limits.probes.openai_compatible import OpenAICompatible
from sessions_app.limits.probes.openrouter import OpenRouter
from sessions_app.limits.probes.server import ProbeError
from sessions_app.limits.probes.sglang import SGLang
from sessions_app.limits.probes.tgi import TGI
from sessions_app.limits.probes.vllm import VLLM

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


@cache
def _installed() -> dict[str, str]:
    return {point.name: point.value for point in entry_points(group="ullage.probes")}


def plugins() -> dict[str, str]:
    """Each plugin's kind and import path. Nothing is imported, so nothing can fail or hang."""
    offered = {**_installed(), **settings.ULLAGE_PROBES}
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


def traits(kind: str) -> type[Probe]:
    """The class, for its attributes. A plugin that has not run yet has the defaults."""
    return _loaded.get(kind, Probe)
