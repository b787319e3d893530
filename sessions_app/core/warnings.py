"""Plain sentences on harm that a session is in, whether or not its limit is disputed."""

from sessions_app.core import overflow_words
from sessions_app.core.disputes import ServerConduct
from sessions_app.core.meter import Meter

AT_THE_LIMIT = 0.9
"""A server cuts whole messages, so a fill that is being cut sits somewhat below the limit."""
COMPACTS_SOON = "compacts soon"


def warnings(meter: Meter, conduct: ServerConduct) -> dict[str, str]:
    """By a short label for each."""
    used, limit, served = meter.used or 0, meter.limit.tokens, meter.facts.served
    found: dict[str, str] = {}
    if meter.closed:
        return found
    if overflow := meter.overflow:
        found[overflow_words.label(overflow)] = overflow_words.sentences(meter, overflow, conduct)
    if limit and min(used, meter.fill_at_switch or 0) > limit:
        found["too small"] = (
            f"The switch to {meter.shown_model} left {used:,} tokens in a window of {limit:,}. "
            "Compact the session or switch back, or the next request will be cut or refused."
        )
    if (own := meter.limit.full_at) and own != limit and own * AT_THE_LIMIT <= used:
        found[COMPACTS_SOON] = (
            f"The context holds {used:,} tokens and the agent compacts at about {own:,}, so it "
            "will compact soon."
            if meter.limit.point
            else f"The fill is at {used / own:.0%} of the {own:,} tokens that the agent assumes, "
            "so it will compact soon, although more is served."
        )
    if conduct.cuts_silently and served and served * AT_THE_LIMIT <= used and not overflow:
        found["may be cut"] = (
            f"The fill is at {used / served:.0%} of the {served:,} tokens that {conduct.label} "
            "serves. Longer prompts are cut silently, so the model may no longer see the start of "
            "the conversation."
        )
    return found
