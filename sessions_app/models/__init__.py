from sessions_app.models.alerts import (
    Alert,
    AlertKind,
    AlertRules,
    AlertSchedule,
    Delivery,
    Destination,
    OwnRules,
)
from sessions_app.models.audit_log import AuditEntry, AuditKind
from sessions_app.models.deletions import DeletedSession, Deletion
from sessions_app.models.findings import CacheMiss, ToolUse
from sessions_app.models.invitations import Invitation
from sessions_app.models.ledger import Budget, Charge, Claim, DeletedRequest, Request, Tally, Turn
from sessions_app.models.limits import (
    LimitChange,
    LimitEntry,
    LimitWait,
    ObservedPoint,
    ProviderStatus,
    RememberedLimit,
    WindowEvidence,
)
from sessions_app.models.machines import JoinRequest, Machine
from sessions_app.models.period_budgets import PeriodBudget
from sessions_app.models.prices import Price, PriceTable, Repricing
from sessions_app.models.providers import Override, Provider, Survey
from sessions_app.models.quotas import Quota, QuotaReading, QuotaWindow
from sessions_app.models.rejections import Rejection
from sessions_app.models.rollups import FindingRollup, StaleDay, UsageRollup
from sessions_app.models.sessions import (
    Compaction,
    Correction,
    Event,
    Overflow,
    Process,
    Session,
    TrialWrite,
)
from sessions_app.models.teams import Identity, Membership, Team
from sessions_app.models.tokens import Scope, Token
from sessions_app.models.traces import Trace
from sessions_app.models.watchers import Watcher

__all__ = [
    "Alert",
    "AlertKind",
    "AlertRules",
    "AlertSchedule",
    "AuditEntry",
    "AuditKind",
    "Budget",
    "CacheMiss",
    "Charge",
    "Claim",
    "Compaction",
    "Correction",
    "DeletedRequest",
    "DeletedSession",
    "Deletion",
    "Delivery",
    "Destination",
    "Event",
    "FindingRollup",
    "Identity",
    "Invitation",
    "JoinRequest",
    "LimitChange",
    "LimitEntry",
    "LimitWait",
    "Machine",
    "Membership",
    "ObservedPoint",
    "Overflow",
    "Override",
    "OwnRules",
    "PeriodBudget",
    "Price",
    "PriceTable",
    "Process",
    "Provider",
    "ProviderStatus",
    "Quota",
    "QuotaReading",
    "QuotaWindow",
    "Rejection",
    "RememberedLimit",
    "Repricing",
    "Request",
    "Scope",
    "Session",
    "StaleDay",
    "Survey",
    "Tally",
    "Team",
    "Token",
    "ToolUse",
    "Trace",
    "TrialWrite",
    "Turn",
    "UsageRollup",
    "Watcher",
    "WindowEvidence",
]
