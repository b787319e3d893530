from sessions_app.models.alerts import Alert, AlertKind, AlertRules, Delivery, Destination
from sessions_app.models.invitations import Invitation
from sessions_app.models.ledger import Budget, Charge, Claim, DeletedRequest, Request, Tally, Turn
from sessions_app.models.limits import (
    LimitChange,
    LimitEntry,
    LimitWait,
    ObservedPoint,
    RememberedLimit,
)
from sessions_app.models.prices import Price, PriceTable, Repricing
from sessions_app.models.providers import Override, Provider, Survey
from sessions_app.models.sessions import Compaction, Correction, Event, Process, Session
from sessions_app.models.tokens import Scope, Token
from sessions_app.models.traces import Trace

__all__ = [
    "Alert",
    "AlertKind",
    "AlertRules",
    "Budget",
    "Charge",
    "Claim",
    "Compaction",
    "Correction",
    "DeletedRequest",
    "Delivery",
    "Destination",
    "Event",
    "Invitation",
    "LimitChange",
    "LimitEntry",
    "LimitWait",
    "ObservedPoint",
    "Override",
    "Price",
    "PriceTable",
    "Process",
    "Provider",
    "RememberedLimit",
    "Repricing",
    "Request",
    "Scope",
    "Session",
    "Survey",
    "Tally",
    "Token",
    "Trace",
    "Turn",
]
