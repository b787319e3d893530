from datetime import datetime

from django import template
from django.conf import settings
from django.urls import reverse
from django.utils.formats import date_format
from django.utils.html import format_html
from django.utils.safestring import SafeString

from sessions_app.core.forecast import TurnsLeft
from sessions_app.core.meter import Meter
from sessions_app.ledger.quotas.stops import QuotaStop
from sessions_app.models.viewer import server_zone
from sessions_app.pages import text
from sessions_app.pages.text import DASH
from ullage import meter_text

register = template.Library()

_REASONS = {
    "model_changed": "the model had changed",
    "provider_changed": "the provider had changed",
    "override_changed": "the override had changed",
    "closed": "the session had closed",
}


@register.filter
def number(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else DASH


compact = register.filter(meter_text.compact)


money = register.filter(text.money)
costs = register.filter(text.costs)
own_cost = register.filter(text.own_cost)
percent = register.filter(text.percent)
rough = register.filter(meter_text.rough)
in_dollars = register.filter(text.in_dollars)
cause = register.filter(text.cause)
duration = register.filter(meter_text.duration)


@register.filter
def portion(share: float) -> str:
    return f"{share:.0%}" if share >= 0.005 else "<1%"


@register.filter
def turns(left: TurnsLeft | None) -> str:
    return meter_text.turns(left.low, left.high) if left else ""


agent_label = register.filter(meter_text.agent_label)


@register.simple_tag
def state_labels(meter: Meter, stop: str | None, quota: QuotaStop | None = None) -> list[str]:
    back = quota.is_over if quota else None
    return meter_text.state_labels(
        meter.state, meter.outcome, budget_spent=bool(stop), quota_is_back=back
    )


@register.filter
def state_detail(meter: Meter) -> str:
    return meter_text.state_detail(meter.state, meter.reason, meter.tool)


@register.filter
def state_sentence(meter: Meter) -> str:
    return meter_text.state_sentence(meter.state, meter.reason, meter.tool)


@register.filter
def last_turn_length(meter: Meter) -> str:
    began, ended = meter.turn_began_at, meter.turn_ended_at
    return meter_text.duration((ended - began).total_seconds()) if began and ended else ""


@register.filter
def reason_label(reason: str) -> str:
    return _REASONS.get(reason, reason)


@register.filter
def ago(moment: datetime | None) -> SafeString | str:
    """The browser turns this into an age and keeps it current."""
    return time_element(moment, "age") if moment else DASH


@register.filter
def clock(moment: datetime) -> SafeString:
    return time_element(moment, "moment")


@register.filter
def day(moment: datetime | None) -> str:
    """For when the time of day is someone else's business."""
    return date_format(moment.astimezone(server_zone()), "j M Y") if moment else DASH


@register.simple_tag(takes_context=True)
def nav_link(context: template.RequestContext, route: str, label: str) -> SafeString:
    href, path = reverse(route), context.request.path
    here = path.startswith(href) if href != "/" else path == "/" or path.startswith("/sessions/")
    return format_html(
        '<a href="{}" aria-current="{}">{}</a>', href, "page" if here else "false", label
    )


@register.simple_tag
def is_demo() -> bool:
    return bool(settings.ULLAGE_DEMO)


def time_element(moment: datetime, style: str) -> SafeString:
    return format_html(
        '<time datetime="{}" data-time="{}">{}</time>',
        moment.isoformat(),
        style,
        f"{moment:%d %b %H:%M} UTC",
    )
