"""The spellings of one currency."""

from sessions_app.core.accounts import USD

_SPELLINGS = {
    USD: ("$", "us$", "$us", "usd$", "$usd", "dollar", "dollars", "us dollar", "us dollars"),
    "EUR": ("€", "euro", "euros"),
    "GBP": ("£",),
}
_CODES = {name: code for code, names in _SPELLINGS.items() for name in names}


def standard(currency: str) -> str:
    """A symbol or a name becomes its code. A code, or a unit such as `credits`, stays as typed."""
    return _CODES.get(currency.strip().casefold(), currency.strip())


def same(one: str, other: str) -> bool:
    return standard(one).casefold() == standard(other).casefold()
