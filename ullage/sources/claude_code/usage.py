"""Anthropic's `usage` object, as the calls that it stands for."""

from ullage.json_fields import Json, mappings, text, tokens
from ullage.names import joined
from ullage.sources.records.parser import paid_tier
from ullage.wire import LONG_CONTEXT as LONG_CONTEXT
from ullage.wire import MAX_NAME_LENGTH

CACHE_LIVES = {"5m": 300, "1h": 3_600}

_PROMPT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_PARTS = (*_PROMPT, "output_tokens")
_ANYWHERE = ("global", "not_available")
_KEPT_APART = {"advisor_message", "compaction"}


def has_counts(usage: object) -> bool:
    if isinstance(usage, dict):
        for part in _PARTS:
            if usage.get(part) not in (None, 0):
                return True
    return False


def counts_of(usage: Json) -> Json:
    read = tokens(usage, "cache_read_input_tokens")
    written = tokens(usage, "cache_creation_input_tokens")
    given, taken = tokens(usage, "input_tokens") + read + written, tokens(usage, "output_tokens")
    counts = {"input": given, "output": taken, "cache_read": read, "cache_write": written}
    if thought := _detail(usage, "output_tokens_details", "thinking_tokens"):
        counts["reasoning"] = thought
    return counts


def prompt_size(usage: Json) -> int:
    """That of the first pass, which stays the same as a reply grows."""
    first, *_ = *mappings(usage.get("iterations")), usage
    return sum(tokens(first, part) for part in _PROMPT)


def calls_in(usage: Json, key: str, model: str | None, advisor: str | None = None) -> list[Json]:
    """The calls that the top-level counts leave out, and last the request itself."""
    if not (given := usage.get("iterations")) or len(iterations := mappings(given)) < 2:
        return [{"request": key, "model": model, **_priced(usage, [])}]
    # Where another model took over from one that declined, only its attempt is in the top level.
    fell_back = any(_kind(one) == "fallback_message" for one in iterations)
    kinds = {"fallback_message" if fell_back else "message"}
    # A kind that is not known to be left out is in the top level if the sums say so.
    for wider in ({*map(_kind, iterations)} - _KEPT_APART, {*map(_kind, iterations)}):
        if _size(usage) == sum(_size(one) for one in iterations if _kind(one) in wider):
            kinds = wider
    passes = [one for one in iterations if _kind(one) in kinds]
    call = {"request": key, "model": model, **_priced(usage, passes)}
    if in_context := [one for one in passes if _kind(one) not in _KEPT_APART]:
        call["fill"] = _size(in_context[-1])

    left_out = []
    for number, one in enumerate(iterations):
        # An attempt that was declined before any output is not billed.
        unbilled = _kind(one) == "message" and not tokens(one, "output_tokens")
        if _kind(one) not in kinds and _size(one) and not unbilled:
            advises = _kind(one) == "advisor_message"
            own_model = text(one.get("model")) or (advisor if advises else None) or model
            shared = ("region",) if advises else ("region", "tier")
            left_out.append(
                {name: call[name] for name in shared if name in call}
                | {"request": joined(key, f"iteration-{number}"), "context": False}
                | {"model": own_model and own_model.removesuffix(LONG_CONTEXT), **_priced(one, [])}
            )
    return [*left_out, call]


def _kind(iteration: Json) -> str:
    return text(iteration.get("type")) or "message"


def _size(usage: Json) -> int:
    counts = counts_of(usage)
    return int(counts["input"] + counts["output"])


def _priced(usage: Json, passes: list[Json]) -> Json:
    """The counts, and whatever else their price depends on."""
    call = counts_of(usage)
    for_an_hour = _kept_an_hour(usage)
    if passes:  # The top level's breakdown of cache writes may cover the first pass alone.
        for_an_hour = max(for_an_hour, sum(map(_kept_an_hour, passes)))
    if for_an_hour:
        call["cache_write_1h"] = min(for_an_hour, call["cache_write"])
    if briefly := _detail(usage, "cache_creation", "ephemeral_5m_input_tokens") or for_an_hour:
        call["cache_life"] = CACHE_LIVES["1h" if for_an_hour >= briefly else "5m"]
    if searches := _detail(usage, "server_tool_use", "web_search_requests"):
        call["web_searches"] = searches
    if tier := paid_tier(usage.get("speed")) or paid_tier(usage.get("service_tier")):
        call["tier"] = tier
    if (region := text(usage.get("inference_geo"))) and region not in _ANYWHERE:
        call["region"] = region[:MAX_NAME_LENGTH]
    return call


def _kept_an_hour(usage: Json) -> int:
    return _detail(usage, "cache_creation", "ephemeral_1h_input_tokens")


def _detail(usage: Json, group: str, name: str) -> int:
    return tokens(details, name) if isinstance(details := usage.get(group), dict) else 0
