"""Plain sentences on what a disputed limit will lead to."""

from dataclasses import dataclass

from sessions_app.core.ladder import Limit


@dataclass(frozen=True, slots=True)
class Conduct:
    """How a kind of server treats a prompt that is too long, and how its window is raised."""

    label: str = "the server"
    cuts_silently: bool = False
    remedy: str = "Raise the server's window to {tokens}, or lower the agent's."
    """`{tokens}` stands for the window that the agent wants."""


def explain(limit: Limit, used: int | None, conduct: Conduct) -> list[str]:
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
