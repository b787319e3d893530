"""Changing one value in a JSON file's text, and no other character: not even a comment."""

import json
import re
from typing import Any, NamedTuple

Where = tuple[str | int, ...]
"""The keys and positions that lead to a value."""

BOM = "\ufeff"
_SPACE = " \t\r\n"
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"?|//[^\r\n]*|/\*.*?\*/', re.DOTALL)
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    key: str | int
    start: int
    """Of its key, where it has one."""
    value_start: int
    end: int


class JsonText:
    """Raises `ValueError` for text that is not JSON, apart from comments and a byte order mark."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._take(text)
        indented = re.search(r'\n([ \t]+)"', self._bare)
        self._step = indented[1] if indented else "  "
        self._is_one_line = bool(self.value) and "\n" not in self._bare.strip()

    @property
    def has_comments(self) -> bool:
        return self._bare[self.text.startswith(BOM) :] != self.text.removeprefix(BOM)

    def get(self, where: Where) -> Any:
        value = self.value
        for key in where:
            value = value[key]
        return value

    def written(self, where: Where) -> str:
        item = self._find(where)
        return self.text[item.value_start : item.end]

    def rewrite(self, where: Where, written: str) -> None:
        item = self._find(where)
        self._take(self.text[: item.value_start] + written + self.text[item.end :])

    def replace(self, where: Where, value: str) -> None:
        self.rewrite(where, _dumps(value))

    def append(self, where: Where, value: object, key: str | None = None) -> None:
        """To the end of a list or, with a key, of an object. `remove` is its exact reverse."""
        text, parent = self.text, self._find(where)
        items, closing = self._items(parent), parent.end - 1
        last_end = items[-1].end if items else parent.value_start + 1
        at = len(text[:closing].rstrip(_SPACE))
        comments, tail = text[last_end:at], text[at:closing]
        label = "" if key is None else f"{_dumps(key)}: "
        spread = "\n" in text[parent.value_start : items[-1].start] if items else True
        if "//" in comments or (spread and not self._is_one_line):
            outer = self._indent_at(parent.start)
            line = self._newline + (
                self._indent_at(items[-1].start) if items else outer + self._step
            )
            new = line + label + _dumps(value, self._step).replace("\n", line)
            if not items and "\n" not in tail:
                tail = self._newline + outer
        else:
            new = " " * bool(items) + label + _dumps(value)
        self._take(text[:last_end] + "," * bool(items) + comments + new + tail + text[closing:])

    def remove(self, where: Where) -> None:
        items, item = self._items(self._find(where[:-1])), self._find(where)
        before, after = self.text[: item.start], self.text[item.end :]
        if item != items[-1]:
            comma = self._bare.index(",", item.end) - item.end
            after = after[:comma] + after[comma + 1 :]
        elif len(items) > 1:
            comma = self._bare.index(",", items[-2].end)
            before = before[:comma] + before[comma + 1 :]
        trimmed = before.rstrip(_SPACE)
        # The line break stays where what follows would otherwise join a comment.
        if _ends_in_line_comment(trimmed) and not re.match(r"[ \t]*[\r\n]", after):
            trimmed = before if "\n" in before[len(trimmed) :] else trimmed
        self._take(trimmed + after)

    def _take(self, text: str) -> None:
        bare = " " + text[1:] if text.startswith(BOM) else text
        bare = _STRING_OR_COMMENT.sub(_blank_if_comment, bare)
        try:
            self.value: Any = json.loads(bare)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        self.text, self._bare = text, bare

    def _find(self, where: Where) -> _Item:
        start = self._next(0)
        item = _Item("", start, start, len(self._bare.rstrip()))
        for key in where:
            # Of two equal keys the last counts, as it does for the agents.
            item = {one.key: one for one in self._items(item)}[key]
        return item

    def _items(self, parent: _Item) -> list[_Item]:
        items: list[_Item] = []
        end = parent.value_start + 1
        while (start := self._next(end)) < parent.end - 1:
            key, value_start = len(items), start
            if self._bare[parent.value_start] == "{":
                key, end = _DECODER.raw_decode(self._bare, start)
                value_start = self._next(end)
            _, end = _DECODER.raw_decode(self._bare, value_start)
            items.append(_Item(key, start, value_start, end))
        return items

    def _next(self, position: int) -> int:
        gap = _BETWEEN.match(self._bare, position)
        return gap.end() if gap else position

    def _indent_at(self, position: int) -> str:
        line = self.text[:position].rpartition("\n")[2]
        return line[: len(line) - len(line.lstrip(" \t"))]


def _ends_in_line_comment(text: str) -> bool:
    found = _STRING_OR_COMMENT.finditer(text)
    return any(one[0].startswith("//") and one.end() == len(text) for one in found)


def _blank_if_comment(found: re.Match[str]) -> str:
    return found[0] if found[0].startswith('"') else re.sub(r"[^\n]", " ", found[0])


def _dumps(value: object, indent: str | None = None) -> str:
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode()
