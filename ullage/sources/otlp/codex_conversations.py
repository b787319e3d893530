"""Whose calls Codex's are, and on which provider, which its records of them do not say.

A machine's conversations are judged together each time that more is known of them:

- A subagent is the conversation that `spawn_agent` names, or else one that started during it.
- A title is written in a restricted conversation that starts just after another's first prompt.
  Its call counts in that other conversation, off the meter.
"""

from bisect import bisect_left, bisect_right
from dataclasses import replace
from datetime import datetime

from ullage.sources.otlp.calls import Call
from ullage.sources.otlp.codex_facts import CALLS_KEPT, Conversation, Conversations, Start

TITLE_WITHIN_MS = 3_000
_ROUNDING_MS = 2
_UNTITLED_CLIENTS = ("codex_exec", "codex-exec", "codex_sdk_ts")
_UNKNOWN = Start(0)


def calls_in(conversations: Conversations) -> dict[str, Call]:
    """By key."""
    parents = _parents(conversations)
    titled = _titled(conversations, parents)
    calls = {}
    for own, one in conversations.items():
        parent = parents.get(own)
        for call in one.calls:
            placed = _described(call, one, conversations.get(parent or ""))
            placed.session, placed.parent = titled.get(own, own), parent
            placed.context = own not in titled
            calls[call.key] = placed
    return calls


def _described(call: Call, one: Conversation, parent: Conversation | None) -> Call:
    start = _start_before(call, one)
    provider, window = call.provider or start.provider, start.window or None
    # The rollouts know both better, and a second name for the provider would look like a switch.
    watched = one.watched_provider
    if watched is None and parent and _start_before(call, parent).provider == start.provider:
        watched = parent.watched_provider
    if watched is not None:
        provider, window = watched or provider, None
    return replace(call, provider=provider, window=window, compacts_at=start.compacts_at)


def _start_before(call: Call, one: Conversation) -> Start:
    if len(one.starts) < 2 or not call.at:
        return one.starts[-1] if one.starts else _UNKNOWN
    at = datetime.fromisoformat(call.at).timestamp() * 1000
    return next((start for start in reversed(one.starts) if start.at <= at), one.starts[0])


def _parents(conversations: Conversations) -> dict[str, str]:
    spawns = [(spawn, own) for own, one in conversations.items() for spawn in one.spawns]
    spawns.sort(key=lambda pair: (pair[0].at, pair[1]))
    parents = {spawn.agent: own for spawn, own in spawns if spawn.agent and spawn.agent != own}
    started = _by_start(conversations)
    times = [start.at for start, _ in started]
    for spawn, own in spawns:
        if spawn.agent:
            continue
        first = bisect_left(times, spawn.began - _ROUNDING_MS)
        during = [
            (start.is_restricted, start.at, other)
            for start, other in started[first : bisect_right(times, spawn.at + _ROUNDING_MS)]
            if other not in (own, parents.get(own))
            and other not in parents
            and _may_share_a_client(start, conversations[own])
        ]
        if during:
            parents[min(during)[-1]] = own
    return parents


def _titled(conversations: Conversations, parents: dict[str, str]) -> dict[str, str]:
    """For each conversation that writes a title, the one whose title it is."""
    prompts = sorted(
        (at, own)
        for own, one in conversations.items()
        if own not in parents
        for at in one.first_prompts
    )
    times = [at for at, _ in prompts]
    titled: dict[str, str] = {}
    taken = set()
    for start, own in _by_start(conversations):
        if own in parents or not _may_write_a_title(conversations[own]):
            continue
        recent = prompts[
            bisect_left(times, start.at - TITLE_WITHIN_MS) : bisect_right(times, start.at)
        ]
        for at, other in reversed(recent):
            is_free = other != own and other not in titled and (at, other) not in taken
            if is_free and _may_share_a_client(start, conversations[other]):
                titled[own] = other
                taken.add((at, other))
                break
    return titled


def _may_write_a_title(one: Conversation) -> bool:
    """It is asked once, at once, and does nothing else. Codex keeps no rollout of it."""
    start = one.starts[0]
    return (
        start.is_restricted
        and start.client not in _UNTITLED_CLIENTS
        and len(one.starts) == 1
        and len(one.prompts) <= 1
        and all(at - start.at <= TITLE_WITHIN_MS for at in one.prompts)
        # So all its calls are still at hand, should it prove to be a person's.
        and len(one.calls) < CALLS_KEPT
        and not one.used_tools
        and one.watched_provider is None
    )


def _by_start(conversations: Conversations) -> list[tuple[Start, str]]:
    started = [(one.starts[0], own) for own, one in conversations.items() if one.starts]
    return sorted((pair for pair in started if pair[0].at), key=lambda pair: (pair[0].at, pair[1]))


def _may_share_a_client(start: Start, other: Conversation) -> bool:
    return not other.starts or any(theirs.client == start.client for theirs in other.starts)
