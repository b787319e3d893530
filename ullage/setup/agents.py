"""The agents that take hooks: where they keep their settings, and which events they know."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ullage.setup import files, history
from ullage.setup.json_text import BOM, JsonText
from ullage.sources import codex
from ullage.sources.claude_code import store as claude_code
from ullage.sources.hooks import EVENTS
from ullage.sources.records.store import Store

Version = tuple[int, ...]

_ASSUMED_VERSION = (2, 1, 78)
"""Of a Claude Code that is not on PATH. With no transcript yet, it was installed lately."""


@dataclass(frozen=True)
class Agent:
    name: str
    """As `ullage hook` takes it."""
    title: str
    program: str
    folder_variable: str
    settings_name: str
    store: Store
    has_status_line: bool = False
    takes_byte_order_mark: bool = False
    arrivals: Mapping[str, Version] | None = None
    """A version that has each hook event. None if it passes over events that it does not know."""

    def settings_files(self) -> list[Path]:
        """One in each of its folders, and none if it is not installed."""
        folders = list(dict.fromkeys(f.expanduser().parent for f in self.store.usual_folders()))
        found = [folder for folder in folders if folder.is_dir()]
        if not found and shutil.which(self.program):
            found = folders[:1]
        return [folder.absolute() / self.settings_name for folder in found]

    def version(self) -> Version | None:
        """What the program says or, if that is not on PATH, its newest transcript."""
        said = self._ask_version() or history.newest_version(self.store) or ""
        found = re.search(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", said)
        return tuple(map(int, found.groups())) if found else None

    def events_in(self, version: Version | None) -> list[str]:
        if self.arrivals is None:
            return list(EVENTS[self.name])
        limit, newest = version or _ASSUMED_VERSION, max(self.arrivals.values())
        return [event for event in EVENTS[self.name] if self.arrivals.get(event, newest) <= limit]

    def why_ignored(self, path: Path, content: JsonText) -> str | None:
        """For settings that Ullage can edit, and that the agent itself does not load."""
        if content.has_comments:
            cause = "has comments in it"
        elif content.text.startswith(BOM) and not self.takes_byte_order_mark:
            cause = "starts with a byte order mark"
        else:
            return None
        return (
            f"{self.title} ignores all of {files.shown(path)} while it {cause}, "
            "so no hook in it runs. Save it as plain JSON."
        )

    def why_disabled(self, path: Path, content: JsonText) -> str | None:
        if content.value.get("disableAllHooks") is not True:
            return None
        return (
            f"{self.title} runs no hook and no status line. "
            f"Remove disableAllHooks from {files.shown(path)}."
        )

    def _ask_version(self) -> str | None:
        if not (program := shutil.which(self.program)):
            return None
        # In a folder of its own, since Codex writes files even for this.
        with (
            suppress(OSError, subprocess.SubprocessError),
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        ):
            return subprocess.check_output(
                [program, "--version"],
                env={**os.environ, self.folder_variable: scratch},
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                errors="replace",
                timeout=10,
            )
        return None


CLAUDE_CODE = Agent(
    name="claude-code",
    title="Claude Code",
    program="claude",
    folder_variable="CLAUDE_CONFIG_DIR",
    settings_name="settings.json",
    store=claude_code.STORE,
    has_status_line=True,
    takes_byte_order_mark=True,
    # An event that it does not know opens a warning at every launch.
    arrivals={
        "SessionStart": (1, 0, 62),
        "SessionEnd": (1, 0, 85),
        "UserPromptSubmit": (1, 0, 54),
        "PreToolUse": (1, 0, 38),
        "PermissionRequest": (2, 0, 45),
        "PostToolUse": (1, 0, 38),
        "PostToolUseFailure": (2, 1, 0),
        "Notification": (1, 0, 38),
        "Stop": (1, 0, 38),
        "StopFailure": (2, 1, 78),
        "Interrupt": (2, 1, 358),
        "SubagentStart": (2, 0, 43),
        "SubagentStop": (1, 0, 41),
        "PreCompact": (1, 0, 48),
        "PostCompact": (2, 1, 76),
    },
)

CODEX = Agent(
    name="codex",
    title="Codex",
    program="codex",
    folder_variable="CODEX_HOME",
    settings_name="hooks.json",
    store=codex.STORE,
)

AGENTS = {agent.name: agent for agent in (CLAUDE_CODE, CODEX)}
