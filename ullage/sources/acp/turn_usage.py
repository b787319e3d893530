"""ACP's turn `usage`, which each agent means differently, converted to the ledger's terms."""

from typing import NamedTuple

from ullage.sources.acp.fields import Json


class Habits(NamedTuple):
    cache_inside_input: bool
    reasoning_inside_output: bool
    whole_turn: bool


# As recorded from each agent. The key is looked for in the name that it gives.
_HABITS = {
    "goose": Habits(cache_inside_input=True, reasoning_inside_output=True, whole_turn=False),
    "claude": Habits(cache_inside_input=False, reasoning_inside_output=True, whole_turn=True),
    "codex": Habits(cache_inside_input=False, reasoning_inside_output=True, whole_turn=True),
    "opencode": Habits(cache_inside_input=False, reasoning_inside_output=False, whole_turn=False),
    "gemini": Habits(cache_inside_input=True, reasoning_inside_output=False, whole_turn=True),
}
_FIELDS = ("input", "output", "cachedRead", "cachedWrite", "thought", "total")


def habits_of(agent: str | None) -> Habits | None:
    return next((h for name, h in _HABITS.items() if name in (agent or "").casefold()), None)


def _count(value: object) -> int:
    """Some encoders write 500 as 500.0, or as "500"."""
    if isinstance(value, str) and value.isdecimal() and len(value) < 20:
        return int(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if type(value) is int and value > 0 else 0


def convert(agent: str | None, usage: Json) -> Json | None:
    values = (usage.get(f"{name}Tokens") for name in _FIELDS)
    given, taken, read, written, thought, total = map(_count, values)
    # For an agent that nobody has recorded, its own total shows what it left out.
    left_out = total - given - taken
    guess = Habits(
        cache_inside_input=left_out not in (read + written, read + written + thought),
        reasoning_inside_output=left_out not in (thought, read + written + thought),
        whole_turn=False,
    )
    habits = habits_of(agent) or guess
    converted = {
        "input": given if habits.cache_inside_input else given + read + written,
        "output": taken if habits.reasoning_inside_output else taken + thought,
        "cache_read": read,
        "cache_write": written,
        "reasoning": thought,
        "lower_bound": not habits.whole_turn,
    }
    return converted if converted["input"] or converted["output"] else None


def is_echo(agent: str | None, usage: Json, previous: Json | None) -> bool:
    """For a turn in which no model call finished, goose repeats the usage of the turn before."""
    return usage == previous and "goose" in (agent or "").casefold()
