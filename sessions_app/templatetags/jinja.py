"""The filters of the `.jinja` templates: a board's rows, and the parts of a session's page.

Those are drawn at every event, and Jinja does it in a fifth of the time of Django's own engine.
"""

import html
from typing import Any

from django.template import defaultfilters
from django.templatetags.l10n import unlocalize
from django.urls import reverse
from django.utils.html import strip_spaces_between_tags
from jinja2 import ChainableUndefined, Environment
from markupsafe import Markup

from sessions_app.templatetags import quotas, ullage

_FROM_DJANGO = ("capfirst", "date", "default_if_none", "pluralize", "slugify", "yesno")


def environment(**options: Any) -> Environment:
    options |= {"undefined": ChainableUndefined, "keep_trailing_newline": True}
    made = Environment(finalize=_escaped, **options)
    made.filters |= {name: getattr(defaultfilters, name) for name in _FROM_DJANGO}
    made.filters |= ullage.register.filters | quotas.register.filters
    made.filters |= {
        "or_else": defaultfilters.default,
        "spaceless": lambda text: Markup(strip_spaces_between_tags(text.strip())),
        "unlocalize": unlocalize,
    }
    made.globals |= {"state_labels": ullage.state_labels, "url": _url}
    return made


def _escaped(value: object) -> object:
    """Quotes are spelled as Django spells them on the rest of the page."""
    has_quotes = type(value) is str and ("'" in value or '"' in value)
    return Markup(html.escape(str(value))) if has_quotes else value


def _url(route: str, *arguments: object) -> str:
    return reverse(route, args=arguments)
