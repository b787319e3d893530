"""What an endpoint hands to the writer: who sent which events."""

from dataclasses import dataclass, field
from datetime import datetime

from sessions_app.models import Token
from sessions_app.models.session_set import SessionKey
from ullage.events import Event


class Revoked(Exception):
    def __init__(self) -> None:
        super().__init__("the token has been revoked")


@dataclass(slots=True)
class Sender:
    token: Token
    connection: str = ""
    """Empty for HTTP, which has no connection to lose."""
    failed: bool = False
    """One of its frames was lost, so the later ones must not get ahead of it."""


@dataclass(frozen=True, slots=True)
class Submission:
    sender: Sender
    source: str
    events: dict[int, Event]
    arrived_at: datetime
    via_otlp: bool = False
    unreadable: tuple[str, ...] = ()
    """Why the endpoint rejected what else was sent."""
    _keys: dict[str, SessionKey] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )

    @property
    def user_id(self) -> int:
        return self.sender.token.user_id

    def key(self, name: str) -> SessionKey:
        if (key := self._keys.get(name)) is None:
            key = self._keys[name] = SessionKey(self.user_id, self.source, name)
        return key

    def time_of(self, event: Event) -> datetime:
        return min(event.at or self.arrived_at, self.arrived_at)
