from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from sessions_app.pages.table_order import Order

register = template.Library()

_CHANGES = {"tokens_change": "Change in tokens", "cost_change": "Change in cost"}


@register.simple_tag(takes_context=True)
def heading(context: template.Context, column: str, label: str, kind: str = "num") -> SafeString:
    """A link that sorts by this column. It needs the page's `usage`, an `order` and an `anchor`."""
    order: Order = context["order"]
    state = ("ascending", "descending")[order.descending] if order.column == column else "none"
    return format_html(
        '<th class="{} by-{}" aria-sort="{}"><a href="{}#{}" aria-label="Sort by {}">{}</a></th>',
        kind,
        column,
        state,
        context["usage"].sorted_by(order.after_choosing(column)),
        context["anchor"],
        _CHANGES.get(column, label).lower(),
        label,
    )
