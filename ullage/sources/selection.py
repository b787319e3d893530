"""Applies the user's choices to an agent's records: what is left out, and whether names are added.

A session is sent whole or not at all, since a part of one would show a wrong total.
"""

from collections import defaultdict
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
    """For one run through files, in any order."""

    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        self.labels = AccountLabels.load()
        self.left_out: set[str] = set()
        self._since = choices.since and datetime.combine(choices.since, time()).astimezone()
        self._recent: set[str] = set()
        self._kin: defaultdict[str, set[str]] = defaultdict(set)
        """Each session's parent and subagents, which are sent if it is."""
        self._passed_over: dict[Path, set[str]] = {}
        self._told: dict[str, About] = {}

    def too_old_in(self, path: Path) -> set[str]:
        """Its sessions that ended before the chosen day, less those that a later one needs."""
        if not (self._since and (cursor := start_reading(path))):
            return set()
        sessions, recent, copied, needs = set(), set[str](), set[str](), set()
        for events in cursor.read(path, lambda problem: None):
            for event in events:
                sessions.add(session := event["session"])
                if self._is_recent(event):
                    (copied if event.get("requests") else recent).add(session)
                if parent := event.get("parent"):
                    needs |= {(session, parent), (parent, session)}
                    self._kin[session].add(parent)
                    self._kin[parent].add(session)
                if origin := event.get("forked_from"):
                    needs.add((session, origin))
        named = sessions | {other for _, other in needs}
        self._note_recent(recent | (named & self._recent))
        # A fork brings what it copied, and not its origin's own file.
        wanted = copied | (named & self._recent)
        while more := {b for a, b in needs if a in wanted and b not in wanted}:
            wanted |= more
        self._passed_over[path] = sessions - wanted
        return sessions - wanted

    def wanted_after_all(self) -> list[Path]:
        """Files to read again: a later one showed that a session left out of them is needed."""
        paths = [p for p, old in self._passed_over.items() if not old.isdisjoint(self._recent)]
        for path in paths:
            self.left_out -= self._passed_over.pop(path)
        return paths

    def _note_recent(self, sessions: set[str]) -> None:
        while sessions:
            self._recent |= sessions
            sessions = {kin for one in sessions for kin in self._kin.get(one, ())} - self._recent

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
