"""What a session's page says of a limit that is missing or no longer followed."""

from sessions_app.limits.lookup import ProviderNames
from sessions_app.models import Session
from ullage.probes.base import NOT_LISTED

_UNKNOWN = "No limit is known for this model, so no percentage is shown."
_UNVERIFIED = (
    "This limit is unverified: the model is self-hosted, and its server may take far less."
)


def limit_note(session: Session) -> str:
    meter = session.meter
    if session.is_silent:
        return (
            "This session has not reported for over a day, so its limit may be out of date. "
            "It will be looked up again when the session next reports."
        )
    if meter.is_unverified and not (meter.facts.pending or meter.closed):
        return f"{_UNVERIFIED} {_remedy(session)}"
    if meter.limit.tokens or meter.facts.pending or meter.closed:
        return ""
    return f"{_UNKNOWN} {_cause(session)}"


def _remedy(session: Session) -> str:
    own = session.meter.sender_limit
    if own and own.probed:
        outcome = "will tell once the model is loaded" if own.probed.unloaded else "did not tell"
        return f"The probe from {own.probed.source} {outcome}."
    if session.limit_entry:
        return _cause(session)
    return f"To have it probed, run “ullage provider add” on {session.source}."


def _cause(session: Session) -> str:
    """Without the probe's own error, which may name a host that only staff should see."""
    meter, entry = session.meter, session.limit_entry
    name = f"“{meter.provider}”"
    if entry is None and (provider := ProviderNames().find(meter.provider)) is None:
        return "An admin can register its provider or set an override."
    if entry is None and provider and not provider.serves(session.source):
        return f"{name} is registered for other machines. {_remedy(session)}"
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
