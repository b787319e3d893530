"""The board in a terminal."""

from datetime import UTC, datetime
from decimal import Decimal

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ullage import quota_text
from ullage.json_fields import Json
from ullage.meter_text import (
    agent_label,
    band,
    bar,
    cost_text,
    money,
    percent_of,
    printable,
    rough,
    state_detail,
    state_labels,
    what_is_left,
)

_COLOURS = {"critical": "bold red", "high": "red", "raised": "yellow", "normal": "green"}
_STATES = {"waiting": "bold yellow", "disconnected": "red", "working": ""}
_STATES |= {"failed": "bold red", "budget spent": "bold red"}
_STATES |= {"out of quota": "bold red", "quota is back": "bold green"}
_STRIP = (
    "{waiting} waiting on you{new} · {near} near the limit · {disputed} disputed · {today} today"
)
_DROPPED_FIRST = ("Source", "Model, agent", "Updated", "Branch", "Tokens", "Cost", "Left", "Limit")
_LONGEST_NAME = 32

_moment = datetime.fromisoformat


def show(board: Json) -> None:
    console, counts = Console(highlight=False), board["summary"]
    if not console.is_terminal:
        console.width = 1_000
    today = " + ".join(money(Decimal(cost), name) for name, cost in counts["cost_today"].items())
    today = "≥ " * counts["unpriced_today"] + (today or "$0.00")
    new = f" · {counts['finished']} finished" if counts.get("finished") else ""
    console.print(_plain(_STRIP.format(**counts, today=today, new=new), None))
    for name in board.get("refused_tokens", ()):
        console.print(_plain(f"The token “{name}” is refused.", None), style="bold red")
    for source in board.get("stopped_watchers", ()):
        stopped = _plain(f"The watcher on {source} has stopped reporting.", None)
        console.print(stopped, style="yellow")
    if quotas := board.get("quotas"):
        console.print(_quota_table(quotas))
    if not board["items"]:
        console.print("No session has reported in the last 24 hours. `ullage doctor` may say why.")
        return

    listed = {session["id"] for session in board["items"]}
    spent = board.get("budget_spent", ())  # An older server does not say.
    rows = [_cells(one, one["parent"] in listed, one["id"] in spent) for one in board["items"]]
    widths = {name: max(len(name), *(row[name].cell_len for row in rows)) + 2 for name in rows[0]}
    if not any(row["Branch"] for row in rows):
        del widths["Branch"]
    # Whole columns go, since a cut one could lose the very mark that matters.
    for name in _DROPPED_FIRST:
        if sum(widths.values()) - 2 > console.width:
            widths.pop(name, None)
    if (excess := sum(widths.values()) - 2 - console.width) > 0:
        for row, session in zip(rows, board["items"], strict=True):
            room = widths["Session"] - 2 - excess
            row["Session"] = _name(session, session["parent"] in listed, room)
    table = Table(*widths, box=None, pad_edge=False, header_style="dim")
    for row in rows:
        table.add_row(*(row[name] for name in widths))
    console.print(table)
    if any(session.get("compacts_at") for session in board["items"]):
        console.print("┃ marks where the agent compacts.", style="dim")
    if board["more"]:
        console.print(f"And {board['more']:,} more.")


def _quota_table(quotas: list[Json]) -> Table:
    table = Table.grid(padding=(0, 2))
    for fixed in (False, True, False):
        table.add_column(no_wrap=fixed, overflow="fold")
    for quota in quotas:
        used, out, level = quota["used_percent"], quota["runs_out"], Text("unknown", "dim")
        if used is not None:
            drawn = f"{bar(used / 100, 8)} {quota_text.percent(used):>4}"
            level = Text(drawn, _COLOURS[band(int(used))])
        span = (_moment(out["earliest"]), _moment(out["latest"])) if out else None
        outlook = quota_text.outlook(used, _moment(quota["resets_at"]), span, _local_time)
        note = Text(outlook, "yellow" if out else "") + Text(
            f" · as of {_age(quota['as_of'])}", "dim"
        )
        if quota["doubt"]:
            note += Text(f" · {_plain(quota['doubt'], None)}", "yellow")
        table.add_row(_plain(quota["label"], 48), level, note)
    return table


