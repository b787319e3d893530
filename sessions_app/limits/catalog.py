"""The offline table of hosted models: genai-prices, read with care, under any loaded tables.

Loading it takes about a second, so nothing here may be called on the event loop.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from sessions_app.limits import catalog_names as names
from sessions_app.limits.catalog_names import LONG_CONTEXT_SUFFIX as LONG_CONTEXT_SUFFIX
from sessions_app.limits.catalog_names import SELF_HOSTED_NAMES as SELF_HOSTED_NAMES
from sessions_app.limits.catalog_names import is_self_hosted_name as is_self_hosted_name

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

LONG_CONTEXT = 1_000_000

# The tables give these families' total window, of which 128,000 is kept for output.
_OPENAI_INPUT_CAPS = {400_000: 272_000, 1_000_000: 922_000, 1_050_000: 922_000}
_HAS_INPUT_CAP = re.compile(r"(openai[/.])?gpt-[56]")
# Models that genai-prices lists with no window.
_GAPS = {
    "gemini-2.5-pro": 1_048_576,
    "gemini-3-pro-preview": 1_048_576,
    "gemini-3.1-pro-preview": 1_048_576,
    "mistral-large": 131_072,
}
# Models that it does not list, by family.
_UNLISTED = {"claude-opus-5-6": 1_000_000, "gpt-6": 922_000}
_OFFERS_LONG_CONTEXT = re.compile(r"claude-(sonnet|opus)-")


class Listing(NamedTuple):
    host: "Provider"
    model: "ModelInfo"
    loaded_on: date | None = None
    """None in the built-in table."""


class Found(NamedTuple):
    loaded: Listing | None = None
    built_in: Listing | None = None


class Catalog:
    """Never changes, so what is cached for one cannot go stale: a new table makes a new one."""

    def __init__(
        self, tables: "Iterable[tuple[date, Sequence[Provider]]]" = (), stamp: tuple[str, ...] = ()
    ) -> None:
        """The newest table comes first."""
        self.stamp = stamp
        self._hosts: list[Provider] = []
        self._loaded: defaultdict[str, list[Listing]] = defaultdict(list)
        for day, hosts in tables:
            for host in hosts:
                self._hosts.append(host)
                self._loaded[names.host_key(host.id)] += (
                    Listing(host, model, day) for model in host.models
                )
        self.find = lru_cache(maxsize=4096)(self._find)
        self.window = lru_cache(maxsize=4096)(self._window)

    def find_at(self, host: str, model: str) -> Found:
        """As this one provider lists it."""
        return self._among([(host, model)], [(host, model)])

    def _find(self, provider: str, model: str) -> Found:
        """The model as its maker lists it, else as the named provider does."""
        if not names.makers_name(model) or names.named_as_self_hosted(provider, model):
            return Found()
        built_in = list(_providers().values())
        return self._among(
            _attempts(provider, model, built_in + self._hosts), _attempts(provider, model, built_in)
        )

    def _among(self, attempts: list[tuple[str, str]], built_in: list[tuple[str, str]]) -> Found:
        listed = _first(_built_in(), built_in, any_release=True)
        if listed is None:
            return Found(_first(self._loaded, attempts, any_release=True))
        # The built-in table knows which releases of a model have a price of their own.
        same = (names.host_key(listed.host.id), listed.model.id.casefold())
        places = [n for n, (host, _) in enumerate(attempts, 1) if host == same[0]]
        place = max(places, default=len(attempts))
        attempts = [*attempts[:place], same, *attempts[place:]]
        return Found(_first(self._loaded, attempts, any_release=False), listed)

    def _window(self, provider: str, model: str) -> int | None:
        if names.named_as_self_hosted(provider, model):
            return None
        listed = [listing for listing in self.find(provider, model) if listing]
        name = names.makers_name(listed[-1].model.id if listed else model)
        tokens = (
            next(filter(None, (listing.model.context_window for listing in listed)), None)
            or (self._gap(listed[-1]) if listed else None)
            or _UNLISTED.get(names.family(name))
        )
        asks_for_long = model.casefold().endswith(LONG_CONTEXT_SUFFIX)
        if asks_for_long and (listed or tokens) and _OFFERS_LONG_CONTEXT.match(name):
            return max(LONG_CONTEXT, tokens or 0)
        if tokens and _HAS_INPUT_CAP.match(name):
            # The chat variants are listed under their family's window, but have a smaller one.
            borrowed = "-chat" in model.casefold() and tokens in _OPENAI_INPUT_CAPS
            return None if borrowed else _OPENAI_INPUT_CAPS.get(tokens, tokens)
        return tokens

    def _gap(self, listing: Listing) -> int | None:
        if listing.host.id == "zai":  # The same maker's other storefront.
            return self.window("zhipuai", listing.model.id)
        if listing.model.id.startswith("gpt-6"):
            return _UNLISTED["gpt-6"]
        return _GAPS.get(listing.model.id)


current = Catalog()
"""`loaded_tables.refresh` replaces it when the database holds other tables."""


def window(provider: str, model: str) -> int | None:
    """The longest prompt that a hosted model takes, or None rather than a guess."""
    return current.window(provider, model)


def identify(provider: str, model: str) -> "tuple[Provider, ModelInfo] | None":
    listing = next(filter(None, current.find(provider, model)), None)
    return (listing.host, listing.model) if listing else None


@lru_cache(maxsize=256)
def host_at(url: str) -> str | None:
    """The hosted provider whose API has this address."""
    hosts = _providers().values()
    return next((host.id for host in hosts if re.match(host.api_pattern, url)), None)


def _attempts(provider: str, model: str, known: "list[Provider]") -> list[tuple[str, str]]:
    """Where to look, and under which spelling, in order."""
    name, bare = names.plain(model), names.makers_name(model)
    makers = [
        (names.host_key(host.id), bare)
        for host in known
        if host.model_match and host.model_match.is_match(bare)
    ]
    named = map(names.host_key, (provider, *name.split("/")[:-1]))
    hosts = [host for key in named for host in known if names.host_key(host.id) == key]
    resold = [other for host in hosts for other in host.fallback_model_providers or ()]
    spellings = (name, name.partition("/")[2] or name, names.last_part(model), bare)
    attempts = [
        (names.host_key(host), spelling)
        for host in [*(host.id for host in hosts), *resold]
        for spelling in spellings
    ]
    # A reseller of open weights sets its own window and price, so the maker's do not count.
    if bare.startswith(("claude", "gpt-", "gemini")) and not bare.startswith("gpt-oss"):
        only_loaded = [attempt for attempt in attempts if attempt[0] not in _built_in()]
        attempts = only_loaded + makers[:1] + attempts
    elif not hosts:
        attempts = [(host, spelling) for host, _ in makers[:1] for spelling in spellings[2:]]
    return list(dict.fromkeys(attempts))


def _first(
    table: dict[str, list[Listing]], attempts: list[tuple[str, str]], *, any_release: bool
) -> Listing | None:
    for host, name in attempts:
        for spelling in (name, names.without_release(name)) if any_release else (name,):
            for listing in table.get(host, ()):
                if _is_named(listing.model, spelling):
                    return listing
    return None


def _is_named(listed: "ModelInfo", name: str) -> bool:
    """The library matches by prefix, which would pass `claude-opus-4-1-distill-7b` as Opus."""
    return listed.is_match(name) and (
        names.family(name) == names.family(listed.id) or not listed.is_match(f"{name}-x")
    )


@cache
def _providers() -> "dict[str, Provider]":
    from genai_prices.data_snapshot import get_snapshot

    return {provider.id: provider for provider in get_snapshot().providers}


@cache
def _built_in() -> dict[str, list[Listing]]:
    return {
        names.host_key(host.id): [Listing(host, model) for model in host.models]
        for host in _providers().values()
    }


def preload() -> None:
    _built_in()
