"""Applies the user's choices to an agent's records: what is left out, and whether names are added.

A session is sent whole or not at all, since a part of one would show a wrong total.
"""

from collections.abc import Callable, Iterator
from datetime import datetime, time
from pathlib import Path

from ullage.client.account_labels import AccountLabels
from ullage.client.choices import Choices
from ullage.client.labels_file import labelled
from ullage.json_fields import Json
from ullage.names import digest
from ullage.sources.agents import start_reading
from ullage.sources.records.store import About, Cursor
from ullage.wire import MAX_NAME_LENGTH, MAX_TITLE_LENGTH


class Resumed(Exception):
    """A session that was too old to send has gone on, so its file must be read from the start."""


class Selection:
    """For one run through files, in which a session's own comes before its subagents'."""

    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        self.labels = AccountLabels.load()
        self.left_out: set[str] = set()
        self._since = choices.since and datetime.combine(choices.since, time()).astimezone()
        self._recent: set[str] = set()
        self._told: dict[str, About] = {}

    def too_old_in(self, path: Path) -> set[str]:
        """Its sessions that ended before the chosen day, less those that a later one needs."""
        if not (self._since and (cursor := start_reading(path))):
            return set()
        sessions, needs = set(), set()
        for events in cursor.read(path, lambda problem: None):
            for event in events:
                sessions.add(session := event["session"])
                if self._is_recent(event):
                    self._recent.add(session)
                if parent := event.get("parent"):
                    needs |= {(session, parent), (parent, session)}
                if origin := event.get("forked_from"):
                    needs.add((session, origin))
        while more := {b for a, b in needs if a in self._recent and b not in self._recent}:
            self._recent |= more
        return sessions - self._recent

    def read(
        self, cursor: Cursor, path: Path, complain: Callable[[str], None], too_old: set[str]
    ) -> Iterator[list[Json]]:
        """As `Cursor.read`. Raises `Resumed`."""
        heard: dict[str, str] = {}
        account = self.labels.of(path)
        if self.choices.paths:
            cursor.name_files()
        for events in cursor.read(path, complain):
            if too_old and any(e["session"] in too_old and self._is_recent(e) for e in events):
                raise Resumed
            if too_old or self.choices.exclude:
                unwanted = self._unwanted({event["session"] for event in events}, cursor, too_old)
                self.left_out |= unwanted
                events = [event for event in events if event["session"] not in unwanted]
            if self.choices.titles:
                heard |= {event["session"]: event["at"] for event in events if event.get("at")}
            yield labelled(events, account)
        if self.choices.titles:
            heard |= cursor.look_for_names(path)
            wanted = heard.keys() - self._unwanted(set(heard), cursor, too_old)
            yield [e for s in sorted(wanted) for e in self._names(s, cursor.about(s), heard[s])]

    def _unwanted(self, sessions: set[str], cursor: Cursor, too_old: set[str]) -> set[str]:
        folders = {session: cursor.about(session).folder for session in sessions}
        excluded = set(filter(self.choices.excludes, set(folders.values())))
        return {s for s, folder in folders.items() if s in too_old or folder in excluded}

    def _is_recent(self, event: Json) -> bool:
        at = event.get("at")
        return not (at and self._since) or datetime.fromisoformat(at) >= self._since

    def _names(self, session: str, about: About, at: str) -> Iterator[Json]:
        told, self._told[session] = self._told.get(session, About(about.folder)), about
        if about == told:
            return
        names = {"branch": _one_line(about.branch or "", MAX_NAME_LENGTH)}
        if about.title:
            names["title"] = _one_line(about.title, MAX_TITLE_LENGTH)
        # At the session's own time, or naming an old one would bring it onto the live board.
        event = {"type": "configure", "session": session, "at": at, **names}
        yield event | {"id": digest(event), "secondhand": True}


def _one_line(words: str, longest: int) -> str:
    line = " ".join(words.replace("\0", " ").split())
    line = line if len(line) <= longest else f"{line[: longest - 1]}…"
    return line.encode(errors="replace").decode()
