"""The recorded terminal sessions, as each source would have reported them."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

import pytest

from tests.support import DATA
from tests.support.transcripts import rows_of, written
from ullage.client.choices import Choices
from ullage.commands.live_states import POLL_SECONDS
from ullage.sources.agents import start_reading
from ullage.sources.hooks import EVENTS
from ullage.sources.hooks.payloads import events_of
from ullage.sources.records import jsonl
from ullage.sources.running.changes import Changes
from ullage.sources.running.sessions import Sessions

SAMPLES = {"claude-code": DATA / "hooks" / "claude_code", "codex": DATA / "hooks" / "codex"}


class Delivery(NamedTuple):
    t: float
    events: list


def moment(t):
    return datetime.fromtimestamp(t, UTC)


def lines_of(agent):
    return [line for line in rows_of(SAMPLES[agent] / "events.ndjson") if line["session"]]


@contextmanager
def a_process():
    process = subprocess.Popen([sys.executable, "-S", "-c", "input()"], stdin=subprocess.PIPE)
    with process:
        try:
            yield process
        finally:
            process.kill()


def from_hooks(agent):
    hooks = (line for line in lines_of(agent) if line["source"] == "hook")
    return [
        Delivery(line["t"], events_of(agent, line["payload"], moment(line["t"]).isoformat()))
        for line in hooks
        if line["payload"]["hook_event_name"] in EVENTS[agent]
    ]


def from_transcripts(agent, folder):
    deliveries = []
    for source in sorted(SAMPLES[agent].rglob("*.jsonl")):
        path, rows = folder / source.relative_to(SAMPLES[agent]), rows_of(source)
        cursor, t = None, 0
        for count, row in enumerate(rows, 1):
            written(path, *rows[:count])
            if "timestamp" in row:
                t = max(t, datetime.fromisoformat(row["timestamp"]).timestamp() + 0.2)
            if t and (cursor := cursor or start_reading(path)):
                cursor.expect_more()
                deliveries.append(Delivery(t, _read_at(t, cursor, path)))
    return [one for one in deliveries if one.events]


def _read_at(t, cursor, path):
    """On the recording's clock, since a turn that is a day old counts as abandoned."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jsonl, "ago", lambda seconds: moment(t - seconds).isoformat())
        return [event for some in cursor.read(path, pytest.fail) for event in some]


def from_registry(folder):
    """With real files and a real process, but on the recording's clock."""
    steps = rows_of(SAMPLES["claude-code"] / "registry.ndjson")
    killed_at = next(one["t"] for one in lines_of("claude-code") if one.get("step") == "SIGKILL")
    (folder / "sessions").mkdir(parents=True)
    sessions, changes = Sessions([folder / "projects"]), Changes({})
    deliveries, now = [], steps[0]["t"]
    with a_process() as process:
        while now < killed_at + 1:
            now += POLL_SECONDS
            while steps and steps[0]["t"] <= now:
                _apply(steps.pop(0), folder / "sessions", process)
            if now > killed_at:
                process.kill()
                process.wait()
            changes.take_in(sessions.survey(), now)
            if events := changes.events(Choices()):
                deliveries.append(Delivery(now, events))
            changes.confirm()
    return deliveries


def _apply(step, folder, process):
    path = folder / step["file"]
    if step["payload"] is None:
        path.unlink()
        return
    here = {"pid": process.pid, "procStart": start_of(process.pid), "pidDomain": None}
    path.write_text(json.dumps(step["payload"] | here))
    os.utime(path, (step["t"], step["t"]))


def start_of(pid):
    """As Claude Code notes it on Linux."""
    if sys.platform != "linux":
        pytest.skip("the recording was made on Linux")
    with open(f"/proc/{pid}/stat") as status:  # noqa: PTH123
        return status.read().rpartition(")")[2].split()[19]


def true_state(meter):
    """In the recordings' words."""
    if meter.state == "waiting":
        return f"waiting_{meter.reason}"
    if meter.state == "idle" and meter.outcome == "failed":
        return "failed"
    if meter.state == "working" and meter.reason == "background":
        return "background"
    return "exited" if meter.state == "closed" else meter.state
