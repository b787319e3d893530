"""Service tiers and regions: their names, and the factors that genai-prices lacks.

The factors are those of LiteLLM 1.114.2's table. Models are named by `catalog_names.family`.
"""

import re
from fractions import Fraction

_STANDARD = ("standard", "default", "auto", "normal", "on_demand")
_ANYWHERE = ("global", "not_available", "default", "auto")

_CLAUDE_TO_4_1 = r"claude-(3-.*|4-(opus|sonnet)|(opus|sonnet)-4(-1)?)"
_CLAUDE_4_5 = r"claude-(haiku|sonnet|opus)-4-5"
_CLAUDE_FROM_4_6 = r"claude-((sonnet|opus)-4-[6-8]|(haiku|sonnet|opus|fable|mythos)-5(-\d)?)"
_GPT_FROM_5_4 = (
    r"gpt-(5-[45](-(pro|mini|nano))?|6-rosalind"
    r"|(5-6|6|6-[12])-(astra|sol|terra|luna)(-(law|healthcare))?)"
)
_GEMINI_TO_3_1 = r"gemini-(2-5|3|3-1)-(pro|flash|flash-lite)"
_GEMINI_REGIONAL = r"gemini-(3-[5-8]-flash|3-[15]-flash-lite|4-(argon|carbon|hydrogen|neon))"

# Provider, tiers or regions, models, factor. The first row that matches holds.
_TIERS = (
    ("google", "priority", f"{_GEMINI_TO_3_1}|gemini-3-[5-8]-flash", "1.8"),
    ("google", "batch", "gemini-3-[5-8]-flash", "0.5"),
    ("google", "flex", "gemini-3-[6-8]-flash", "0.5"),
    ("openai", "ultrafast", "gpt-6-astra|gpt-6-1-sol", "6"),
    ("xai", "batch", "grok-4-[67]", "0.8"),
)
_REGIONS = (
    ("anthropic", "us", _CLAUDE_FROM_4_6, "1.1"),
    ("anthropic", "us", f"{_CLAUDE_TO_4_1}|{_CLAUDE_4_5}", "1"),
    ("openai", "us|eu", _GPT_FROM_5_4, "1.1"),
    ("azure", "us", r"gpt-.*|o\d.*", "1.1"),
    ("google", ".+", f"{_CLAUDE_4_5}|{_CLAUDE_FROM_4_6}|{_GEMINI_REGIONAL}", "1.1"),
    ("google", ".+", f"{_CLAUDE_TO_4_1}|gemini-2-.*", "1"),
    ("aws", "us-gov.*", f"{_CLAUDE_4_5}|{_CLAUDE_FROM_4_6}|claude-3-.*", "1.2"),
    ("aws", ".+", f"{_CLAUDE_4_5}|{_CLAUDE_FROM_4_6}", "1.1"),
)


def tier_named(name: str) -> str:
    """Empty for the standard service."""
    tier = name.strip().casefold()
    return "" if tier in _STANDARD else "batch" if tier == "batches" else tier


def region_named(name: str) -> str:
    """Empty for a request that may run anywhere."""
    region = name.strip().casefold()
    return "" if region in _ANYWHERE else region


def for_tier(host: str, tier: str, family: str) -> Fraction | None:
    return _factor(_TIERS, host, tier, family)


def for_region(host: str, region: str, family: str) -> Fraction | None:
    return _factor(_REGIONS, host, region, family)


def _factor(
    table: tuple[tuple[str, str, str, str], ...], host: str, name: str, family: str
) -> Fraction | None:
    for provider, names, models, factor in table:
        if provider == host and re.fullmatch(names, name) and re.fullmatch(models, family):
            return Fraction(factor)
    return None
