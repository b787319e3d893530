"""Finding the running sessions under the watched folders, and those that have ended unseen."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ullage.sources.claude_code import registry, tails
from ullage.sources.claude_code.fields import AGENT as CLAUDE_CODE
from ullage.sources.codex import AGENT as CODEX
from ullage.sources.hooks import notes
from ullage.sources.running.folders import Folder, Seen
from ullage.sources.running.grants import Grant, Prompt

LOOKED_BACK_SECONDS = 24 * 3600
"""A session silent for longer has left the board anyway."""
SEARCH_SECONDS = 3.0
"""What explains a status may be written a little after it."""
SUBAGENT_SECONDS = 600.0
LAST_WORDS_SECONDS = 2.0
"""A hook may come this long after the last row of a transcript."""


@dataclass(frozen=True, slots=True)
class Place:
    """What is needed to report a session's exit. It is saved, so no field is renamed."""

    agent: str
    cwd: str | None
    config: str | None = None
    transcript: str | None = None

    def last_trace(self, session: str) -> float:
        """For an exit that nobody saw: about when it must have been. Zero if unknown."""
        files = tails.files_of(Path(self.config), session) if self.config else []
        written = tails.last_written([Path(self.transcript)] if self.transcript else files)
        return written and written + LAST_WORDS_SECONDS


@dataclass(frozen=True, slots=True)
class Running:
    place: Place
    pid: int
    since: float
    status: str | None
    reason: str | None
    tool: str | None
    title: str | None
    is_certain: bool
    """Its process was found."""
    is_compacting: bool = False
    grant: Grant | None = None


@dataclass(slots=True)
class Survey:
    running: dict[str, Running] = field(default_factory=dict)
    starting: set[str] = field(default_factory=set)
    """With no status yet. The id may be one that `--continue` throws away."""
    dead: dict[str, tuple[Place, float]] = field(default_factory=dict)
    """Their files were left behind, and last written then."""


@dataclass(slots=True)
class _Clues:
    """What has been found out about one status of one session."""

    first_seen: float
    tool: str | None = None
    is_compacting: bool = False
    prompt: Prompt | None = None


class Sessions:
    def __init__(self, roots: Sequence[Path]) -> None:
        self._configs = registry.config_folders(roots)
        self._folders = {config: Folder(config / "sessions") for config in self._configs}
        self._notes = Folder(notes.folder())
        self._dead_notes: list[str] = []
        self._clues: dict[tuple[str, float], _Clues] = {}

    def survey(self) -> Survey:
        found, known = Survey(), self._clues
        self._clues = {}
        # Where two processes hold one session, the last to change speaks for it.
        for place, seen in sorted(self._entries(), key=lambda pair: pair[1].since):
            entry = seen.entry
            if not seen.runs:
                if entry.status or place.agent == CODEX:
                    found.dead[entry.session] = place, entry.written_at
            elif entry.status or place.agent == CODEX:
                key = entry.session, seen.since
                clues = self._clues[key] = known.get(key) or _Clues(time.monotonic())
                found.running[entry.session] = self._running(place, seen, clues)
            else:
                found.starting.add(entry.session)
        self._dead_notes = [key for key, (place, _) in found.dead.items() if place.agent == CODEX]
        return found

    def recent_in_terminals(self) -> dict[str, Place]:
        """Claude Code sessions that would be in the registry if they still ran."""
        found, earliest = {}, time.time() - LOOKED_BACK_SECONDS
        for config, projects in self._configs.items():
            has_registry = self._folders[config].path.is_dir()
            for path in (config / "projects").glob("*/*.jsonl") if has_registry else ():
                is_watched = projects is None or path.parent.name in projects
                is_recent = is_watched and tails.last_written([path]) > earliest
                if is_recent and registry.is_id(path.stem) and (cwd := tails.terminal_folder(path)):
                    found[path.stem] = Place(CLAUDE_CODE, cwd, str(config))
        return found

    def drop_dead_notes(self) -> None:
        """Once their exits are reported. Claude Code's own files are never touched."""
        for session in self._dead_notes:
            notes.path_of(session).unlink(missing_ok=True)

    def _entries(self) -> Iterator[tuple[Place, Seen]]:
        for config, projects in self._configs.items():
            for seen in self._folders[config].look():
                if projects is None or registry.project_folder(seen.entry.cwd or "") in projects:
                    yield Place(CLAUDE_CODE, seen.entry.cwd, str(config)), seen
        for seen in self._notes.look():
            yield Place(CODEX, seen.entry.cwd, transcript=seen.entry.transcript), seen

    def _running(self, place: Place, seen: Seen, clues: _Clues) -> Running:
        entry, is_fresh = seen.entry, time.monotonic() < clues.first_seen + SEARCH_SECONDS
        config = Path(place.config) if place.config and is_fresh else None
        if config and entry.reason in ("permission", "question"):
            files = tails.files_of(config, entry.session)
            clues.tool = tails.tool_awaited(files, seen.since - SUBAGENT_SECONDS) or clues.tool
        elif config and entry.status == "busy":
            clues.is_compacting |= tails.began_with_compact(config, entry.session, seen.since)
        if entry.asking and seen.process:
            clues.prompt = clues.prompt or Prompt(entry)
        return Running(
            place,
            entry.pid,
            seen.since,
            entry.status,
            entry.reason,
            clues.tool if entry.status == "blocked" else None,
            entry.title,
            is_certain=bool(seen.process),
            is_compacting=clues.is_compacting and entry.status == "busy",
            grant=clues.prompt.look() if clues.prompt else None,
        )
