"""What the server has not been told of the running sessions, as `signal` events."""

import time
from datetime import UTC, date, datetime

from ullage.client.choices import Choices
from ullage.json_fields import Json, folder_name, name
from ullage.sources.running.sessions import Place, Running, Survey
from ullage.wire import MAX_TITLE_LENGTH

ALIVE_SECONDS = 60.0
SETTLE_SECONDS = 0.3
"""It may be idle for an instant before a subagent's result is handed over, which ends no turn."""
WATCHED_SECONDS = 5.0
"""After a longer gap between surveys, the time of an exit is not known."""


class Changes:
    """Nothing is queued but exits: whenever the server is back, it is told how things stand."""

    def __init__(self, open_sessions: dict[str, Place]) -> None:
        self.unclosed = dict(open_sessions)
        """Every session that has run, until the server has confirmed its exit."""
        self._running: dict[str, Running] = {}
        self._told: dict[str, Running] = {}
        self._exits: dict[str, float] = {}
        self._buried: set[tuple[str, float]] = set()
        self._surveyed_at = self._vouched_at = 0.0

    def take_in(self, survey: Survey, now: float) -> None:
        dead = {(session, written) for session, (_, written) in survey.dead.items()}
        for session, _ in dead - self._buried:
            self.unclosed.setdefault(session, survey.dead[session][0])
        self.unclosed |= {session: one.place for session, one in survey.running.items()}
        was_watching = 0 <= now - self._surveyed_at < WATCHED_SECONDS
        gone = self.unclosed.keys() - survey.running.keys() - survey.starting
        self._exits = {session: at for session, at in self._exits.items() if session in gone}
        for session in gone - self._exits.keys():
            last, at = self._running.get(session), now
            if not (last and was_watching):
                written = survey.dead[session][1] if session in survey.dead else 0
                known = self.unclosed[session].last_trace(session)
                at = min(max(known, written, last.since if last else 0) or now, now)
            self._exits[session] = at

        running = dict(survey.running)
        for session, one in survey.running.items():
            last = self._running.get(session)
            was_busy = last and last.status == "busy" and one.status == "idle"
            if last and was_busy and 0 <= now - one.since < SETTLE_SECONDS:
                running[session] = last
        self._running, self._buried, self._surveyed_at = running, dead, now

    @property
    def are_due(self) -> bool:
        return bool(self._exits) or self._running != self._told or self._must_vouch()

    def events(self, choices: Choices) -> list[Json]:
        events = [
            _signal(session, self.unclosed[session], "exit", at)
            for session, at in self._exits.items()
            if not choices.excludes(self.unclosed[session].cwd)
            and datetime.fromtimestamp(at, UTC).astimezone().date() >= (choices.since or date.min)
        ]
        for session, one in self._running.items():
            if not choices.excludes(one.place.cwd):
                events += self._news(session, one, choices)
        return events

    def confirm(self) -> None:
        """The server has stored what `events` gave."""
        for session in self._exits:
            del self.unclosed[session]
        self._vouched_at = time.monotonic() if self._must_vouch() else self._vouched_at
        self._told, self._exits = self._running, {}

    def start_over(self) -> None:
        """The server took the sessions in mid-turn for disconnected when the socket ended."""
        self._told = {}

    def _must_vouch(self) -> bool:
        return bool(self._running) and time.monotonic() > self._vouched_at + ALIVE_SECONDS

    def _news(self, session: str, one: Running, choices: Choices) -> list[Json]:
        told = self._told.get(session)
        if one.grant and one != told:
            subagent = {} if one.grant.thread == session else {"subagent": name(one.grant.thread)}
            return [_signal(session, one.place, "granted", one.grant.at) | subagent]
        if one == told or not one.status:
            needs_word = one.is_certain and one.status != "idle"
            is_due = needs_word and (self._must_vouch() or told != one)
            return [_signal(session, one.place, "alive", self._surveyed_at)] * is_due
        title = name(one.title, MAX_TITLE_LENGTH) if choices.titles else None
        details = {"reason": one.reason, "tool": name(one.tool), "title": title}
        events = [_signal(session, one.place, one.status, one.since)]
        events[0] |= {field: value for field, value in details.items() if value}
        if not told or told.pid != one.pid:
            # Or the server would take a status just after an exit for a late one.
            events.insert(0, _signal(session, one.place, "found", one.since))
        if one.is_compacting:
            events.append(_signal(session, one.place, "compacting", one.since))
        return events


def _signal(session: str, place: Place, signal: str, at: float) -> Json:
    event = {"type": "signal", "session": session, "signal": signal, "agent": place.agent}
    project = name(folder_name(place.cwd))
    stamp = datetime.fromtimestamp(at, UTC).isoformat()
    return event | {"at": stamp} | ({"project": project} if project else {})
