"""What `ullage doctor` says of each part that `ullage setup` puts in place."""

import hashlib
import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from ullage.client import health
from ullage.client.account_labels import AccountLabels
from ullage.client.choices import Choices, UnreadableChoices
from ullage.json_fields import mapping
from ullage.setup import files, sending, service, shell_lines
from ullage.setup.agent_settings import Hook, Settings
from ullage.setup.agents import AGENTS, CODEX, Agent
from ullage.sources.agents import usual_folders

_SET_UP = "Run `ullage setup`."


class Finding(NamedTuple):
    level: Literal["ok", "note", "FAIL"]
    text: str


def examine() -> Iterator[Finding]:
    for agent in AGENTS.values():
        for path in agent.settings_files():
            yield from _agent(agent, path)
    yield from _watcher()
    try:
        for folder, label in AccountLabels.load().by_folder.items():
            yield Finding("ok", f"The quotas of {files.shown(folder)} are labelled {label}.")
        yield Finding("ok", f"Chosen to be sent: {'; '.join(sending.summary(Choices.load()))}.")
    except UnreadableChoices as error:
        yield Finding("FAIL", f"Nothing is sent: {error}. Mend that file, or delete it.")


def _agent(agent: Agent, path: Path) -> Iterator[Finding]:
    try:
        settings = Settings(files.read(path) or "")
    except (OSError, ValueError) as error:
        cause = files.cause(error)
        yield Finding("FAIL", f"Cannot read {files.shown(path)} ({cause}). Mend it. {_SET_UP}")
        return
    yield _hooks(agent, path, settings)
    if settings.reporting_hooks() and agent is CODEX:
        yield _codex_trust(path, settings)
    for why in (agent.why_ignored(path, settings.json), agent.why_disabled(path, settings.json)):
        if why:
            yield Finding("FAIL" if settings.holds_ours() else "note", why)
    if agent.has_status_line:
        yield _status_line(agent, settings.status_line or "")


def _hooks(agent: Agent, path: Path, settings: Settings) -> Finding:
    hooks, whose = settings.reporting_hooks(), f"{agent.title}'s hooks"
    if not hooks:
        return Finding("note", f"{whose} are not in {files.shown(path)}. {_SET_UP}")
    for hook in hooks:
        if gone := shell_lines.missing_program(hook.command, "hook"):
            fix = _SET_UP if shell_lines.is_our_hook(hook.command) else "Correct that path."
            return Finding("FAIL", f"{whose} run {gone}, which is not there. {fix}")
    version, present = agent.version(), {hook.event for hook in hooks}
    known = agent.events_in(version)
    if version and (unknown := sorted({h.event for h in settings.our_hooks()} - set(known))):
        return Finding("FAIL", f"This {agent.title} may not know {', '.join(unknown)}. {_SET_UP}")
    if lacking := [event for event in known if event not in present]:
        return Finding("note", f"{whose} lack {', '.join(lacking)}. {_SET_UP}")
    if any(hook.command != shell_lines.hook(agent.name) for hook in settings.our_hooks()):
        return Finding("note", f"{whose} use another `ullage` or data folder. {_SET_UP}")
    return Finding("ok", f"{whose} are in {files.shown(path)}.")


def _codex_trust(path: Path, settings: Settings) -> Finding:
    config_path = path.with_name("config.toml")
    try:
        config = tomllib.loads((files.read(config_path) or "").removeprefix("\ufeff"))
    except (OSError, ValueError) as error:
        return Finding("FAIL", f"Cannot read {files.shown(config_path)} ({files.cause(error)}).")
    for switch in ("hooks", "codex_hooks"):
        if mapping(config.get("features")).get(switch) is False:
            return Finding(
                "FAIL",
                f"Codex runs no hook. Remove `{switch} = false` from {files.shown(config_path)}.",
            )
    states = mapping(mapping(config.get("hooks")).get("state"))
    spellings = {path, files.behind_links(path.parent) / path.name, files.behind_links(path)}

    def is_trusted(hook: Hook) -> bool:
        event = re.sub(r"\B(?=[A-Z])", "_", hook.event).lower()
        handler = {"async": False, "timeout": 600} | settings.json.get(hook.where)
        group = settings.json.get(hook.where[:3]) | {"event_name": event, "hooks": [handler]}
        text = json.dumps(group, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        digest = f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"
        keys = (f"{one}:{event}:{hook.group}:{hook.position}" for one in spellings)
        found = (mapping(states.get(key)) for key in keys)
        return any(s.get("trusted_hash") == digest and s.get("enabled", True) for s in found)

    # Only a note, since how Codex stores its trust is not documented.
    if not all(map(is_trusted, settings.reporting_hooks())):
        return Finding(
            "note",
            "Codex does not seem to trust Ullage's hooks yet, and skips them until it does. "
            "Start `codex` and agree, or see /hooks there.",
        )
    return Finding("ok", "Codex trusts Ullage's hooks.")


def _status_line(agent: Agent, command: str) -> Finding:
    whose = f"{agent.title}'s status line"
    if not shell_lines.runs(command, "statusline"):
        return Finding("note", f"{whose} does not report its true context window. {_SET_UP}")
    if gone := shell_lines.missing_program(command, "statusline"):
        fix = _SET_UP if shell_lines.is_our_status_line(command) else "Correct that path."
        return Finding("FAIL", f"{whose} runs {gone}, which is not there. {fix}")
    return Finding("ok", f"{whose} reports to Ullage.")


def _watcher() -> Iterator[Finding]:
    manager = service.for_this_system()
    if installed := manager.installed():
        where = f"The watcher's service, {files.shown(manager.path)},"
        if installed == manager.definition():
            yield Finding("ok", f"{where} is installed.")
        else:
            yield Finding("note", f"{where} names another `ullage` or other folders. {_SET_UP}")
    if health.is_running():
        yield Finding("ok", "A watcher is running.")
    elif installed:
        yield Finding(
            "FAIL",
            f"The watcher is not running. `{manager.log_command}` says why, "
            "and `ullage setup` starts it again.",
        )
    elif folders := [files.shown(folder) for folder in usual_folders() if folder.exists()]:
        yield Finding(
            "note",
            f"Nothing follows the transcripts in {', '.join(folders)}. "
            "Run `ullage watch`, or `ullage setup` to make that a service.",
        )
    if not installed and health.trouble() == "watcher stopped":
        yield Finding(
            "note",
            "A watcher ran here and has stopped, and the status line says so. "
            "Start it again, or run `ullage setup --no-service` if you no longer want one.",
        )
