"""The one place that talks to Apprise, which is slow to import and so loaded on first use."""

import logging
from urllib.parse import parse_qs, urlsplit

from django.core.exceptions import ValidationError

from sessions_app.accounts import server_url
from sessions_app.models import Alert

# It would log URLs, which hold secrets. Each outcome is stored instead.
logging.getLogger("apprise").propagate = False
# Or each delivery would set the level and restore it, under the feet of those on other threads.
logging.getLogger("apprise").setLevel(logging.DEBUG)

EXAMPLES = (
    "Such as slack://TokenA/TokenB/TokenC, mailtos://user:password@example.com, "
    "ntfys://ntfy.example.com/topic, or jsons://example.com/hook for a webhook."
)
_HINT = "Apprise does not know this URL. A webhook starts with json:// or jsons://."

ANSWER_SECONDS = 25.0
"""Apprise's own 4 s is less than a webhook may take to start up."""
LONGEST_ANSWER_SECONDS = 50.0
"""The most that a URL's own `rto` may ask for."""
UNANSWERED = "It was sent, but no answer came in time. It may have arrived, so it is not repeated."


def shown_url(url: str) -> str:
    """Only the service, since a secret may be anywhere in the rest. Raises `ValidationError`."""
    import apprise

    service = apprise.Apprise.instantiate(url)
    if service is None:
        raise ValidationError(_HINT)
    return f"{urlsplit(url).scheme}://… ({service.service_name})"


def hosts(url: str) -> list[str | None]:
    """For each service in the URL, the host that it names, or None if the service has its own."""
    import apprise

    client = apprise.Apprise()
    if not client.add(url):
        return []
    services = (client[n] for n in range(len(client)))
    return [str(one.host) if "host" in one.template_tokens else None for one in services]


def send(url: str, alert: Alert, *, redirects: bool = True) -> str:
    """Blocks. Returns why it failed, `UNANSWERED`, or nothing."""
    import apprise

    client = apprise.Apprise(
        asset=apprise.AppriseAsset(
            # These two keep it on this thread: its own would stop the server from exiting.
            async_mode=False,
            service_timeout=0,
            http_redirects=redirects,
            app_id="Ullage",
            app_desc="Ullage",
            image_url_mask="",
            image_url_logo="",
        )
    )
    if not client.add(url):
        return _HINT
    service = client[0]
    asked = service.socket_read_timeout if "rto" in parse_qs(url.partition("?")[2]) else None
    service.socket_read_timeout = patience = min(asked or ANSWER_SECONDS, LONGEST_ANSWER_SECONDS)
    if service.socket_connect_timeout == patience:
        service.socket_connect_timeout += 0.1  # Only its figure tells a stalled TLS handshake.
    with client.notify(
        title=" ".join(alert.title.split()),
        body=f"{alert.text}\n{server_url()}{alert.get_absolute_url()}",
        body_format=apprise.NotifyFormat.TEXT,
        notify_type=apprise.NotifyType.WARNING,
        log_level=logging.DEBUG,
    ) as result:
        if result:
            return ""
        entries = list(result.logs())
    # Apprise names the cause only in its debug lines, which also hold secrets and are not kept.
    if any(f"Read timed out. (read timeout={patience})" in entry.message for entry in entries):
        return UNANSWERED
    causes = dict.fromkeys(e.message for e in entries if e.level not in ("DEBUG", "INFO"))
    return " ".join(causes)[:500].replace("\0", "") or "it was refused"
