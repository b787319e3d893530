"""The page of one session."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from sessions_app.core import overflow_words
from sessions_app.core.ladder import Objection, Origin
from sessions_app.ledger.analysis import Analysis, analysis_of
from sessions_app.ledger.findings import Sums
from sessions_app.ledger.quotas.stops import stops_of
from sessions_app.models import Session
from sessions_app.models.twins import short_ids
from sessions_app.pages.base import Fragment, LivePage, Patch, Rendering, draw, earliest
from sessions_app.pages.contents import Cause, Contents
from sessions_app.pages.limit_evidence import Evidence
from sessions_app.pages.limit_note import limit_note
from sessions_app.pages.meter import Gauge
from sessions_app.pages.records import Records
from sessions_app.pages.resume import Resume
from sessions_app.pages.timeline import chart_of
from sessions_app.pages.usage import usage_context
from sessions_app.writing.changes import Changes, Touched, likenesses_of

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
_FROM_ELSEWHERE = ("short_id", "double", "untraced_agent", "stop")
"""What the head shows that takes queries to find."""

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
    is_detailed = True

    @property
    def users(self) -> frozenset[int]:
        return frozenset([self.owner_id])

    def is_affected_by(self, changes: Changes) -> bool:
        # Its totals and family move with any relative, and those are all the same user's.
        return self.owner_id in changes.users or changes.limits

    def fragments(self) -> dict[str, Fragment]:
        return self.render().fragments

    def render(self) -> Rendering:
        related = Session.objects.select_related("limit_entry__provider", "user", "budget")
        session = related.filter(pk=self.session_id, erased_at=None).first()
        if session is None:
            return Rendering({})
        analysis = analysis_of(session, may_lag=True)
        own = _own_figures(session, analysis)
        gauge = own["gauge"]
        objections = {o: _OBJECTIONS[why] for o, why in gauge.limit.objections.items()}
        usage, records = usage_context(session), Records.of(session)
        ids = short_ids([session, *(relative.session for relative in usage["family"])])
        context = {
            **usage,
            **own,
            "family": [(relative, ids[relative.session.pk]) for relative in usage["family"]],
            "short_id": ids[session.pk],
            "resume": Resume.of(session),
            "entry": None if session.meter.closed or session.is_silent else session.limit_entry,
            "evidence": Evidence.of(session),
            "overflows": [
                (row, overflow_words.label(row)) for row in records.overflows[:CORRECTIONS_SHOWN]
            ],
            "chart": (chart := chart_of(session, analysis, records)),
            "hover_marks": chart and chart.hover_marks(can_be_chosen=analysis.is_described),
            "jumps": [(j, Cause.of(analysis.cause_of(j["rise"], j["at"]))) for j in usage["jumps"]],
            "misses": analysis.misses[: -MISSES_SHOWN - 1 : -1],
            "misses_count": len(analysis.misses),
            "waste": Sums.of_misses(analysis.misses),
            "rungs": [
                (o, meaning, gauge.limit.candidates.get(o), objections.get(o))
                for o, meaning in RUNGS.items()
            ],
            "corrections": records.corrections[:CORRECTIONS_SHOWN],
            "metadata": [
                (key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
                for key, value in session.meter.metadata.items()
            ],
            "compactions": records.compactions[:CORRECTIONS_SHOWN],
            "corrections_count": records.corrections_count,
        }
        return SessionRendering(
            {name: draw(f"session/_{name}.jinja", context) for name in PARTS},
            session.pk,
            usage["family_ids"],
            likenesses_of([session.label_start], session.meter.trend),
            analysis,
            {name: context[name] for name in _FROM_ELSEWHERE},
            follows_limits=bool(session.limit_entry_id or own["limit_note"]),
            follows_quotas=session.meter.has_failed,
            expires_at=earliest(own["quota_stop"] and own["quota_stop"].resets_at),
        )


@dataclass
class SessionRendering(Rendering):
    """Its head, with the meter, is drawn at once. The rest follows as the server has time."""

    session_id: int
    family: set[int]
    likenesses: set[int]
    analysis: Analysis
    from_elsewhere: dict[str, Any]
    follows_limits: bool
    follows_quotas: bool

    def is_outdated_by(self, touched: Touched) -> bool:
        return (
            touched.anything
            or not self.family.isdisjoint(touched.sessions | touched.relatives)
            or not self.likenesses.isdisjoint(touched.likenesses)
            or (touched.limits and self.follows_limits)
            or (touched.quotas and self.follows_quotas)
        )

    def patch_for(self, touched: Touched) -> Patch | None:
        return Patch({self.session_id}, self._head) if self.session_id in touched.sessions else None

    def _head(self, sessions: Mapping[int, Session]) -> dict[str, Fragment]:
        if (session := sessions.get(self.session_id)) is None:
            return {}
        context = self.from_elsewhere | _own_figures(session, self.analysis)
        return {"head": draw("session/_head.jinja", context)}


def _own_figures(session: Session, analysis: Analysis) -> dict[str, Any]:
    """What seldom needs more than the session's own row."""
    gauge = Gauge.of(session)
    return {
        "session": session,
        "meter": session.meter,
        "totals": session.totals,
        "gauge": gauge,
        "costs": list(session.meter.costs.items()),
        "contents": Contents(analysis, gauge.used, gauge.limit.tokens),
        "limit_note": limit_note(session),
        "quota_stop": stops_of([session], timezone.now()).get(session.pk),
    }
