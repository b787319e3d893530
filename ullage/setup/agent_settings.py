"""Putting Ullage into the text of an agent's settings, and taking it out again."""

import json
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ullage.json_fields import mapping, text
from ullage.setup import shell_lines
from ullage.setup.json_text import BOM, JsonText, Where

TIMEOUT_SECONDS = 3
"""The most that Codex allows `SessionEnd` without a warning."""

Originals = dict[str, str]
"""How the user had written what `Settings` changed, by its path. It cannot be told afterwards."""

_STATUS_COMMAND = ("statusLine", "command")
_BLANK_FILE = "blank file"


class Hook(NamedTuple):
    event: str
    group: int
    position: int
    command: str

    @property
    def where(self) -> Where:
        return ("hooks", self.event, self.group, "hooks", self.position)


class Settings:
    """Raises `ValueError` for text that cannot be parsed, or is of an unexpected shape."""

    def __init__(self, content: str, originals: Originals | None = None) -> None:
        is_blank = not content.removeprefix(BOM).strip(" \t\r\n")
        self.json = JsonText(content + "{}\n" * is_blank)
        _check_shape(self.json.value)
        # What was noted of a file that has since been replaced says nothing of this one.
        self.originals = dict(originals or {}) if self.holds_ours() else {}
        if is_blank:
            self.originals[_BLANK_FILE] = content

    @property
    def text(self) -> str:
        blank = self.originals.get(_BLANK_FILE)
        is_blank_again = blank is not None and _squeezed(self.json.text).removeprefix(BOM) == "{}"
        return (blank or "") if is_blank_again else self.json.text

    @property
    def status_line(self) -> str | None:
        return mapping(self.json.value.get("statusLine")).get("command")

    def hooks(self) -> Iterator[Hook]:
        for event, groups in self.json.value.get("hooks", {}).items():
            for number, group in enumerate(groups):
                handlers = mapping(group).get("hooks")
                for position, handler in enumerate(handlers if isinstance(handlers, list) else ()):
                    yield Hook(event, number, position, text(mapping(handler).get("command")) or "")

    def our_hooks(self) -> list[Hook]:
        return [hook for hook in self.hooks() if shell_lines.is_our_hook(hook.command)]

    def our_guards(self) -> list[Hook]:
        return [hook for hook in self.hooks() if shell_lines.is_our_guard(hook.command)]

    def reporting_hooks(self) -> list[Hook]:
        """Ours, and those with which the user runs `ullage hook`."""
        return [hook for hook in self.hooks() if shell_lines.runs(hook.command, "hook")]

    def holds_ours(self) -> bool:
        hooks = self.our_hooks() or self.our_guards()
        return bool(hooks) or shell_lines.is_our_status_line(self.status_line or "")

    def add_hooks(self, command: str, events: Collection[str]) -> None:
        self._add(command, events, self.our_hooks(), self.reporting_hooks())

    def add_guards(self, command: str, events: Collection[str]) -> None:
        guarding = [hook for hook in self.hooks() if shell_lines.runs(hook.command, "guard")]
        self._add(command, events, self.our_guards(), guarding)

    def remove_hooks(self, keep: Collection[str] = ()) -> None:
        self._take_out([hook for hook in self.our_hooks() if hook.event not in keep])

    def remove_guards(self) -> None:
        self._take_out(self.our_guards())

    def _add(
        self, command: str, events: Collection[str], ours: list[Hook], alike: list[Hook]
    ) -> None:
        """At the end of each list, since Codex remembers its trust in a hook by position."""
        for hook in ours:
            if hook.command != command:
                self.json.replace((*hook.where, "command"), command)
        covered = {hook.event for hook in alike}
        group = {"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]}
        for event in (event for event in events if event not in covered):
            if "hooks" not in self.json.value:
                self._append((), {event: [group]}, "hooks")
            elif event not in self.json.value["hooks"]:
                self._append(("hooks",), [group], event)
            else:
                self._append(("hooks", event), group)

    def _take_out(self, hooks: list[Hook]) -> None:
        for hook in reversed(hooks):
            is_alone = len(self.json.get(hook.where[:-1])) == 1
            self._remove(hook.where[:3] if is_alone else hook.where)

    def add_status_line(self) -> None:
        command = self.status_line
        if command is None:
            ours = {"type": "command", "command": shell_lines.status_line(None)}
            self._append((), ours, "statusLine")
        elif shell_lines.is_our_status_line(command):
            if command != (new := shell_lines.status_line(shell_lines.wrapped_in(command))):
                self.json.replace(_STATUS_COMMAND, new)
        elif not shell_lines.runs(command, "statusline"):
            self._note(_STATUS_COMMAND)
            self.json.replace(_STATUS_COMMAND, shell_lines.status_line(command))

    def remove_status_line(self) -> None:
        command = self.status_line or ""
        if (theirs := shell_lines.wrapped_in(command)) is not None:
            original = self.originals.get(_name(_STATUS_COMMAND))
            if original and json.loads(original) == theirs:
                self.json.rewrite(_STATUS_COMMAND, original)
            else:
                self.json.replace(_STATUS_COMMAND, theirs)
        elif shell_lines.is_our_status_line(command):
            self._remove(("statusLine",))

    def _note(self, where: Where) -> None:
        self.originals[_name(where)] = self.json.written(where)

    def _append(self, where: Where, value: object, key: str | None = None) -> None:
        if not self.json.get(where):
            self._note(where)
        self.json.append(where, value, key)

    def _remove(self, where: Where) -> None:
        """With the lists and objects that were made only to hold it."""
        self.json.remove(where)
        if self.json.get(parent := where[:-1]):
            return
        left, original = _squeezed(self.json.written(parent)), self.originals.get(_name(parent))
        if original is None:
            if parent and left in ("[]", "{}"):
                self._remove(parent)
        elif left == _squeezed(original):
            self.json.rewrite(parent, original)


def _check_shape(settings: object) -> None:
    if not isinstance(settings, dict):
        raise ValueError("it does not hold a JSON object")
    hooks = settings.get("hooks", {})
    if not (isinstance(hooks, dict) and all(isinstance(one, list) for one in hooks.values())):
        raise ValueError('its "hooks" is not an object with a list for each event')
    line = mapping(settings.get("statusLine"))
    if "statusLine" in settings and not isinstance(line.get("command"), str):
        raise ValueError('its "statusLine" has no command')


def _name(where: Where) -> str:
    return "/".join(map(str, where))


def _squeezed(written: str) -> str:
    return "".join(written.split())
