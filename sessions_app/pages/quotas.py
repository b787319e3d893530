"""The live parts of the Quotas page, and the gauges on the board."""

from dataclasses import dataclass
from typing import NamedTuple

from django.template.loader import render_to_string
from django.utils import timezone

from sessions_app.core.quotas.shares import Shares
from sessions_app.ledger.quotas.accounts import Members
from sessions_app.ledger.quotas.gauges import QuotaGauge, gauges_of, on_board
from sessions_app.ledger.quotas.shares import shares_of
from sessions_app.models import Quota, Session
from sessions_app.models.twins import short_ids
from sessions_app.pages.base import Fragment, LivePage, render_parts
from sessions_app.pages.quota_curve import Curve
from sessions_app.writing.changes import Changes

NAMES_SHOWN = 12


class Share(NamedTuple):
    name: str
    percent: float
    href: str = ""
    short_id: str = ""


@dataclass(frozen=True)
class QuotasPage(LivePage):
    owner_id: int
    quota_id: int
    window_id: int | None = None
    """None follows the present window."""

    min_gap = 1.0

    @property
    def users(self) -> frozenset[int]:
        return frozenset([self.owner_id])

    def is_affected_by(self, changes: Changes) -> bool:
        return self.owner_id in changes.users

    def fragments(self) -> dict[str, Fragment]:
        gauges = gauges_of(Quota.objects.filter(user=self.owner_id), timezone.now())
        chosen = next((gauge for gauge in gauges if gauge.quota.pk == self.quota_id), None)
        if chosen is None:
            return {}
        if self.window_id and (earlier := chosen.quota.windows.filter(pk=self.window_id).first()):
            chosen = QuotaGauge(chosen.quota, earlier, chosen.now)
        shares, members = shares_of(chosen.quota, chosen.window)
        context = {
            "gauges": gauges,
            "chosen": chosen,
            "curve": Curve(chosen),
            "shares": shares,
            "breakdowns": _breakdowns(shares, members),
        }
        return render_parts("quotas", ("gauges", "window"), context)


def board_gauges(user_id: int | None, gauges: list[QuotaGauge] | None = None) -> Fragment:
    gauges = on_board(user_id, timezone.now()) if gauges is None else gauges
    return Fragment(render_to_string("quotas/_gauges.html", {"gauges": gauges}))


def _breakdowns(shares: Shares, members: Members) -> dict[str, list[Share]]:
    """A session's share includes its subagents'."""
    by_root = shares.by(lambda spender: [*members.upwards(spender.session)][-1].id)
    sessions = Session.objects.in_bulk(pk for pk, _ in by_root[:NAMES_SHOWN])
    ids = short_ids(sessions.values())
    by_session = [
        Share(one.label, share, one.get_absolute_url(), ids[pk])
        if (one := sessions.get(pk)) and not one.erased_at
        else Share(one.label if one else "", share)
        for pk, share in by_root
    ]
    named = {
        "project": shares.by(lambda spender: spender.project),
        "model": shares.by(lambda spender: spender.model),
        "machine": shares.by(lambda spender: members.by_id[spender.session].source),
    }
    others = {by: [Share(*pair) for pair in pairs] for by, pairs in named.items()}
    return {by: _shortened(found) for by, found in {"session": by_session, **others}.items()}


def _shortened(shares: list[Share]) -> list[Share]:
    first, rest = shares[:NAMES_SHOWN], shares[NAMES_SHOWN:]
    more = Share(f"{len(rest):,} more", sum(share.percent for share in rest))
    return [*first, more] if rest else first
