"""A `cost-state` row: Claude Code's own running count of tokens and cost, model by model."""

from ullage.json_fields import Json, mapping
from ullage.sources.claude_code.fields import dollars
from ullage.wire import LONG_CONTEXT, MAX_COUNTER_MODELS, MAX_NAME_LENGTH

_FIELDS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_NOTHING: Json = {"counts": [0] * len(_FIELDS), "cost": 0}


def whole(value: object) -> int:
    return value if type(value) is int and 0 < value < 2**53 else 0


def by_model(record: Json) -> dict[str, Json]:
    """Each model's `counts`, and its `cost` or None."""
    models: dict[str, Json] = {}
    for spelled, given in mapping(record.get("modelUsage")).items():
        name, usage = spelled.removesuffix(LONG_CONTEXT), mapping(given)
        # The row does not say which model's price it has guessed.
        cost = None if record.get("hasUnknownModelCost") else dollars(usage.get("costUSD"))
        one = {"counts": [whole(usage.get(field)) for field in _FIELDS], "cost": cost}
        models[name] = _combined(one, models.get(name, _NOTHING), sign=1)
    return models


def summed(models: dict[str, Json]) -> list[int]:
    return [sum(one["counts"][n] for one in models.values()) for n in range(len(_FIELDS))]


def as_totals(counts: list[int]) -> Json:
    fresh, output, read, written = counts
    given = fresh + read + written
    return {"input": given, "output": output, "cache_read": read, "cache_write": written}


def rises(now: dict[str, Json], before: dict[str, Json], total: list[int]) -> list[Json] | None:
    """None unless they add up to `total`, as after a bookmark that kept only the sum."""
    risen = {name: _combined(one, before.get(name, _NOTHING), sign=-1) for name, one in now.items()}
    risen = {name: one for name, one in risen.items() if any(one["counts"])}
    if summed(risen) != total or len(risen) > MAX_COUNTER_MODELS:
        return None
    if any(min(one["counts"]) < 0 or len(name) > MAX_NAME_LENGTH for name, one in risen.items()):
        return None
    return [
        {"model": name, **as_totals(one["counts"])}
        | ({"cost": cost} if (cost := dollars(one["cost"])) else {})
        for name, one in risen.items()
    ]


def _combined(one: Json, other: Json, sign: int) -> Json:
    counts = [a + sign * b for a, b in zip(one["counts"], other["counts"], strict=True)]
    known = None not in (one["cost"], other["cost"])
    return {"counts": counts, "cost": one["cost"] + sign * other["cost"] if known else None}
