"""A user's machine for `ullage setup`: a scratch HOME, and service managers that take notes."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from click.testing import CliRunner

from tests.support import ULLAGE
from ullage.commands.cli import main

TOOLS = ("sh", "cat", "tr")


class Laptop:
    def __init__(self, folder):
        self.home, self.bin = folder / """o'ne "b" $x %h é""", folder / "bin"
        self.home.mkdir()
        self.bin.mkdir()
        self.claude = self.home / ".claude" / "settings.json"
        self.codex = self.home / ".codex" / "hooks.json"
        self.data = self.home / ".local" / "share" / "ullage"
        self.unit = self.home / ".config" / "systemd" / "user" / "ullage-watch.service"
        self.env = {
            "HOME": str(self.home),
            "PATH": str(self.bin),
            "XDG_DATA_HOME": "",
            "LANG": "C.UTF-8",
        }
        self._calls = folder / "calls"
        self._calls.touch()
        for tool in TOOLS:
            (self.bin / tool).symlink_to(shutil.which(tool))
        for manager in ("systemctl", "launchctl"):
            self.install(manager, f'echo "$*" >> {shlex.quote(str(self._calls))}')

    def install(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def with_agents(self, claude="2.1.358"):
        self.claude.parent.mkdir(exist_ok=True)
        self.codex.parent.mkdir(exist_ok=True)
        self.install("claude", f"echo '{claude} (Claude Code)'")
        return self

    @property
    def service_calls(self):
        return self._calls.read_text().splitlines()

    def run(self, *arguments, input=None, **variables):
        """In this process, with none of its variables."""
        env = dict.fromkeys(os.environ) | self.env | variables
        return CliRunner().invoke(main, arguments, input, env, catch_exceptions=False)

    def setup(self, *arguments, **options):
        result = self.run("setup", "--yes", *arguments, **options)
        assert result.exit_code == 0, result.output
        return result.output

    def shell(self, command, given, **variables):
        """As an agent runs a hook or its status line."""
        return subprocess.run(
            ["/bin/sh", "-c", command],
            input=json.dumps(given),
            env=self.env | variables,
            capture_output=True,
            text=True,
            timeout=60,
        )

    def start(self, *arguments, program=ULLAGE, **options):
        return subprocess.Popen([program, *arguments], env=self.env, text=True, **options)

    def hooks(self, path):
        """Each event's commands."""
        events = json.loads(path.read_bytes())["hooks"]
        return {
            e: [h["command"] for g in groups for h in g["hooks"]] for e, groups in events.items()
        }

    @property
    def status_line(self):
        return json.loads(self.claude.read_bytes())["statusLine"]["command"]

    def everything(self):
        """Each file's mode and bytes, and each folder's mode."""
        return {
            path: (path.lstat().st_mode, path.is_file() and path.read_bytes())
            for path in Path(self.home).rglob("*")
        }
