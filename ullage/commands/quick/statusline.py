"""`ullage statusline`, which Claude Code runs often and waits for."""

import json
import os
import sys
from pathlib import Path

from ullage import wire
from ullage.client import choices_file, health, labels_file, spent_budget
from ullage.client.loopback import is_local
from ullage.client.quick_post import report
from ullage.commands.quick.streams import say
from ullage.json_fields import Json, mapping, text
from ullage.sources.claude_code.status_line import Status

MAX_INPUT_BYTES = 1024 * 1024


def run(*, quiet: bool) -> None:
    try:
        given = mapping(json.loads(sys.stdin.buffer.read(MAX_INPUT_BYTES)))
        status = Status(given)
    except (ValueError, RecursionError) as error:
        # Claude Code shows standard output, and only of a command that succeeds.
        say("\n" * quiet + f"ullage: cannot read Claude Code's status JSON ({error})")
        return
    try:
        events, trouble = _chosen(status, given, choices_file.read()), health.trouble()
    except labels_file.UnreadableLabels:
        events, trouble = [], "accounts.json is unreadable"
    except choices_file.UnreadableChoices:
        events, trouble = [], "choices.json is unreadable"
    probe = None
    if is_local(os.environ.get("ANTHROPIC_BASE_URL", "").strip()):
        from ullage.commands.status_probe import StatusProbe

        probe = StatusProbe.of(events)
    if probe:
        events += probe.events(status.used)
        status.served = probe.record.served if probe.record else None
    if events:
        report(events, wait=False, child=spent_budget.__name__)
        if spent_budget.is_noted(events[0]["session"]):
            trouble = ", ".join(filter(None, ["budget spent", trouble]))
    trouble = trouble and f"ullage: {trouble}"
    if not quiet:
        say(" · ".join(filter(None, [str(status), trouble])))
    elif trouble:
        # The other status line may not have ended its line.
        say(f"\n{trouble}")
    if probe:
        probe.start_if_due(status.used)


def _chosen(status: Status, given: Json, choices: Json) -> list[Json]:
    workspace = mapping(given.get("workspace"))
    folders = (workspace.get("project_dir"), workspace.get("current_dir"), given.get("cwd"))
    if any(choices_file.excludes(choices["exclude"], text(folder)) for folder in folders):
        return []
    title = text(given.get("session_name")) if choices["titles"] else None
    named = {"title": title[: wire.MAX_TITLE_LENGTH]} if title else {}
    events = [event | named if event["type"] == "open" else event for event in status.events()]
    place = text(given.get("transcript_path")) or os.environ.get("CLAUDE_CONFIG_DIR")
    account = labels_file.label_of(Path(place or Path.home() / ".claude"), labels_file.read())
    return labels_file.labelled(events, account)
