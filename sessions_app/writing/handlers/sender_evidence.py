"""`limit` and `overflow`: what the sender has found out about its model's window."""

from sessions_app.core.meter import Overflowed
from sessions_app.core.server_events import SenderFound
from sessions_app.core.transition import transition
from sessions_app.ledger.twins import reporter_of
from sessions_app.limits.lookup import is_self_hosted, kind_of
from sessions_app.writing import overflows
from sessions_app.writing.handlers.base import Applied, Arrival
from sessions_app.writing.writers import Writers
from ullage.events import Limit, Overflow
from ullage.probes import registry


def handle(event: Limit | Overflow, arrival: Arrival, writers: Writers) -> Applied | None:
    """Neither is a sign of the agent's life, nor makes its sender the one whose end matters."""
    session, submission, named = (
        arrival.session,
        arrival.submission,
        writers.meters.limits.provider_named,
    )
    name = event.provider or session.meter.provider
    provider = named(name)
    if provider and provider == named(session.meter.provider):
        event = event.model_copy(update={"provider": session.meter.provider})  # An alias.
    kind = event.kind or kind_of(provider, name)
    cuts = registry.traits(kind).conduct.cuts_silently or (
        isinstance(event, Overflow) and event.truncated
    )
    found = SenderFound(event, submission.source, kind, cuts, is_self_hosted(provider, name))
    meter, effects = transition(session.meter, found, submission.arrived_at)
    if meter == session.meter and not (effects or event.id or event.at):
        return None  # A status line says it at every refresh.

    told = [one for one in effects if isinstance(one, Overflowed) and not one.inferred]
    for one in told:
        reporter = reporter_of(
            submission.source, submission.via_otlp, event.secondhand, event.relayed
        )
        overflows.record(session, one, reporter)
    writers.meters.adopt(session, meter, [one for one in effects if one not in told], arrival.at)
    return Applied(effects)
