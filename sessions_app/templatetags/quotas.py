from datetime import datetime

from django import template
from django.utils.safestring import SafeString, mark_safe

from sessions_app.ledger.quotas.gauges import QuotaGauge
from sessions_app.models import Quota
from sessions_app.models.viewer import Viewer
from sessions_app.templatetags.ullage import time_element
from ullage import quota_text

register = template.Library()

register.filter("whole_percent", quota_text.percent)


@register.filter
def estimated_percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.05 else f"{share:.1f}%".replace(".0%", "%")


@register.filter
def local_time(moment: datetime) -> SafeString:
    return time_element(moment, "near")


@register.filter
def day_and_time(moment: datetime) -> SafeString:
    return time_element(moment, "both")


@register.filter
def outlook(gauge: QuotaGauge) -> SafeString:
    span = (out.earliest, out.latest) if (out := gauge.runs_out) else None
    text = quota_text.outlook(gauge.used, gauge.window.resets_at, span, local_time)
    return mark_safe(text)


@register.filter
def sees_quotas(viewer: Viewer | None) -> bool:
    return isinstance(viewer, Viewer) and Quota.objects.visible_to(viewer).exists()
