"""`limit` and `overflow` events as corrections. Part of `transition`; these edit its draft."""

from dataclasses import replace
from datetime import datetime, timedelta

from sessions_app.core import overflows
from sessions_app.core.effects import Effect, LookUp, Verdict
from sessions_app.core.ladder import Facts, Origin, disproves
from sessions_app.core.meter import EpochReason, Meter
from sessions_app.core.sender_limit import Enforced, Probed, SenderLimit
from sessions_app.core.server_events import SenderFound
from ullage import events
from ullage.wire import LONG_CONTEXT


def take(meter: Meter, found: SenderFound, now: datetime) -> list[Effect]:
    event = found.event
    at = min(event.at or now, now)
    stale = _why_stale(meter, event, _by_our_clock(event.asked_at, event, now))
    effects: list[Effect] = []
    if isinstance(event, events.Overflow):
        effects += overflows.report(meter, event, at, is_current=not stale)
        if not event.limit:
            return effects
    if stale:
        return effects + _dropped(event, stale)

    known = meter.sender_limit or SenderLimit()
    if isinstance(event, events.Limit):
        probed_at = _by_our_clock(event.probed_at, event, now)
        known = _with_probe(known, event, found, probed_at)
    elif event.limit and not (known.enforced and at < known.enforced.at):
        enforced = Enforced(at, found.source, event.limit, event.truncated, meter.used)
        known = replace(known, enforced=enforced)
    meter.sender_limit = replace(
        known,
        provider="" if event.relayed else event.provider or known.provider,
        model=event.model or known.model,
        kind=found.kind or known.kind,
        cuts_silently=found.cuts_silently or (known.cuts_silently and not event.kind),
    )
    return effects + correct(meter, meter.facts)


def correct(meter: Meter, facts: Facts) -> list[Effect]:
    """As `settle`, and a new limit is recorded as applied."""
    before = meter.limit.tokens
    effects = settle(meter, facts)
    if (limit := meter.limit).tokens != before:
        effects.append(Verdict("applied", limit.tokens, limit.origin, replaced=before))
    return effects


def settle(meter: Meter, facts: Facts) -> list[Effect]:
    """Give the meter these facts, under what its sender has found."""
    meter.facts = meter.sender_limit.over(facts) if meter.sender_limit else facts
    return overflows.reconsider(meter)


def keep_if_still_meant(meter: Meter) -> None:
    """For a meter that has just learned a name. The evidence may have come first."""
    known = meter.sender_limit
    if known and _other_name(meter, known.provider, known.model):
        meter.sender_limit = None


def note_accepted(meter: Meter, prompt: int | None, at: datetime | None) -> list[Effect]:
    """A larger prompt shows that the window has been raised since the overflow."""
    known = meter.sender_limit
    if not (known and (old := known.enforced) and prompt and at and at >= old.at):
        return []
    if prompt == old.fill or not disproves(prompt, old.tokens):
        return []
    meter.sender_limit = replace(known, enforced=None)
    return [LookUp()]


def _with_probe(
    known: SenderLimit, event: events.Limit, found: SenderFound, at: datetime
) -> SenderLimit:
    """A failure keeps the last figures, and an unloaded model its last served window."""
    last, has_failed = known.probed, not (event.served or event.advertised or event.unloaded)
    if last and (at < last.at or has_failed):
        return known
    served, served_at, field = event.served, at if event.served else None, event.field or ""
    unloaded = not served and (found.self_hosted if event.unloaded is None else event.unloaded)
    if unloaded and last and last.served and last.served <= (event.advertised or last.served):
        served, served_at, field = last.served, last.served_at, last.field
    ceiling = event.advertised if (event.advertised or 0) >= (served or 0) else None
    where = (found.source, event.host or "")
    probed = Probed(at, *where, served, served_at, ceiling, unloaded and not has_failed, field)
    return replace(known, probed=probed)


def _by_our_clock(moment: datetime | None, event: events.Event, now: datetime) -> datetime:
    """A sender whose clock is ahead still knows how long ago something was."""
    at = min(event.at or now, now)
    return at if moment is None else at - max((event.at or now) - moment, timedelta())


def _why_stale(
    meter: Meter, event: events.Limit | events.Overflow, asked_at: datetime
) -> EpochReason | None:
    if meter.closed:
        return "closed"
    if meter.moved and asked_at < meter.moved.at:
        return meter.moved.reason
    # A proxy sees the call itself, but not what the agent calls its provider.
    return _other_name(meter, None if event.relayed else event.provider, event.model)


def _other_name(meter: Meter, provider: str | None, model: str | None) -> EpochReason | None:
    if provider and meter.provider and provider.casefold() != meter.provider.casefold():
        return "provider_changed"
    names = [_plain(n) for n in (meter.model, meter.model_id, meter.resolved_model) if n]
    return "model_changed" if model and names and _plain(model) not in names else None


def _plain(model: str) -> str:
    return model.casefold().removesuffix(LONG_CONTEXT).removesuffix(":latest")


def _dropped(event: events.Limit | events.Overflow, reason: EpochReason) -> list[Effect]:
    origin: Origin = "served"
    if isinstance(event, events.Overflow):
        tokens = event.limit
    elif event.probed_at and not event.asked_at:
        return []  # No question was out: the sender repeats what it has cached.
    else:
        tokens, origin = (
            (event.served, origin) if event.served else (event.advertised, "advertised")
        )
    names = {"provider": event.provider or "", "model": event.model or ""}
    return [Verdict("dropped", tokens, origin, reason, None, **names)] if tokens else []
