"""`ullage statusline`, which Claude Code runs often and waits for."""

import json
import os
import sys
from pathlib import Path

import click

from ullage import wire
from ullage.client import health, spent_budget
from ullage.client.account_labels import AccountLabels, UnreadableLabels, labelled
from ullage.client.choices import Choices, UnreadableChoices
from ullage.client.quick_post import report
from ullage.commands.status_probe import StatusProbe
from ullage.json_fields import Json, mapping, text
from ullage.sources.claude_code.status_line import Status

MAX_INPUT_BYTES = 1024 * 1024


@click.command()
@click.option("--quiet", is_flag=True, help="Print only trouble, below another status line.")
def statusline(quiet: bool = False) -> None:
    """Print a meter for Claude Code's status line, and report the window's true size."""

    try:
        given = mapping(json.loads(sys.stdin.buffer.read(MAX_INPUT_BYTES)))
        status = Status(given)
    except (ValueError, RecursionError) as error:
        # Claude Code shows standard output, and only of a command that succeeds.
        click.echo("\n" * quiet + f"ullage: cannot read Claude Code's status JSON ({error})")
        return
    try:
        events, trouble = _chosen(status, given, Choices.load()), health.trouble()
    except UnreadableLabels:
        events, trouble = [], "accounts.json is unreadable"
    except UnreadableChoices:
        events, trouble = [], "choices.json is unreadable"
    if probe := StatusProbe.of(events):
        events += probe.events(status.used)
        status.served = probe.record.served if probe.record else None
    if events:
        report(events, child=spent_budget.__name__)
        if spent_budget.is_noted(events[0]["session"]):
            trouble = ", ".join(filter(None, ["budget spent", trouble]))
    trouble = trouble and f"ullage: {trouble}"
    if not quiet:
        click.echo(" · ".join(filter(None, [str(status), trouble])).encode())
    elif trouble:
        # The other status line may not have ended its line.
        click.echo(f"\n{trouble}".encode())
    if probe:
        probe.start_if_due(status.used)


def _chosen(status: Status, given: Json, choices: Choices) -> list[Json]:
    workspace = mapping(given.get("workspace"))
    folders = (workspace.get("project_dir"), workspace.get("current_dir"), given.get("cwd"))
    if any(choices.excludes(text(folder)) for folder in folders):
        return []
    title = text(given.get("session_name")) if choices.titles else None
    named = {"title": title[: wire.MAX_TITLE_LENGTH]} if title else {}
    events = [event | named if event["type"] == "open" else event for event in status.events()]
    place = text(given.get("transcript_path")) or os.environ.get("CLAUDE_CONFIG_DIR")
    return labelled(events, AccountLabels.load().of(Path(place or Path.home() / ".claude")))
