"""The real Claude Code and Codex in a pseudo-terminal, with nothing of this machine's."""

import json
import re
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import pyte
from ptyprocess import PtyProcess

from tests.support import confined, eventually

ROWS, COLUMNS = 50, 150
ENTER, ESCAPE = "\r", "\x1b"
_KEY = "not-a-real-key-0123456789012345"
_QUERIES = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}
_UNKNOWN_TO_PYTE = re.compile(rb"\x1b\[[<>=?][0-9;]*[umqn]")


class Terminal:
    def __init__(self, command, env, folder):
        self._screen, self._drawing = pyte.Screen(COLUMNS, ROWS), threading.Lock()
        shell = {"PATH": "/usr/bin:/bin", "TERM": "xterm-256color", "LANG": "C.UTF-8"}
        self.process = PtyProcess.spawn(command, folder, shell | env, dimensions=(ROWS, COLUMNS))
        threading.Thread(target=self._draw, daemon=True).start()

    def _draw(self):
        stream = pyte.ByteStream(self._screen)
        with suppress(EOFError, OSError, ValueError):
            while output := self.process.read(65_536):
                for query in filter(output.__contains__, _QUERIES):
                    self.process.write(_QUERIES[query])
                with self._drawing, suppress(TypeError):
                    stream.feed(_UNKNOWN_TO_PYTE.sub(b"", output))

    @property
    def text(self):
        with self._drawing:
            rows = [self._screen.buffer[y] for y in range(ROWS)]
            lines = ["".join(row[x].data for x in range(COLUMNS)).rstrip() for row in rows]
        return "\n".join(filter(None, lines))

    def shows(self, pattern):
        try:
            return eventually(lambda: re.search(pattern, self.text), 60)
        except AssertionError:
            raise AssertionError(f"{pattern!r} never came:\n{self.text}") from None

    def press(self, keys):
        self.process.write(keys.encode())

    def choose(self, key, dialog):
        """Again until the dialog has gone, since one that has only just opened ignores keys."""
        self.shows(dialog)
        for _ in range(30):
            self.press(key)
            with suppress(AssertionError):
                return eventually(lambda: not re.search(dialog, self.text), 2)
        raise AssertionError(f"{dialog!r} never went:\n{self.text}")

    def enter(self, line):
        # As a paste, or Codex would take the Enter that follows at once for a part of one.
        self.press(f"\x1b[200~{line}\x1b[201~")
        self.shows(re.escape(line))
        self.press(ENTER)

    def kill(self):
        if self.process.isalive():
            agent = psutil.Process(self.process.pid)
            for process in [agent, *agent.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.close()


class Machine:
    """A HOME with a project, in which both agents have been run before."""

    def __init__(self, home, model):
        self.home, self.project, self.terminals = home, home / "cellar", []
        self.claude_settings = home / ".claude" / "settings.json"
        self.codex_settings = home / ".codex" / "config.toml"
        self._model = model
        for folder in (self.project, self.claude_settings.parent, self.codex_settings.parent):
            folder.mkdir()
        answered = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [_KEY[-20:]]},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        (home / ".claude.json").write_text(json.dumps(answered))
        self.codex_settings.write_text(f"""
            model = "gpt-6-sol"
            model_provider = "scripted"
            approval_policy = "on-request"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            features = {{ plugins = false, apps = false }}
            projects."{self.project}".trust_level = "trusted"

            [model_providers.scripted]
            name = "scripted"
            base_url = "{model.url}/v1"
            wire_api = "responses"
        """)

    def claude(self, *arguments, on_a_plan=False):
        env = {
            "CLAUDE_CODE_OAUTH_TOKEN" if on_a_plan else "ANTHROPIC_API_KEY": _KEY,
            "ANTHROPIC_BASE_URL": self._model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }
        usual = ["--model", "claude-sonnet-4-6", "--permission-mode", "default"]
        terminal = self._start("claude", [*usual, *arguments], env)
        terminal.shows("manual mode on")
        return terminal

    def codex(self, *arguments):
        terminal = self._start("codex", arguments, {})
        if number := terminal.shows(r"(\d)\. Trust all|(?i:gpt-.*) · .*cellar")[1]:
            terminal.choose(number + ENTER, "Trust all")
        terminal.shows("(?i)gpt-.* · .*cellar")
        return terminal

    def _start(self, name, arguments, env):
        command = [str(Path(confined(name)).resolve()), *arguments]
        self.terminals.append(Terminal(command, {"HOME": str(self.home), **env}, self.project))
        return self.terminals[-1]
