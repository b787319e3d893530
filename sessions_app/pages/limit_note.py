"""What a session's page says of a limit that is missing or no longer followed."""

from sessions_app.limits.lookup import ProviderNames
from sessions_app.models import Session
from ullage.probes.base import NOT_LISTED

_UNKNOWN = "No limit is known for this model, so no percentage is shown."


def limit_note(session: Session) -> str:
    meter = session.meter
    if session.is_silent:
        return (
            "This session has not reported for over a day, so its limit may be out of date. "
            "It will be looked up again when the session next reports."
        )
    if meter.limit.tokens or meter.facts.pending or meter.closed:
        return ""
    return f"{_UNKNOWN} {_cause(session)}"


def _cause(session: Session) -> str:
    """Without the probe's own error, which may name a host that only staff should see."""
    meter, entry = session.meter, session.limit_entry
    name = f"“{meter.provider}”"
    if entry is None and ProviderNames().find(meter.provider) is None:
        return "An admin can register its provider or set an override."
    if not meter.served_name:
        return f"The session has not said which model of {name} it uses."
    if entry and entry.error == NOT_LISTED:
        return f"{name} does not list “{meter.served_name}”. Check the model's name in the agent."
    if entry and entry.error:
        return f"Probes of {name} are failing. Staff can see why on the providers page."
    if entry and entry.unloaded:
        return f"{name} will give one once it has loaded the model."
    if entry and entry.probed_at:
        return f"{name} gives none for it. An admin can set an override."
    return f"{name} has not been asked about it. An admin can set an override."
