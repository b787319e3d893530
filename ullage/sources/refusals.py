"""Reading the window out of an error that refuses a prompt as too long. Only numbers come out.

Agents and gateways wrap a server's error in their own, so it is searched as text.
"""

import json
import re

from ullage.json_fields import Json
from ullage.wire import MAX_TOKENS

SEARCHED_CHARACTERS = 20_000

_NUMBER = r"(?:\d{1,3}(?:,\d{3}){1,3}|\d{1,12})(?!\d)"
_QUOTE = r"\\{0,7}[\"']?"


def _compiled(*patterns: str) -> list[re.Pattern[str]]:
    """LIMIT and PROMPT stand for those figures, and ANY for another."""
    names = {"LIMIT": f"(?P<limit>{_NUMBER})", "PROMPT": f"(?P<prompt>{_NUMBER})", "ANY": _NUMBER}
    filled = (re.sub("|".join(names), lambda word: names[word[0]], one) for one in patterns)
    return [re.compile(one, re.IGNORECASE | re.ASCII) for one in filled]


_REFUSALS = _compiled(
    # llama.cpp
    r"\(PROMPT tokens\) (?:exceeds the available|is larger than the max) context size \(LIMIT",
    rf"exceed_context_size_error.{{0,300}}?n_ctx{_QUOTE}: ?LIMIT",
    # OpenAI, vLLM, SGLang and OpenRouter
    r"maximum context length (?:is |of |\()LIMIT",
    r"exceeds? the configured limit of LIMIT tokens",
    r"context length is only LIMIT",
    # vLLM's engine
    r"prompt \((?:total )?length PROMPT\) is longer than the maximum model length of LIMIT",
    r"prompt \(PROMPT tokens\) is too long and exceeds limit of LIMIT",
    # SGLang
    r"\(PROMPT tokens\) is longer than the model\\{0,7}'s context length \(LIMIT",
    r"length \(PROMPT tokens\) exceeds the maximum allowed length \(LIMIT",
    # LiteLLM's own check
    r"max input tokens=LIMIT, got=PROMPT",
    # Anthropic, and Claude Code's rewording
    r"too long: PROMPT tokens (?:>|\\{1,8}u003e) LIMIT maximum",
    r"exceed context limit: PROMPT \+ ANY (?:>|\\{1,8}u003e) LIMIT",
    r"the request is ~PROMPT tokens \(limit LIMIT",
    # Gemini
    r"input token count (?:\(PROMPT\) )?exceeds the maximum number of tokens allowed \(?LIMIT",
    r"token count is PROMPT but model only supports up to LIMIT",
    # Copilot, LM Studio and TGI
    r"prompt token count of PROMPT exceeds the limit of LIMIT",
    r"n_keep: PROMPT ?>= n_ctx: LIMIT",
    r"context length of only LIMIT tokens",
    r"`inputs` must have less than LIMIT tokens\. Given: PROMPT",
    r"`max_new_tokens` must be <= LIMIT\. Given: PROMPT",
    # With no figure
    r"context_length_exceeded|context_?window_?exceeded|contextoverflowerror|prompt is too long",
    r"exceeds the (?:context (?:window|length)|available context size)",
)
_PROMPTS = _compiled(
    rf"n_prompt_tokens{_QUOTE}: ?PROMPT",
    r"[( ]PROMPT (?:tokens )?(?:in|from|of) (?:the |your )?(?:input messages|messages|prompt|text)",
    r"messages resulted in PROMPT",
    r"(?:has|contains|passed) (?P<more>at least )?PROMPT input tokens",
    r"input length \(PROMPT\)",
    r"you requested PROMPT tokens in the input",
)


def overflow_in(error: object) -> Json | None:
    """The fields of an `overflow` event, perhaps none. None for any other error."""
    words = error if isinstance(error, str) else json.dumps(error, default=str)
    if len(words) > SEARCHED_CHARACTERS:  # Some errors quote the prompt, before or after.
        words = f"{words[: SEARCHED_CHARACTERS // 2]} {words[-SEARCHED_CHARACTERS // 2 :]}"
    if not (refusal := _first(_REFUSALS, words)):
        return None
    said = refusal if refusal.get("prompt") else _first(_PROMPTS, words) or {}
    figures = {"limit": _tokens(refusal.get("limit")), "prompt": _tokens(said.get("prompt"))}
    found: Json = {name: tokens for name, tokens in figures.items() if tokens}
    return found | {"lower_bound": True} if said.get("more") and "prompt" in found else found


def _first(patterns: list[re.Pattern[str]], words: str) -> dict[str, str] | None:
    found = next(filter(None, (pattern.search(words) for pattern in patterns)), None)
    return found and {"all": found[0], **found.groupdict("")}


def _tokens(digits: str | None) -> int | None:
    tokens = int((digits or "0").replace(",", ""))
    return tokens if tokens <= MAX_TOKENS else None
