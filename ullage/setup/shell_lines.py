"""The commands that go into an agent's settings, and recognising them again.

Codex asks for trust anew whenever a hook's command changes, so these forms must stay as they are.
"""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

from ullage.client.home import data_folder

_SILENT = " >/dev/null 2>&1 || true"
_SILENT_IN_POWERSHELL = " *> $null } catch {}; exit 0"
_FAILING_OPEN = " 2>/dev/null || true"
_OPEN_IN_POWERSHELL = " 2> $null } catch {}; exit 0"
_ALONE = " statusline 2>/dev/null || true"
_KEEP_INPUT = "ullage_input=$(cat); "
_GIVE_INPUT = "printf '%s\\n' \"$ullage_input\" | "
_THEN_THEIRS = f" statusline --quiet 2>/dev/null | {{ {_GIVE_INPUT}(eval "
_THEN_OURS = "); cat; }"
_WORD = r"""(?:[^\s'"]|'[^']*'|"'")+"""
_ULLAGE = rf"(?:ULLAGE_HOME={_WORD} )?{_WORD}(?: -P -m ullage)?"
_WRAPPER = re.compile(
    f"{re.escape(_KEEP_INPUT + _GIVE_INPUT)}{_ULLAGE}"
    f"{re.escape(_THEN_THEIRS)}({_WORD}){re.escape(_THEN_OURS)}"
)


def program() -> list[str]:
    """This `ullage`. A link to it is not followed, since a link outlives an upgrade."""
    started_as = shutil.which(sys.argv[0]) if Path(sys.argv[0]).stem == "ullage" else None
    script = started_as or shutil.which("ullage", path=sysconfig.get_path("scripts"))
    if script:
        return [Path(os.path.abspath(script)).as_posix()]  # noqa: PTH100
    return [Path(sys.executable).as_posix(), "-P", "-m", "ullage"]


def hook(agent: str) -> str:
    """Whatever becomes of the program, this prints nothing and succeeds."""
    return _hook_line("hook", agent, _SILENT, _SILENT_IN_POWERSHELL)


def is_our_hook(command: str) -> bool:
    return _is_hook_line(command, "hook", _SILENT, _SILENT_IN_POWERSHELL)


def guard(agent: str) -> str:
    """Only what it prints can stop the agent, so a program that is gone or broken cannot."""
    return _hook_line("guard", agent, _FAILING_OPEN, _OPEN_IN_POWERSHELL)


def is_our_guard(command: str) -> bool:
    return _is_hook_line(command, "guard", _FAILING_OPEN, _OPEN_IN_POWERSHELL)


def _hook_line(name: str, agent: str, ending: str, ending_in_powershell: str) -> str:
    if agent == "codex" and sys.platform == "win32":
        return _powershell(f"{name} {agent}{ending_in_powershell}")
    return f"{_ullage()} {name} {agent}{ending}"


def _is_hook_line(command: str, name: str, ending: str, ending_in_powershell: str) -> bool:
    arguments = f" {name} (?:claude-code|codex)"
    return bool(
        re.fullmatch(_ULLAGE + arguments + re.escape(ending), command)
        or re.search(f"{arguments}{re.escape(ending_in_powershell)}$", command)
    ) and runs(command, name)


def status_line(theirs: str | None) -> str:
    """The shell runs their own command, and not Ullage, so that it shows even with Ullage gone."""
    if theirs is None:
        return _ullage() + _ALONE
    return f"{_KEEP_INPUT}{_GIVE_INPUT}{_ullage()}{_THEN_THEIRS}{shlex.quote(theirs)}{_THEN_OURS}"


def is_our_status_line(command: str) -> bool:
    alone = re.fullmatch(_ULLAGE + re.escape(_ALONE), command) and runs(command, "statusline")
    return bool(alone or _WRAPPER.fullmatch(command))


def wrapped_in(command: str) -> str | None:
    """The user's own status line, where this is the command that `status_line` made of it."""
    found = _WRAPPER.fullmatch(command)
    return "".join(shlex.split(found[1])) if found else None


def watch_by_hand() -> str:
    return "ullage watch" if sys.platform == "win32" else f"{_ullage()} watch"


def runs(command: str, subcommand: str) -> bool:
    """Also true of a command that the user wrote."""
    return bool(re.search(rf"""\bullage(?:\.exe)?['"]* +{subcommand}\b""", command, re.IGNORECASE))


def missing_program(command: str, subcommand: str) -> str | None:
    """The `ullage` that the command names by its whole path, if there is none there."""
    try:
        words = shlex.split(command)
        before = words[: words.index(subcommand)]
    except ValueError:
        return None
    path = "".join(before[-4:-3] if before[-2:] == ["-m", "ullage"] else before[-1:])
    return path if Path(path).is_absolute() and not shutil.which(path) else None


def _unusual_home() -> str | None:
    """Named in the command, since Codex runs hooks with another terminal's environment."""
    is_chosen = os.environ.get("ULLAGE_HOME") or os.environ.get("XDG_DATA_HOME")
    return data_folder().as_posix() if is_chosen else None


def _ullage() -> str:
    home = _unusual_home()
    return (f"ULLAGE_HOME={shlex.quote(home)} " if home else "") + shlex.join(program())


def _powershell(ending: str) -> str:
    def quoted(word: str) -> str:
        return "'" + re.sub("['‘’]", r"\g<0>\g<0>", word) + "'"

    home = _unusual_home()
    setting = f"$env:ULLAGE_HOME={quoted(home)}; " if home else ""
    words = " ".join(map(quoted, program()))
    return f"{setting}try {{ & {words} {ending}"
