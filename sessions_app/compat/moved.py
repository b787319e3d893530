"""Where the modules and names of earlier releases are now."""

from ullage.compat.moved import taken_by

_PROBES = (
    "anthropic base gemini litellm llamacpp lmstudio ollama openai_compatible openrouter registry "
    "server sglang tgi vllm"
)
_OLD_WRITING = "sessions_app.compat.writing"

MODULES = {
    **{f"sessions_app.limits.probes.{name}": f"ullage.probes.{name}" for name in _PROBES.split()},
    "sessions_app.addresses": "ullage.urls",
    "sessions_app.alerts.alarms": "sessions_app.alerts.writer",
    "sessions_app.api.events": "sessions_app.ingest.http",
    "sessions_app.backups": "sessions_app.db.backups",
    "sessions_app.core.signals": "sessions_app.core.effects",
    "sessions_app.core.steering": "sessions_app.core.lifecycle",
    "sessions_app.database": "sessions_app.db.bulk",
    "sessions_app.forms": "sessions_app.pages.forms",
    "sessions_app.core.urls": "ullage.urls",
    "sessions_app.ingest.compactions": "sessions_app.writing.compactions",
    "sessions_app.ingest.housekeeping": "sessions_app.writing.housekeeping",
    "sessions_app.ingest.kinship": "sessions_app.writing.relations",
    "sessions_app.ingest.presence": "sessions_app.writing.presence",
    "sessions_app.ingest.retention": "sessions_app.jobs.retention",
    "sessions_app.ingest.saved_runs": "sessions_app.writing.handlers.aggregate",
    "sessions_app.ingest.session_set": "sessions_app.models.session_set",
    "sessions_app.ingest.submissions": "sessions_app.writing.submissions",
    "sessions_app.ingest.telemetry": "sessions_app.writing.telemetry",
    "sessions_app.ingest.writer": "sessions_app.writing.writer",
    "sessions_app.ledger.spenders": "sessions_app.ledger.top_sessions",
    "sessions_app.limits.corrections": "sessions_app.writing.corrections",
    "sessions_app.limits.resolver": "sessions_app.jobs.probing",
    "sessions_app.limits.runner": "ullage.probes.runner",
    "sessions_app.views.metrics": "sessions_app.api.metrics",
    "sessions_app.views.otlp": "sessions_app.ingest.otlp",
    "sessions_app.zones": "sessions_app.pages.zones",
}

NAMES = {
    "sessions_app.alerts.alarms": {
        **taken_by(_OLD_WRITING, "Alarms"),
        **taken_by("sessions_app.alerts.rules.fill", "REARM_POINTS"),
    },
    "sessions_app.alerts.sweep": {
        **taken_by("sessions_app.alerts.rules.provider", "FAILURES MOST_ONGOING"),
        **taken_by("sessions_app.alerts.writer", "Step"),
    },
    "sessions_app.api.auth": taken_by(
        "sessions_app.ingest.auth", "INGEST NO_TOKEN require token_of"
    ),
    "sessions_app.background": {
        "Reader": "sessions_app.db.thread:DatabaseThread",
        **taken_by("sessions_app.db.errors", "Unavailable hang_up"),
    },
    "sessions_app.core.disputes": taken_by("ullage.probes", "Conduct"),
    "sessions_app.core.signals": {
        "Signal": "sessions_app.core.server_events:ServerEvent",
        **taken_by(
            "sessions_app.core.server_events",
            "Correction Forked LookedUp RequestGrew Restored SenderVanished",
        ),
    },
    "sessions_app.core.steering": {"steer": "sessions_app.core.lifecycle:apply_lifecycle"},
    "sessions_app.database": taken_by("sessions_app.db.locks", "lock_writes"),
    "sessions_app.ingest.batch": {
        **taken_by(_OLD_WRITING, "Batch"),
        **taken_by("sessions_app.writing.changes", "Changes"),
        **taken_by("sessions_app.writing.history", "HistoryRow"),
        **taken_by("sessions_app.writing.meters", "Subject"),
    },
    "sessions_app.ingest.submissions": taken_by(_OLD_WRITING, "Intake"),
    "sessions_app.ingest.telemetry": {
        **taken_by(_OLD_WRITING, "Export"),
        **taken_by("sessions_app.jobs.retention", "TRACE_MEMORY forget_old_traces"),
    },
    "sessions_app.ledger.audit": taken_by("sessions_app.jobs.repricing", "ROWS_PER_JOB reprice"),
    "sessions_app.ledger.book": taken_by(_OLD_WRITING, "Book"),
    "sessions_app.ledger.budgets": taken_by("sessions_app.writing.housekeeping", "set_budget"),
    "sessions_app.ledger.counters": {
        "settle": "sessions_app.compat.ledger:settle_counters",
        **taken_by("sessions_app.compat.ledger", "shares"),
        **taken_by("sessions_app.ledger.family", "namesakes"),
    },
    "sessions_app.ledger.precedence": taken_by("sessions_app.compat.ledger", "settle verdicts"),
    "sessions_app.ledger.spenders": {"spenders": "sessions_app.ledger.top_sessions:top_sessions"},
    "sessions_app.live.hub": {"Viewer": "sessions_app.live.hub:Subscriber"},
    "sessions_app.models.ledger": taken_by("sessions_app.models.prices", "Price"),
    "sessions_app.models.ownership": taken_by("sessions_app.compat.access", "owned_by owner_of"),
    "sessions_app.pages.board": taken_by(
        "sessions_app.pages.board_family", "SUBAGENTS_SHOWN SUBAGENT_DEPTH_SHOWN"
    ),
    "sessions_app.views.access": taken_by("sessions_app.compat.access", "members_only"),
    "sessions_app.zones": taken_by("sessions_app.ledger.days", "day_number"),
}
