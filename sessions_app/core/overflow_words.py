"""How an overflow is worded, on the board, in a session's page and in an alert."""

from typing import Protocol

from sessions_app.core.disputes import ServerConduct
from sessions_app.core.meter import Meter

STEP = 1024


class Sizes(Protocol):
    @property
    def truncated(self) -> bool: ...
    @property
    def limit(self) -> int | None: ...
    @property
    def prompt(self) -> int | None: ...
    @property
    def lower_bound(self) -> bool: ...
    @property
    def read(self) -> int | None: ...


def label(overflow: Sizes) -> str:
    if not overflow.truncated:
        return f"refused: {_counted(overflow)} sent" if overflow.prompt else "refused: too long"
    if not overflow.prompt:
        return "history cut"
    read = f", {overflow.read:,} read" if overflow.read else ""
    return f"cut: about {_rounded(overflow.prompt):,} sent{read}"


def sentences(meter: Meter, overflow: Sizes, conduct: ServerConduct) -> str:
    limit, prompt, server = overflow.limit, overflow.prompt, conduct.label
    if not overflow.truncated:
        what = f"A prompt of {_counted(overflow)} tokens" if prompt else "A prompt"
        if prompt and limit and prompt < limit:
            what += ", with the room that it asked for the reply,"
        why = f"since the limit is {limit:,}" if limit else "as too long, with no limit named"
        advice = "Compact the session, or use a model with a larger window."
        if meter.facts.self_hosted:
            advice = _remedy(meter, overflow, conduct)
        return f"{what} was refused, {why}. {advice}"
    sent = f"About {_rounded(prompt):,} tokens were sent" if prompt else "More was sent than fits"
    read = f"read {overflow.read:,}" if overflow.read else "cut the rest"
    serves = f" It serves {limit:,}." if limit else ""
    return (
        f"History was cut. {sent}, and {server} {read} with no error.{serves} The model no longer "
        f"sees the whole conversation, and the meter shows only what it read. "
        f"{_remedy(meter, overflow, conduct)}"
    )


def _remedy(meter: Meter, overflow: Sizes, conduct: ServerConduct) -> str:
    """A window that leaves the conversation room to go on."""
    limit, ceiling = overflow.limit or STEP, meter.facts.advertised
    if ceiling and ceiling <= limit:
        return f"The model stops at {ceiling:,}, so shorten the conversation or change the model."
    wanted = 1 << max(overflow.prompt or 0, limit).bit_length()
    wanted = wanted if overflow.prompt else max(wanted, meter.agent_size or 0)
    wanted = min(wanted, ceiling or wanted)
    is_short = ceiling and (overflow.prompt or 0) > ceiling
    rest = f" The model stops at {ceiling:,}, so shorten the conversation too." if is_short else ""
    probed = meter.sender_limit and meter.sender_limit.probed
    if probed and "request" in probed.field:
        return f"Raise num_ctx in the client's requests to {wanted}.{rest}"
    return conduct.remedy.replace("{tokens}", str(wanted)) + rest


def _counted(overflow: Sizes) -> str:
    return f"{'at least ' * overflow.lower_bound}{overflow.prompt:,}"


def _rounded(estimate: int) -> int:
    return round(estimate, -2 if estimate >= 1000 else -1) or estimate
