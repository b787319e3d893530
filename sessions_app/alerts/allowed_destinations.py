"""Where a member may have the server send their alerts. By default, nowhere.

A URL makes the server connect to whatever it names, which could be on the server's own network.
"""

import re

from django.conf import settings

from sessions_app.alerts import apprise_client

OPTIONS = ("auth", "format", "priority", "sound", "tags", "to", "token")
"""Others can name a second host, as `smtp` does, or a file to read, as `template` does."""

_PARTS = re.compile(r"([a-z0-9]+)://(?:[^/?@]*@)?([^/?@]*)(?:/[^?]*)?(?:\?(.*))?", re.IGNORECASE)


def allowed() -> list[str]:
    return list(settings.ULLAGE_MEMBER_DESTINATIONS)


def refusal(url: str) -> str | None:
    if not allowed():
        return "This server allows no personal destinations."
    not_listed = f"This server allows only: {', '.join(allowed())}."
    parts = _PARTS.fullmatch(url) if url.isprintable() and not {*" \\"} & {*url} else None
    if parts is None:
        return f"Give one URL, with no space or backslash. {not_listed}"
    service, address = parts[1].lower(), parts[2].lower()
    if not {service, f"{service}://{address}"} & {*allowed()}:
        return not_listed
    for option in filter(None, re.split("[&;]", parts[3] or "")):
        if (name := option.partition("=")[0]) not in OPTIONS:
            return f"The option “{name}” is not allowed. These are: {', '.join(OPTIONS)}."
    # Apprise reads the URL in its own way, and its reading is the one that counts.
    if len(hosts := apprise_client.hosts(url)) != 1:
        return "Apprise does not read this as one destination."
    if hosts[0] is None:
        return None
    is_as_listed = hosts[0].lower() == re.sub(r":[0-9]+$", "", address)
    if is_as_listed and f"{service}://{address}" in allowed():
        return None
    return (
        f"{service} can be aimed at any host, so the operator must list the host too. {not_listed}"
    )
