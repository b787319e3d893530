"""A terminal session's state, worked out one sign at a time and in the order of their times.

Each source sees only a part. Hooks know tools and outcomes, but miss a granted permission. The
process's own status misses nothing, but names no tool or outcome. Records know only turns.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from ullage.events import MAX_RUNNING_SUBAGENTS, HookSignal, Outcome, ProcessSignal, Reason

STRAGGLING = timedelta(seconds=30)
"""For this long after an exit, anything but a fresh start is taken for the old process's."""
SIDE_BY_SIDE = timedelta(seconds=2)
"""A tool that starts this soon after a prompt appeared does not show that it was answered."""
MOST_WAITS = 16

Kind = Literal[HookSignal, ProcessSignal, "working", "began", "ended", "unwatched"]
"""Signals, then a `state` from the agent itself, two from its records, and a watcher's end."""

_ACTIVE = ("prompt", "tool", "ask", "compacting", "busy", "blocked", "idle")


class Sign(NamedTuple):
    """It is stored as a JSON list, so a new field goes last, with a default."""

    at: datetime
    kind: Kind
    reason: Reason | None = None
    outcome: Outcome | None = None
    tool: str = ""
    call: str = ""
    subagent: str = ""
    subagents: tuple[str, ...] | None = None


@dataclass
class Standing:
    """Field values are never changed in place, so a shallow copy is a snapshot."""

    at: datetime | None = None
    closed_at: datetime | None = None
    began_at: datetime | None = None
    ended_at: datetime | None = None
    outcome: Outcome | None = None
    """Until the turn has ended, how the session's own part of it did."""
    stopped_at: datetime | None = None
    """When its own part ended. Subagents may keep the turn going."""
    prompted: bool = False
    """A hook has told of this turn's prompt."""
    compacting: bool = False
    waits: tuple[Sign, ...] = ()
    last_tool: Sign | None = None
    subagents: tuple[str, ...] = ()
    process: Literal["", "busy", "blocked", "idle"] = ""
    last_turn: tuple[datetime, datetime, Outcome] | None = None
    """Kept while only the process is known to be busy, as it also is for a command like `/cost`."""

    @property
    def in_turn(self) -> bool:
        return bool(self.began_at and not self.ended_at)

    @property
    def reason(self) -> Reason | None:
        if self.waits:
            return self.waits[0].reason
        if self.compacting:
            return "compacting"
        return "background" if self.stopped_at and self.subagents else None

    def follow(self, sign: Sign) -> None:
        if self.closed_at and _reopens(sign, self.closed_at):
            self.closed_at = None
        if not self.closed_at:
            self._follow(sign)
        elif sign.kind == "exit":
            self.closed_at = sign.at
        self.at = sign.at

    def _follow(self, sign: Sign) -> None:
        match sign.kind:
            case "exit":
                self.outcome = self.outcome or ("cancelled" if self.in_turn else None)
                self._end(sign.at)
                self.closed_at, self.process = sign.at, ""
            case "start" if self.prompted and not self.process:
                self.outcome = self.outcome or "cancelled"  # The last process was killed.
                self._end(self.at or sign.at)
            case "busy" | "blocked" | "idle" as status:
                self._take_status(sign)
                self.process = status
            case "granted":
                asked = (wait for wait in self.waits if wait.reason == "permission")
                first = next((wait for wait in asked if wait.subagent == sign.subagent), None)
                self.waits = tuple(wait for wait in self.waits if wait is not first)
            case "unwatched":
                self.process = ""
            case "began":
                self._work(sign)
            case "ended" | "stop":
                self._stop(sign)
            case "working":
                self._work(sign)
                self.waits, self.compacting = (), sign.reason == "compacting"
            case _:
                self._take_hook(sign)

    def _take_hook(self, sign: Sign) -> None:
        match sign.kind:
            case "prompt":
                if self.prompted and not (self.stopped_at or self.process):
                    self.began_at = sign.at  # No hook told of the last turn's end.
                self._work(sign)
                self.prompted, self.compacting = True, False
                self.waits = tuple(wait for wait in self.waits if wait.subagent)
            case "tool":
                self._start_tool(sign)
            case "tool_done" if self.in_turn or not self.began_at:
                self._work(sign)
                self.waits = tuple(wait for wait in self.waits if not _answers(sign, wait))
                if self.last_tool and self.last_tool.call == sign.call:
                    self.last_tool = None
            case "ask":
                self._ask(sign)
            case "remind" if not (self.waits or self.process):
                self._ask(sign)
            case "compacting":
                self._begin(sign.at)
                self.compacting, self.last_turn = True, None
            case "compacted":
                self.compacting, self.last_turn = False, None
            case "subagent_start":
                self._work(sign)
            case "subagent_stop":
                self._stop_subagent(sign)

    def _take_status(self, status: Sign) -> None:
        if status.kind == "idle":
            self._end(status.at)
        elif status.kind == "busy":
            if self.began_at and self.ended_at and self.outcome:
                self.last_turn = self.began_at, self.ended_at, self.outcome
            self._begin(status.at)
            self.waits = ()
        # A dialog outside a turn is a menu or a notice, which holds up no work.
        elif self.in_turn or status.reason != "dialog":
            self._begin(status.at)
            self.last_turn = self.last_turn if status.reason == "dialog" else None
            if all(wait.kind != "ask" for wait in self.waits):
                self.waits = (status._replace(at=self.waits[0].at) if self.waits else status,)

    def _begin(self, at: datetime) -> None:
        if not self.in_turn:
            self.began_at, self.ended_at, self.outcome = at, None, None

    def _work(self, sign: Sign) -> None:
        self.last_turn = None
        if not sign.subagent:
            self._begin(sign.at)
            self.stopped_at = self.outcome = None
            return
        if not self.in_turn:  # It goes on with the turn that seemed to have ended.
            self.began_at, self.stopped_at = self.began_at or sign.at, self.ended_at
            self.ended_at = None
        if sign.subagent not in self.subagents:
            self.subagents = (*self.subagents, sign.subagent)[-MAX_RUNNING_SUBAGENTS:]

    def _start_tool(self, sign: Sign) -> None:
        self._work(sign)
        self.last_tool, self.compacting = sign, self.compacting and bool(sign.subagent)
        if self.process != "blocked":
            self.waits = tuple(
                wait
                for wait in self.waits
                if wait.subagent != sign.subagent or sign.at - wait.at < SIDE_BY_SIDE
            )

    def _ask(self, sign: Sign) -> None:
        self._work(sign)
        # A permission request names no call, but follows the start of its own.
        last = self.last_tool
        if last and not sign.call and (last.tool, last.subagent) == (sign.tool, sign.subagent):
            sign = sign._replace(call=last.call)
        if self.waits and (not sign.tool or self.waits[0].kind != "ask" or not self.waits[0].tool):
            sign, self.waits = sign._replace(at=self.waits[0].at), self.waits[bool(sign.tool) :]
        self.waits = (*self.waits, sign)[:MOST_WAITS]

    def _stop(self, sign: Sign) -> None:
        heard, self.last_turn = sign.kind == "stop", None
        is_better = not self.outcome or (heard and self.outcome != "failed")
        if sign.outcome and (is_better or sign.outcome == "failed"):
            self.outcome = sign.outcome
        if not self.began_at:  # Its start was missed.
            self.began_at = sign.at
        if sign.subagents is not None:
            self.subagents = sign.subagents
        elif sign.outcome == "cancelled" and heard:
            self.subagents = ()  # They are interrupted too, and any that is not speaks again.
        if self.subagents:
            self.ended_at = None
        if not self.in_turn:
            return
        self.stopped_at = sign.at
        # Records cannot see a subagent or a prompt, so the process has the last word.
        if not heard and self.process in ("busy", "blocked"):
            return
        self.waits = tuple(wait for wait in self.waits if wait.subagent in self.subagents)
        self.compacting = False
        if not self.subagents:
            self._end(sign.at)

    def _stop_subagent(self, sign: Sign) -> None:
        self.waits = tuple(wait for wait in self.waits if wait.subagent != sign.subagent)
        # One that is still listed has a result to hand over, which the session then works on.
        if sign.subagent not in (sign.subagents or ()):
            self.subagents = tuple(one for one in self.subagents if one != sign.subagent)
            if self.stopped_at and not self.subagents:
                self._end(sign.at)

    def _end(self, at: datetime) -> None:
        if self.last_turn:
            (self.began_at, self.ended_at, self.outcome), self.last_turn = self.last_turn, None
        elif self.in_turn:
            self.ended_at = at
        self.waits = self.subagents = ()
        self.stopped_at = self.last_tool = None
        self.prompted = self.compacting = False
        self.process = "idle" if self.process else ""


def _reopens(sign: Sign, closed_at: datetime) -> bool:
    if sign.kind in ("start", "found", "working"):
        return True
    if sign.kind == "began":
        return sign.at > closed_at
    return sign.kind in _ACTIVE and sign.at > closed_at + STRAGGLING


def _answers(done: Sign, wait: Sign) -> bool:
    if wait.kind == "remind":
        return True
    if wait.kind != "ask" or wait.subagent != done.subagent:
        return False
    return wait.call == done.call if wait.call and done.call else wait.tool in ("", done.tool)
