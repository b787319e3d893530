"""Plain sentences on what a disputed limit will lead to."""

from typing import Protocol

from sessions_app.core.ladder import Limit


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
    if "overfull" in limit.disputes:
        sentences.append(
            f"The context holds {used:,} tokens, over the limit of {limit.tokens:,}: the next "
            "request will be cut or refused, unless the limit is wrong."
        )
    return sentences
