from datetime import datetime
from decimal import Decimal

from django import template
from django.conf import settings
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from sessions_app.core.forecast import TurnsLeft
from sessions_app.ledger.report import Line
from ullage import meter_text

register = template.Library()

DASH = "–"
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


@register.filter
def money(amount: Decimal | None, currency: str) -> str:
    return DASH if amount is None else meter_text.money(amount, currency)


@register.filter
def costs(line: Line) -> str:
    """Currencies side by side. Usage with no price makes it a floor, and is never free."""
    text = " + ".join(money(amount, currency) for currency, amount in sorted(line.costs.items()))
    if line.unpriced_models:
        return f"≥ {text}" if text else "unpriced"
    return text or DASH


rough = register.filter(meter_text.rough)


@register.filter
def percent(share: float | None) -> str:
    return DASH if share is None else f"{int(share * 100)}%"


@register.filter
def turns(left: TurnsLeft | None) -> str:
    return meter_text.turns(left.low, left.high) if left else ""


agent_label = register.filter(meter_text.agent_label)


@register.filter
def reason_label(reason: str) -> str:
    return _REASONS.get(reason, reason)


@register.filter
def ago(moment: datetime | None) -> SafeString | str:
    """The browser turns this into an age and keeps it current."""
    return _time(moment, "age") if moment else DASH


@register.filter
def clock(moment: datetime) -> SafeString:
    return _time(moment, "moment")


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


def _time(moment: datetime, style: str) -> SafeString:
    return format_html(
        '<time datetime="{}" data-time="{}">{}</time>',
        moment.isoformat(),
        style,
        f"{moment:%d %b %H:%M} UTC",
    )
