from sessions_app.models.limits import LimitChange, LimitEntry, LimitWait, RememberedLimit
from sessions_app.models.providers import Override, Provider, Survey
from sessions_app.models.sessions import Correction, Event, Session
from sessions_app.models.tokens import Scope, Token

__all__ = [
    "Correction",
    "Event",
    "LimitChange",
    "LimitEntry",
    "LimitWait",
    "Override",
    "Provider",
    "RememberedLimit",
    "Scope",
    "Session",
    "Survey",
    "Token",
]