def _local_time(moment: datetime) -> str:
    return quota_text.local_time(moment, datetime.now(UTC))


def _cells(session: Json, nested: bool, budget_spent: bool) -> dict[str, Text]:
    used, limit, left = session["used"], session["limit"], session["turns_left"]
    # An older server sends neither.
    point, room = session.get("compacts_at"), session.get("tokens_left")
    context = Text()
    if used is not None and limit["tokens"]:
        percent = percent_of(used, limit["tokens"])
        drawn = bar(used / limit["tokens"], 8, point and point / limit["tokens"])
        full_at = used + room if room else point or limit["tokens"]
        context = Text(f"{drawn} {percent:>3}%", _COLOURS[band(percent_of(used, full_at))])
    return {
        "Session": _name(session, nested),
        "Branch": _plain("" if nested else session.get("branch") or "", 22),
        "Source": _plain("" if nested else session["source"]),
        "Model, agent": _plain(f"{session['model'] or ''} {agent_label(session['agent'] or '')}"),
        "State": _state(session, budget_spent),
        "Context": context,
        "Tokens": Text(" / ".join("–" if n is None else rough(n) for n in (used, limit["tokens"]))),
        "Limit": _limit(session),
        "Left": Text(what_is_left(room, left["low"], left["high"]) if left else what_is_left(room)),
        "Cost": _plain(_cost(session["cost"]), None),
        "Updated": Text(_age(session["read_at"] or session["updated_at"]), "dim"),
    }


def _limit(session: Json) -> Text:
    limit = session["limit"]
    origin = limit["origin"] + ", unverified" * limit.get("unverified", False)
    return Text(origin + " ⚠" * bool(limit["disputed"] or session["warnings"]))


def _name(session: Json, nested: bool, room: int = _LONGEST_NAME) -> Text:
    """The label gives way, and never what tells it from a twin."""
    after = Text(f" {_plain(session['short_id'])}" if session.get("short_id") else "", "dim")
    label = "└ " * nested + session["label"] + " (fork)" * bool(session["forked_from"])
    return _plain(label, max(min(room - after.cell_len, 22), 1)) + after


def _state(session: Json, budget_spent: bool) -> Text:
    back = session.get("quota_is_back")
    labels = state_labels(
        session["state"], session["outcome"], budget_spent=budget_spent, quota_is_back=back
    )
    shown = [Text(label, _STATES.get(label, "dim")) for label in labels]
    if detail := state_detail(session["state"], session.get("reason"), session.get("tool")):
        shown.insert(1, _plain(detail, 24))
    if session.get("resets_at") and not back:
        shown.append(Text(f"until {_local_time(_moment(session['resets_at']))}"))
    if overflow := session.get("overflow"):
        shown.append(Text(printable(overflow), "bold red"))
    if session.get("unseen"):
        shown.append(Text("new" if session["outcome"] == "failed" else "finished", "bold green"))
    return Text(", ").join(shown)


def _cost(cost: Json) -> str:
    # An older server gives no total.
    if total := cost.get("total", {"USD": cost["estimated"]} if cost["estimated"] else {}):
        is_partial = bool(cost.get("lower_bound") or cost["unpriced_models"])
        amounts = {currency: Decimal(amount) for currency, amount in total.items()}
        return cost_text(amounts, partial=is_partial, estimated=bool(cost["estimated"]))
    if cost["reported"]:
        return money(Decimal(cost["reported"]), cost["currency"])
    return "unpriced" if cost["unpriced_models"] else "–"


def _age(moment: str) -> str:
    seconds = (datetime.now(UTC) - _moment(moment)).total_seconds()
    for size, unit in ((86400, "d"), (3600, "h"), (60, "min")):
        if seconds >= size:
            return f"{seconds // size:.0f} {unit} ago"
    return "just now"


def _plain(text: str, width: int | None = _LONGEST_NAME) -> Text:
    """Senders choose these names, and must not reach the terminal with them."""
    shown = Text(printable(text.strip()))
    if width:
        shown.truncate(width, overflow="ellipsis")
    return shown
