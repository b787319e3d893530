"""The proxy's sessions, and which one a call belongs to."""

import uuid
from dataclasses import dataclass, field

from ullage.client import tapped
from ullage.client.probe_record import ProbeRecord
from ullage.proxy import agents
from ullage.proxy.agents import Named
from ullage.proxy.call import Call
from ullage.proxy.conversations import ASIDE_SECONDS, Conversation, Outline
from ullage.proxy.cuts import Measured

MAX_SESSIONS = 2_000
IDLE_SECONDS = 24 * 3600.0


@dataclass(slots=True, eq=False)
class Session:
    named: Named
    is_made_up: bool = False
    """The client named none, so no other sender knows it."""
    tap: int | None = None
    conversation: Conversation = field(default_factory=Conversation)
    used_at: float = 0
    calls: int = 0
    """In flight."""
    is_open: bool = False
    model: str | None = None
    told: ProbeRecord | None = None
    measured: Measured | None = None


class Sessions:
    def __init__(self) -> None:
        self._by_name: dict[str, Session] = {}
        """The longest unused first."""

    def place(self, call: Call, outline: Outline) -> tuple[Session, bool]:
        """With whether the call is beside the conversation, as one for a title is."""
        named = agents.session_in(call.headers) or self._tapped(call, outline)
        if named:
            session = self._by_name.get(named.session) or Session(named, tap=call.tap)
            is_aside = session.conversation.is_beside(outline)
        elif outline.is_an_errand and (about := self._subject_of(outline, call.began_at)):
            session, is_aside = about, True
        else:
            session, is_aside = self._going_on(outline) or _new_session(), False
        self._by_name.pop(session.named.session, None)
        self._by_name[session.named.session], session.used_at = session, call.began_at
        return session, is_aside

    def take_idle(self, now: float) -> list[Session]:
        idle = []
        while (oldest := next(iter(self._by_name.values()), None)) and (
            len(self._by_name) > MAX_SESSIONS or oldest.used_at < now - IDLE_SECONDS
        ):
            idle.append(self._by_name.pop(oldest.named.session))
        return idle

    def _tapped(self, call: Call, outline: Outline) -> Named | None:
        if not (call.tap and (latest := tapped.session_of(call.tap))):
            return None
        # Several of an editor's sessions may be at work at once.
        own = (one for one in self._by_name.values() if one.tap == call.tap)
        known = [one for one in own if one.conversation.is_extended_by(outline)]
        return known[0].named if len(known) == 1 else Named(latest)

    def _going_on(self, outline: Outline) -> Session | None:
        own = (one for one in self._by_name.values() if one.is_made_up)
        alike = {one: likeness for one in own if (likeness := one.conversation.likeness(outline))}
        best = max(alike, key=alike.__getitem__, default=None)
        return None if best is None or best.conversation.is_left_by(outline) else best

    def _subject_of(self, errand: Outline, now: float) -> Session | None:
        """The conversation that it extends or quotes, or for a short one the latest."""
        recent = [
            one
            for one in reversed(self._by_name.values())
            if one.calls or one.used_at > now - ASIDE_SECONDS
        ]
        extended = (one for one in recent if one.conversation.is_extended_by(errand))
        quoted = (one for one in recent if one.conversation.quotes & errand.quotes)
        latest = iter(recent if errand.is_short and len(errand.messages) == 1 else ())
        return next(extended, None) or next(quoted, None) or next(latest, None)


def _new_session() -> Session:
    """Its name is random, so that nothing made from a prompt leaves this machine."""
    return Session(Named(f"chat-{uuid.uuid4().hex[:12]}", is_agents_own=False), is_made_up=True)
