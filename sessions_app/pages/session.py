"""The page of one session."""

import json
from dataclasses import dataclass

from django.utils import timezone

from sessions_app.core import overflow_words
from sessions_app.core.ladder import Objection, Origin
from sessions_app.ledger.analysis import analysis_of
from sessions_app.ledger.findings import Sums
from sessions_app.ledger.quotas.stops import stops_of
from sessions_app.models import Session
from sessions_app.models.twins import short_ids
from sessions_app.pages.base import Fragment, LivePage, render_parts
from sessions_app.pages.contents import Cause, Contents
from sessions_app.pages.limit_evidence import Evidence
from sessions_app.pages.limit_note import limit_note
from sessions_app.pages.meter import Gauge
from sessions_app.pages.resume import Resume
from sessions_app.pages.timeline import chart_of
from sessions_app.pages.usage import usage_context
from sessions_app.writing.changes import Changes

CORRECTIONS_SHOWN = 20
MISSES_SHOWN = 12
PARTS = (
    "head",
    "resume",
    "chart",
    "contents",
    "misses",
    "ladder",
    "corrections",
    "compactions",
    "overflows",
    "usage",
    "budget",
    "jumps",
    "family",
    "requests",
    "about",
    "archive",
    "saved",
)

RUNGS: dict[Origin, str] = {
    "override": "Set on the session, or by an admin",
    "served": "What the running server enforces",
    "agent": "What the agent reports for this model",
    "remembered": "What this agent last reported for it",
    "stock": "What this agent is known to give this model",
    "advertised": "The model's stated ceiling",
    "catalog": "From the offline table of hosted models",
    "assumed": "This server's default",
}
_OBJECTIONS: dict[Objection, str] = {
    "disproved": "The model accepted a larger prompt",
    "outgrown": "This session has outgrown it",
    "fallback": "Only what this agent assumes for a model that it does not know",
    "compacted_sooner": "The agent has since compacted as it does with another window",
}


@dataclass(frozen=True)
class SessionPage(LivePage):
    session_id: int
    owner_id: int

    min_gap = 0.25

    def is_affected_by(self, changes: Changes) -> bool:
        # Its totals and family move with any relative, and those are all the same user's.
        return self.owner_id in changes.users or changes.limits

    def fragments(self) -> dict[str, Fragment]:
        related = Session.objects.select_related("limit_entry__provider", "user", "budget")
        session = related.filter(pk=self.session_id).first()
        if session is None:
            return {}
        gauge = Gauge.of(session)
        objections = {o: _OBJECTIONS[why] for o, why in gauge.limit.objections.items()}
        usage = usage_context(session)
        ids = short_ids([session, *(relative.session for relative in usage["family"])])
        analysis = analysis_of(session, may_lag=True)
        context = {
            **usage,
            "family": [(relative, ids[relative.session.pk]) for relative in usage["family"]],
            "short_id": ids[session.pk],
            "quota_stop": stops_of([session], timezone.now()).get(session.pk),
            "resume": Resume.of(session),
            "session": session,
            "meter": session.meter,
            "gauge": gauge,
            "costs": list(session.meter.costs.items()),
            "entry": None if session.meter.closed or session.is_silent else session.limit_entry,
            "evidence": Evidence.of(session),
            "overflows": [
                (row, overflow_words.label(row))
                for row in session.overflows.order_by("-at", "-pk")[:CORRECTIONS_SHOWN]
            ],
            "limit_note": limit_note(session),
            "chart": chart_of(session, analysis),
            "contents": Contents(analysis, gauge.used, gauge.limit.tokens),
            "jumps": [(j, Cause.of(analysis.cause_of(j["rise"], j["at"]))) for j in usage["jumps"]],
            "misses": analysis.misses[: -MISSES_SHOWN - 1 : -1],
            "misses_count": len(analysis.misses),
            "waste": Sums.of_misses(analysis.misses),
            "rungs": [
                (o, meaning, gauge.limit.candidates.get(o), objections.get(o))
                for o, meaning in RUNGS.items()
            ],
            "corrections": session.corrections.select_related("provider").order_by("-pk")[
                :CORRECTIONS_SHOWN
            ],
            "metadata": [
                (key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
                for key, value in session.meter.metadata.items()
            ],
            "compactions": session.compactions.order_by("-at", "-pk")[:CORRECTIONS_SHOWN],
            "corrections_count": session.corrections.count(),
        }
        return render_parts("session", PARTS, context)
