from datetime import datetime
from decimal import Decimal

from django import template
from django.conf import settings
from django.utils.html import format_html
from django.utils.safestring import SafeString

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
    if amount is None:
        return DASH
    text = f"{amount:,.2f}" if amount >= Decimal("0.1") or not amount else f"{amount:.3f}"
    return f"${text}" if currency == "USD" else f"{text} {currency}"


@register.filter
def agent_label(name: str) -> str:
    """`@agentclientprotocol/claude-agent-acp` is `claude` to the people who run it."""
    return name.rpartition("/")[2].removesuffix("-acp").removesuffix("-agent") or name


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
