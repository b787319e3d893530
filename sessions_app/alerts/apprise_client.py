"""The one place that talks to Apprise, which is slow to import and so loaded on first use."""

import logging
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError

from sessions_app.accounts import server_url
from sessions_app.models import Alert

# It would log URLs, which hold secrets. Each outcome is stored instead.
logging.getLogger("apprise").propagate = False

EXAMPLES = (
    "Such as slack://TokenA/TokenB/TokenC, mailtos://user:password@example.com, "
    "ntfys://ntfy.example.com/topic, or jsons://example.com/hook for a webhook."
)
_HINT = "Apprise does not know this URL. A webhook starts with json:// or jsons://."


def shown_url(url: str) -> str:
    """Only the service, since a secret may be anywhere in the rest. Raises `ValidationError`."""
    import apprise

    service = apprise.Apprise.instantiate(url)
    if service is None:
        raise ValidationError(_HINT)
    return f"{urlsplit(url).scheme}://… ({service.service_name})"


def send(url: str, alert: Alert) -> str:
    """Blocks. Returns why it failed, or nothing."""
    import apprise

    client = apprise.Apprise(
        asset=apprise.AppriseAsset(
            # These two keep it on this thread: its own would stop the server from exiting.
            async_mode=False,
            service_timeout=0,
            app_id="Ullage",
            app_desc="Ullage",
            image_url_mask="",
            image_url_logo="",
        )
    )
    if not client.add(url):
        return _HINT
    with client.notify(
        title=" ".join(alert.title.split()),
        body=f"{alert.text}\n{server_url()}{alert.get_absolute_url()}",
        body_format=apprise.NotifyFormat.TEXT,
        notify_type=apprise.NotifyType.WARNING,
        log_level=logging.WARNING,
    ) as result:
        causes = dict.fromkeys(entry.message for entry in result.logs())
        return "" if result else " ".join(causes)[:500].replace("\0", "") or "it was refused"
