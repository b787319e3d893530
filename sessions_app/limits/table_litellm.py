"""Turning the entries of LiteLLM's table into genai-prices' format."""

import re
from collections import defaultdict
from decimal import Decimal
from typing import Any

from sessions_app.limits.catalog_names import host_key, is_self_hosted_name

Entry = dict[str, Any]

_MODES = (None, "chat", "responses", "completion", "embedding")
_RATES = {
    "input_cost_per_token": "input_mtok",
    "output_cost_per_token": "output_mtok",
    "cache_read_input_token_cost": "cache_read_mtok",
    "cache_creation_input_token_cost": "cache_write_mtok",
    "cache_creation_input_token_cost_above_1hr": "cache_write_1h_mtok",
    "output_cost_per_reasoning_token": "output_reasoning_mtok",
}
_RATE_KEY = re.compile(
    rf"({'|'.join(_RATES)})(?:_above_([0-9]{{1,6}})k_tokens)?(?:_(priority|flex|batches|ultrafast))?"
)
_REGIONAL = "regional_processing_uplift_multiplier_"
# Prices by weekday or from an hour on, which genai-prices' format cannot express.
_SCHEDULES = ("off_peak_pricing", "scheduled_pricing")


def is_entry(entry: object) -> bool:
    telling = ("litellm_provider", "input_cost_per_token", "max_input_tokens")
    return isinstance(entry, dict) and any(key in entry for key in telling)


def is_wanted(key: str, entry: Any) -> bool:
    """Whether it describes a hosted model that is paid for by the token."""
    return (
        key != "sample_spec"
        and is_entry(entry)
        and entry.get("mode") in _MODES
        and not is_self_hosted_name(_provider(entry))
    )


def converted(key: str, entry: Entry) -> Entry:
    """Raises `ValueError` for a figure that is not one."""
    window = entry.get("max_input_tokens")
    model: Entry = {
        "id": _name(key, entry),
        "context_window": None if window is None else int(_number(window, "window")) or None,
    }
    by_tier = _rates({**_flattened(entry.get("tiered_pricing")), **entry})
    standard = by_tier.pop("", {})
    # Zero stands for "unknown" as often as for "free".
    priced = any(standard.get(name, {}).get("base") for name in ("input_mtok", "output_mtok"))
    whole = "output_mtok" in standard or entry.get("mode") == "embedding"
    if not (priced and whole) or any(map(entry.get, _SCHEDULES)):
        return model
    variants = [
        {"when": {"service_tier": tier.replace("batches", "batch")}, "prices": rates}
        for tier, rates in by_tier.items()
        if "input_mtok" in rates
    ]
    variants += (
        {"when": when, "prices": {name: _times(rate, factor) for name, rate in standard.items()}}
        for when, factor in _factors(entry)
    )
    return {**model, "prices": {**standard, **_fees(entry)}, "price_variants": variants or None}


class Hosts:
    """Gathers converted models under their providers."""

    def __init__(self) -> None:
        self._models: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
        self._own: defaultdict[str, list[Entry]] = defaultdict(list)

    def add(self, key: str, entry: Entry, model: Entry) -> None:
        provider = _provider(entry)
        host = host_key(provider) or _maker(key)
        # Vertex shares a provider with the Gemini API, whose prices come first.
        if model["id"] not in self._models[host] or provider == "gemini":
            self._models[host][model["id"]] = model
        # A key with no provider before it is the name by which the model is known everywhere.
        if "/" not in key:
            self._own[host].append({"equals": model["id"]})

    def stored(self) -> list[Entry]:
        return [
            {"id": host, "models": list(models.values())}
            | ({"model_match": {"or": self._own[host]}} if self._own[host] else {})
            for host, models in self._models.items()
        ]


def _provider(entry: Entry) -> str:
    named = entry.get("litellm_provider")
    return re.sub(r"^vertex_ai-.*", "vertex_ai", named) if isinstance(named, str) else ""


def _maker(key: str) -> str:
    """For an entry that names no provider."""
    if "/" in key:
        return host_key(key.partition("/")[0])
    makers = {"claude": "anthropic", "gpt": "openai", "gemini": "google"}
    return makers.get(key.casefold().partition("-")[0], "other")


def _name(key: str, entry: Entry) -> str:
    first, _, rest = key.partition("/")
    is_prefix = host_key(first) == (host_key(_provider(entry)) or _maker(key))
    return (rest if rest and is_prefix else key).casefold()


def _number(value: object, name: str) -> Decimal:
    if isinstance(value, bool) or not isinstance(value, int | Decimal) or not 0 <= value < 10**12:
        raise ValueError(f"{name}: {value!s:.30} is not a number in range")
    return Decimal(value)


def _rates(entry: Entry) -> dict[str, Entry]:
    """For each service tier, its rates by the million."""
    steps: defaultdict[tuple[str, str], dict[int, Decimal]] = defaultdict(dict)
    for key, value in entry.items():
        if value is not None and (parts := _RATE_KEY.fullmatch(key)):
            name, thousands, tier = parts.groups("")
            # A write that costs nothing is one with no surcharge.
            if (price := _number(value, key).scaleb(6)) or "creation" not in name:
                steps[tier, _RATES[name]][int(thousands or 0) * 1000] = price
    by_tier: defaultdict[str, Entry] = defaultdict(dict)
    for (tier, name), prices in steps.items():
        if 0 in prices:
            above = [{"start": start, "price": price} for start, price in prices.items() if start]
            by_tier[tier][name] = {"base": prices[0], "tiers": above}
    return by_tier


def _flattened(ranges: object) -> Entry:
    """`tiered_pricing`, under the keys that other entries use for the same thing."""
    flat: Entry = {}
    for step in ranges if isinstance(ranges, list) else ():
        match step:
            case {"range": [start, _]}:
                thousands = int(_number(start, "range")) // 1000
                above = f"_above_{thousands}k_tokens" if thousands else ""
                flat |= {f"{key}{above}": step[key] for key in _RATES if key in step}
            case _:
                raise ValueError("tiered_pricing: a step has no range")
    return flat


def _factors(entry: Entry) -> list[tuple[dict[str, str], Decimal]]:
    special = entry.get("provider_specific_entry")
    special = special if isinstance(special, dict) else {}
    given = {name: special[name] for name in ("fast", "us", "eu") if name in special}
    given |= {key.removeprefix(_REGIONAL): entry[key] for key in entry if key.startswith(_REGIONAL)}
    return [
        ({"speed" if name == "fast" else "region": name}, _number(factor, name))
        for name, factor in given.items()
    ]


def _times(rate: Entry, factor: Decimal) -> Entry:
    tiers = [{**tier, "price": tier["price"] * factor} for tier in rate["tiers"]]
    return {"base": rate["base"] * factor, "tiers": tiers}


def _fees(entry: Entry) -> Entry:
    search = entry.get("search_context_cost_per_query")
    fees = {
        "web_searches_kcount": search.get("search_context_size_medium")
        if isinstance(search, dict)
        else search,
        "requests_kcount": entry.get("input_cost_per_request"),
    }
    return {name: _number(fee, name).scaleb(3) for name, fee in fees.items() if fee is not None}
