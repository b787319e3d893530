"""The watcher as a service of this user: a systemd unit, or a launchd agent on macOS."""

import os
import plistlib
import re
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

from ullage.client.home import data_folder
from ullage.setup import files, shell_lines
from ullage.setup.agents import CLAUDE_CODE
from ullage.setup.record import Record

MARK = "Written by `ullage setup`, which may replace or remove it."
_PATH_VARIABLES = (
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "GOOSE_PATH_ROOT",
    "QWEN_HOME",
    "QWEN_RUNTIME_DIR",
    "XDG_DATA_HOME",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
)
# OPENCODE_DB is relative to opencode's folder, and not to the working one.
_PLAIN_VARIABLES = ("OPENCODE_DB", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


class ServiceError(Exception):
    pass


class Service(ABC):
    manager: str
    program: str

    @property
    @abstractmethod
    def path(self) -> Path: ...

    @property
    @abstractmethod
    def log_command(self) -> str: ...

    @abstractmethod
    def definition(self) -> str: ...

    @abstractmethod
    def start(self) -> None:
        """Now, afresh, and at every login. Raises `ServiceError`."""

    @abstractmethod
    def stop(self) -> None:
        """For good. Raises `ServiceError`."""

    def is_available(self) -> bool:
        return sys.platform != "win32" and bool(shutil.which(self.program))

    def installed(self) -> str | None:
        """Its definition, if `ullage setup` wrote one."""
        with suppress(OSError, ValueError):
            text = files.read(self.path)
            return text if text and MARK in text else None
        return None

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)

    def _run(self, *arguments: str) -> None:
        try:
            done = subprocess.run(
                [self.program, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=30,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise ServiceError(f"{self.program}: {files.cause(error)}") from None
        if done.returncode:
            said = " ".join(done.stderr.split()) or f"exit status {done.returncode}"
            raise ServiceError(f"{self.program}: {said}")


class Systemd(Service):
    manager, program = "systemd", "systemctl"
    NAME = "ullage-watch.service"

    @property
    def path(self) -> Path:
        settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        return settings / "systemd" / "user" / self.NAME

    @property
    def log_command(self) -> str:
        return f"journalctl --user -u {self.NAME}"

    def definition(self) -> str:
        command = [*shell_lines.program(), "watch"]
        if re.search(r"""['"\\$]""", command[0]):
            command.insert(0, "/usr/bin/env")  # systemd refuses these in a program's own path.
        lines = [
            f"# {MARK}",
            "[Unit]",
            "Description=Ullage: report agents' sessions",
            "",
            "[Service]",
            "ExecStart=" + " ".join(_quoted(word).replace("$", "$$") for word in command),
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in _variables().items()),
            "Restart=always",
            "RestartSec=10",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return "\n".join(lines) + "\n"

    def start(self) -> None:
        self._run("--user", "daemon-reload")
        self._run("--user", "enable", self.NAME)
        self._run("--user", "restart", self.NAME)

    def stop(self) -> None:
        self._run("--user", "disable", "--now", self.NAME)

    def remove(self) -> None:
        super().remove()
        with suppress(ServiceError):
            self._run("--user", "daemon-reload")


class Launchd(Service):
    manager, program = "launchd", "launchctl"
    LABEL = "ullage.watch"

    @property
    def path(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{self.LABEL}.plist"

    @property
    def log_command(self) -> str:
        return f'tail "{self._log}"'

    @property
    def _log(self) -> Path:
        return data_folder() / "watch.log"

    def definition(self) -> str:
        job = {
            "Label": self.LABEL,
            "ProgramArguments": [*shell_lines.program(), "watch"],
            "EnvironmentVariables": _variables(),
            "RunAtLoad": True,
            "KeepAlive": True,
            "StandardOutPath": str(self._log),
            "StandardErrorPath": str(self._log),
        }
        return plistlib.dumps(job).decode().replace("<plist ", f"<!-- {MARK} -->\n<plist ", 1)

    def start(self) -> None:
        with suppress(ServiceError):  # It may not be loaded.
            self.stop()
        self._run("load", "-w", str(self.path))

    def stop(self) -> None:
        self._run("unload", str(self.path))


def for_this_system() -> Service:
    return Launchd() if sys.platform == "darwin" else Systemd()


def _variables() -> dict[str, str]:
    """A service gets none of the shell's. The token is not among them: it is in the data folder."""
    variables = {"ULLAGE_HOME": str(data_folder())}
    for name in _PATH_VARIABLES:
        if value := os.environ.get(name):
            paths = value.split(",") if name == "CLAUDE_CONFIG_DIR" else [value]
            whole = (Path(path.strip()).expanduser().absolute() for path in paths if path.strip())
            variables[name] = ",".join(map(str, whole))
    for name in _PLAIN_VARIABLES:
        if value := os.environ.get(name.lower()) or os.environ.get(name):
            variables[name] = value
    # Somebody with two accounts runs `ullage setup` once for each folder.
    here = {path.parent for path in CLAUDE_CODE.settings_files()}
    earlier = {p.parent for p, t in Record.load().settings.items() if t.agent == CLAUDE_CODE.name}
    if others := set(filter(Path.is_dir, earlier - here)):
        variables[CLAUDE_CODE.folder_variable] = ",".join(sorted(map(str, here | others)))
    return dict(sorted(variables.items()))


def _quoted(word: str) -> str:
    escaped = re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%").replace("\n", "\\n")
    return escaped if re.fullmatch(r"[\w/.=,-]+", escaped) else f'"{escaped}"'
