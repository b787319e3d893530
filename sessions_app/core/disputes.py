"""Plain sentences on what a disputed limit will lead to."""

from typing import Protocol

from sessions_app.core.ladder import Limit, Origin

_WHOSE: dict[Origin, str] = {
    "agent": "the agent reports",
    "remembered": "the agent last reported",
    "catalog": "the catalog lists",
}


class ServerConduct(Protocol):
    """What a probe knows of its kind of server. `ullage.probes.Conduct` describes the fields."""

    @property
    def label(self) -> str: ...
    @property
    def cuts_silently(self) -> bool: ...
    @property
    def remedy(self) -> str: ...


def explain(limit: Limit, used: int | None, conduct: ServerConduct) -> list[str]:
    agent = limit.candidates.get("agent", 0)
    served = limit.candidates.get("served")
    advertised = limit.candidates.get("advertised")
    harm = (
        "history is being cut silently once it passes that"
        if conduct.cuts_silently
        else "requests can be refused before the agent thinks of compacting"
    )
    sentences = []
    if "agent_above_served" in limit.disputes:
        reachable = min(agent, advertised or agent)
        sentences.append(
            f"The agent assumes {agent:,} but {conduct.label} serves {served:,}, so {harm}."
        )
        if served and reachable > served:
            sentences.append(conduct.remedy.replace("{tokens}", str(reachable)))
        if reachable < agent:
            sentences.append(f"The model stops at {reachable:,}, so lower the agent's window.")
    elif "agent_above_advertised" in limit.disputes:
        sentences.append(
            f"The agent assumes {agent:,} but {conduct.label} allows at most {advertised:,}, "
            f"so {harm}. Lower the context window in the agent's settings."
        )
    elif "agent_below_served" in limit.disputes:
        sentences.append(
            f"The agent assumes {agent:,} but {conduct.label} serves {served:,}, so the agent "
            "will compact earlier than it needs to. Raise the context window in its settings."
        )
    if limit.contested:
        sentences.append(_contested(limit, limit.contested))
    if "overfull" in limit.disputes and limit.contested != limit.origin:
        sentences.append(
            f"The context holds {used:,} tokens, over the limit of {limit.tokens:,}: the next "
            "request will be cut or refused, unless the limit is wrong."
        )
    return sentences


def _contested(limit: Limit, rung: Origin) -> str:
    figure, whose = limit.candidates[rung], _WHOSE[rung]
    if "fallback" in limit.disputes:
        harm = (
            "it will compact earlier than it needs to"
            if figure < (limit.tokens or 0)
            else "requests can be refused before it thinks of compacting"
        )
        return (
            f"{whose.capitalize()} {figure:,}, which is what it assumes for a model that it does "
            f"not know. This one takes {limit.tokens:,}, so {harm}. Set the context window in the "
            "agent's settings."
        )
    outcome = (
        "The real limit is larger, and unknown until an admin sets an override."
        if rung == limit.origin
        else f"The meter uses the {limit.origin} figure, {limit.tokens:,}, instead."
    )
    return (
        f"The model accepted a prompt of {limit.accepted:,} tokens, over the limit of {figure:,} "
        f"that {whose}. {outcome}"
    )
