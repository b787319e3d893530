"""The board in a terminal."""

from datetime import UTC, datetime
from decimal import Decimal

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ullage.loose import Json
from ullage.meter_text import agent_label, band, bar, compact, money, turns

_COLOURS = {"critical": "bold red", "high": "red", "raised": "yellow", "normal": "green"}
_STATES = {"waiting": "bold yellow", "disconnected": "red", "working": ""}
_PIPED_WIDTH = 400
_WIDE = 120


def show(board: Json) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    counts = board["summary"]
    today = " + ".join(money(Decimal(cost), name) for name, cost in counts["cost_today"].items())
    strip = "{waiting} waiting on you · {near} near the limit · {disputed} disputed".format(
        **counts
    )
    console.print(_plain(f"{strip} · {today or '$0.00'} today"))
    if not board["items"]:
        console.print("No session has reported in the last 24 hours. `ullage doctor` may say why.")
        return
    listed = {session["id"] for session in board["items"]}
    rows = [_cells(session, session["parent"] in listed) for session in board["items"]]
    names = [n for n in rows[0] if console.width >= _WIDE or n not in ("Agent, model", "Read")]
    table = Table(box=None, pad_edge=False, header_style="dim")
    for name in names:
        table.add_column(
            name,
            no_wrap=True,
            max_width=max(console.width // 6, 14) if name in ("Session", "Agent, model") else None,
        )
    for row in rows:
        table.add_row(*(row[name] for name in names))
    console.print(table)
    if board["more"]:
        console.print(f"And {board['more']:,} more.")


def _cells(session: Json, nested: bool) -> dict[str, Text]:
    used, limit, left, cost = (session[name] for name in ("used", "limit", "turns_left", "cost"))
    context = _plain(" / ".join("–" if n is None else compact(n) for n in (used, limit["tokens"])))
    if used is not None and limit["tokens"]:
        percent = used * 100 // limit["tokens"]
        context = (
            Text(f"{bar(used / limit['tokens'], 8)} {percent:>3}% ", _COLOURS[band(percent)])
            + context
        )
    amount, currency = (
        (cost["estimated"], "USD") if cost["estimated"] else (cost["reported"], cost["currency"])
    )
    age = datetime.now(UTC) - datetime.fromisoformat(session["read_at"] or session["updated_at"])
    return {
        "Session": _plain("└ " * nested + session["label"]),
        "Agent, model": _plain(
            f"{agent_label(session['agent'] or '')} {session['model'] or ''}".strip()
        ),
        "State": Text(session["state"], _STATES.get(session["state"], "dim")),
        "Context": context,
        "Limit": Text(limit["origin"] + " ⚠" * bool(limit["disputed"] or session["warnings"])),
        "Left": Text(turns(left["low"], left["high"]) if left else ""),
        "Cost": _plain(money(Decimal(amount), currency) if amount else "–"),
        "Read": Text(f"{max(age.total_seconds(), 0) // 60:.0f} min ago", "dim"),
    }


def _plain(text: str) -> Text:
    """Senders choose these names, and must not reach the terminal with them."""
    return Text("".join(c if c.isprintable() else "?" for c in text))
