"""Meters and counts as short text."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from decimal import Decimal  # The status line loads this module, and shows no money.

BANDS = ((95, "critical"), (90, "high"), (75, "raised"))
_ADAPTERS = {"claude-agent-acp": "claude", "claude-code-acp": "claude-code", "codex-acp": "codex"}
_REASONS = {
    "waiting": {
        "permission": "It needs a permission.",
        "question": "It has asked you a question.",
        "dialog": "It has a dialog open.",
    },
    "working": {
        "compacting": "It is compacting its context.",
        "background": "A subagent is still working in the background.",
    },
}
_MCP_SERVER = re.compile(r"^mcp__.+?__(?=.)")
_EIGHTHS = " ▏▎▍▌▋▊▉"


def printable(text: str) -> str:
    """Others choose these names, and must not reach a terminal or a database with them."""
    return "".join(c if c.isprintable() else "?" for c in text)


def compact(value: int) -> str:
    for size, unit in ((10**12, "T"), (10**9, "B"), (10**6, "M"), (10**3, "K")):
        if value >= size:
            return f"{value / size:.4g}{unit}"
    return str(value)


def rough(value: int) -> str:
    return compact(round(value, 3 - len(str(value))))


def percent_of(used: int, limit: int) -> int:
    """Rounded down, so that 100% means full."""
    return used * 100 // limit


def bar(share: float, width: int = 10, mark: float | None = None) -> str:
    """`mark` is the share at which the agent compacts."""
    full, part = divmod(int(min(share, 1) * width * 8), 8)
    cells = ("█" * full + _EIGHTHS[part].strip()).ljust(width, "░")
    if mark is None:
        return cells
    place = min(int(mark * width), width - 1)
    return f"{cells[:place]}┃{cells[place + 1 :]}"


def band(percent: int) -> str:
    return next((name for floor, name in BANDS if percent >= floor), "normal")


def turns(low: int, high: int) -> str:
    if high == 0:
        return "<1 turn"
    if low >= 100:
        return "100+ turns"
    span = str(low) if low == high else f"{low}+" if high > 200 else f"{low}–{high}"
    return f"{span} turn{'s' * (high > 1)}"


def is_too_wide(low: int, high: int) -> bool:
    """Whether a range of turns says less than the tokens left do, as 2 to 19 does."""
    return high - low > 5 and high > 3 * low


def what_is_left(tokens: int | None, low: int | None = None, high: int | None = None) -> str:
    if low is not None and high is not None and (tokens is None or not is_too_wide(low, high)):
        return turns(low, high)
    return "" if tokens is None else f"{rough(tokens)} token{'s' * (tokens != 1)}"


def cost_text(amounts: dict[str, "Decimal"], *, partial: bool, estimated: bool = False) -> str:
    """Currencies side by side. ≥ marks a cost that leaves something out, and ≈ an estimate."""
    text = " + ".join(money(amount, currency) for currency, amount in sorted(amounts.items()))
    return ("≥ " if partial else "≈ " if estimated else "") + text


def money(amount: "Decimal", currency: str) -> str:
    text = f"{amount:,.2f}" if amount * 10 >= 1 or not amount else f"{amount:.3f}"
    return f"${text}" if currency == "USD" else f"{text} {currency}"


def state_labels(
    state: str, outcome: str | None, *, budget_spent: bool, quota_is_back: bool | None = None
) -> list[str]:
    """The state and what else is amiss. Why a session has stopped says more than `idle`.

    `quota_is_back` is None unless its quota stopped it.
    """
    failure = {None: "failed", False: "out of quota", True: "quota is back"}[quota_is_back]
    labels = [failure] if outcome == "failed" and state in ("idle", "closed") else []
    if budget_spent and state != "closed":
        labels.append("budget spent")
    return labels if labels and state == "idle" else [state, *labels]


def agent_label(name: str) -> str:
    """`@agentclientprotocol/claude-agent-acp` is `claude` to the people who run it."""
    return _ADAPTERS.get(name.rpartition("/")[2], name)


def state_detail(state: str, reason: str | None, tool: str | None) -> str:
    """What a session waits for or works at, in the room that a row has."""
    tool = _MCP_SERVER.sub("", tool or "")
    if reason not in _REASONS.get(state, ()):
        return tool if state == "waiting" else ""
    if reason == "permission" and tool:
        return f"permission: {tool}"
    return "subagent running" if reason == "background" else str(reason)


def state_sentence(state: str, reason: str | None, tool: str | None) -> str:
    if state == "waiting" and tool and reason in ("permission", None):
        return f"It needs {'permission' if reason else 'you'} to use {tool}."
    return _REASONS.get(state, {}).get(reason or "", "")


def duration(seconds: float) -> str:
    minutes = int(seconds // 60)
    if minutes < 2:
        return f"{int(seconds)} s"
    return f"{minutes} minutes" if minutes < 120 else f"{minutes // 60} h {minutes % 60} min"
