"""The model server that a terminal agent is set to use, where that is a local one.

Of the agent's settings and environment, only the one address is kept.
"""

import json
import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from ullage.client.upstreams import Upstream, if_local
from ullage.json_fields import Json, mapping
from ullage.sources.claude_code import registry
from ullage.sources.running import processes

CLAUDE_VARIABLE = "ANTHROPIC_BASE_URL"
_CODEX_BUILT_IN = {"ollama": "http://localhost:11434", "lmstudio": "http://localhost:1234"}
_UNREADABLE = (OSError, ValueError, RecursionError)


def of_claude_code(transcript: Path, session: str, model: str) -> Upstream | None:
    """Its settings beat its environment. Ours stands in for that of a process that has ended,
    unless the model is one that Anthropic hosts."""
    config = _config_above(transcript, "projects")
    settings: Json = {}
    with suppress(*_UNREADABLE):
        settings = mapping(json.loads((config / "settings.json").read_bytes())) if config else {}
    environment = _environment_of(config, session) if config else None
    if environment is None:
        environment = {} if model.startswith("claude-") else os.environ
    variables = {**environment, **mapping(settings.get("env"))}
    return if_local(variables.get(CLAUDE_VARIABLE))


def of_codex(transcript: Path, provider: str | None) -> Upstream | None:
    config, provider = _config_above(transcript, "sessions"), provider or "openai"
    settings: Json = {}
    with suppress(*_UNREADABLE):
        settings = tomllib.loads((config / "config.toml").read_text("utf-8-sig")) if config else {}
    if own := mapping(mapping(settings.get("model_providers")).get(provider)):
        return if_local(own.get("base_url"))
    if provider in _CODEX_BUILT_IN:
        return if_local(os.environ.get("CODEX_OSS_BASE_URL") or _CODEX_BUILT_IN[provider])
    return if_local(settings.get("openai_base_url")) if provider == "openai" else None


def _config_above(transcript: Path, records: str) -> Path | None:
    return next((folder.parent for folder in transcript.parents if folder.name == records), None)


def _environment_of(config: Path, session: str) -> Mapping[str, str] | None:
    for path in (config / "sessions").glob("*.json"):
        with suppress(psutil.Error, OSError):
            entry = registry.read(path)
            if entry and entry.session == session and (process := processes.find(entry)):
                return process.environ()
    return None
