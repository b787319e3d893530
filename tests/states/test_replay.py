"""The recorded terminal sessions, line by line, against their true states."""

import json
from itertools import pairwise

import pytest

from tests.support.terminals import lines_of, moment, true_state

PROMISED_SECONDS = 1.0
LEAST_SECONDS = 0.75
"""A state that lasted less than this need not have been shown."""


class Replay:
    def __init__(self, ledger, recorded, sources):
        self.ledger = ledger
        self.due = sorted((one for name in sources for one in recorded[name]), key=lambda d: d.t)

    def meter_at(self, t, name):
        while self.due and self.due[0].t <= t:
            delivery = self.due.pop(0)
            self.ledger.send(*delivery.events, now=moment(delivery.t))
        session = self.ledger.sessions.filter(name=name).first()
        return session and session.meter

    def state_at(self, t, name):
        return (meter := self.meter_at(t, name)) and true_state(meter)


def checkpoints(lines):
    """Each line, with the time by which its state must show."""
    for index, line in enumerate(lines):
        later = (one for one in lines[index + 1 :] if one["session"] == line["session"])
        until = next((one["t"] for one in later if one["state"] != line["state"]), float("inf"))
        # The agent's own word of a step can come a little before the line that notes it.
        # A launch is followed by a line for the moment at which the agent is up.
        if until - line["t"] >= LEAST_SECONDS and not line.get("step", "").startswith("launch"):
            yield min(line["t"] + PROMISED_SECONDS, until - 0.2), line


def misses(replay, agent):
    found = set()
    for t, line in sorted(checkpoints(lines_of(agent)), key=lambda pair: pair[0]):
        if (shown := replay.state_at(t, line["session"])) != line["state"]:
            step = line.get("step") or line["payload"].get("hook_event_name", "notify")
            found.add((step, line["state"], shown))
    return found


@pytest.mark.parametrize(
    ("agent", "sources"),
    [
        ("claude-code", "hooks"),
        ("claude-code", "hooks transcripts"),
        ("claude-code", "hooks registry"),
        ("claude-code", "hooks registry transcripts"),
        ("codex", "hooks"),
        ("codex", "hooks transcripts"),
    ],
)
def test_each_hook_leaves_the_true_state(ledger, recorded, agent, sources):
    replay = Replay(ledger, recorded[agent], sources.split())
    hooks = [line for line in lines_of(agent) if line["source"] == "hook"]
    shown = [replay.state_at(line["t"], line["session"]) for line in hooks]
    assert shown == [line["state"] for line in hooks]


def test_claude_code_with_hooks_and_a_watcher_is_always_right_within_a_second(ledger, recorded):
    replay = Replay(ledger, recorded["claude-code"], ["hooks", "registry", "transcripts"])
    assert misses(replay, "claude-code") == set()


def test_the_watcher_alone_misses_only_that_the_work_is_a_subagents(ledger, recorded):
    replay = Replay(ledger, recorded["claude-code"], ["registry", "transcripts"])
    assert {miss[1:] for miss in misses(replay, "claude-code")} <= {("background", "working")}


def test_claude_codes_hooks_alone_miss_only_what_fires_none(ledger, recorded):
    assert misses(Replay(ledger, recorded["claude-code"], ["hooks"]), "claude-code") == {
        ("grant", "working", "waiting_permission"),
        ("SIGKILL", "exited", "waiting_permission"),
        ("process gone", "exited", "waiting_permission"),
    }


def test_codexs_hooks_and_records_miss_only_what_neither_tells(ledger, recorded):
    """The watcher sees a grant and a kill in the processes, which are not recorded."""
    found = misses(Replay(ledger, recorded["codex"], ["hooks", "transcripts"]), "codex")
    assert {miss for miss in found if miss[2]} == {
        ("grant", "working", "waiting_permission"),
        ("SIGKILL to the terminal's process group", "exited", "idle"),
        # Its shared server keeps the session for another minute.
        ("/clear", "exited", "idle"),
        ("/exit", "exited", "idle"),
        ("process gone", "exited", "idle"),
        ("(nothing for 70 s)", "exited", "idle"),
    }
    assert {state for _, state, shown in found if not shown} == {"idle"}  # Before any prompt.


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_a_wait_names_its_tool_and_a_compaction_shows(ledger, recorded, agent):
    replay, named = Replay(ledger, recorded[agent], recorded[agent]), set()
    for line in lines_of(agent):
        if line["source"] == "hook":
            meter = replay.meter_at(line["t"], line["session"])
            named.add((meter.reason, meter.tool))
    question = "request_user_input" if agent == "codex" else "AskUserQuestion"
    assert named == {
        (None, ""),
        ("permission", "Bash"),
        ("question", question),
        ("compacting", ""),
        ("background", ""),
    }


@pytest.mark.parametrize("sources", ["registry transcripts", "hooks registry transcripts"])
def test_clear_is_no_turn(ledger, recorded, sources):
    replay = Replay(ledger, recorded["claude-code"], sources.split())
    lines = lines_of("claude-code")
    clear = next(line for line in lines if line.get("step") == "/clear")
    fresh = next(new for old, new in pairwise(lines) if old["session"] != new["session"])
    before = replay.meter_at(clear["t"], clear["session"])
    after = replay.meter_at(clear["t"] + 1, clear["session"])
    assert (after.outcome, after.turn_ended_at) == ("completed", before.turn_ended_at)
    assert replay.meter_at(clear["t"] + 1, fresh["session"]).turn_began_at is None


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_nothing_that_was_typed_or_run_is_sent(recorded, agent):
    sent = json.dumps([one.events for some in recorded[agent].values() for one in some])
    raw = json.dumps(lines_of(agent))
    for secret in ("Say hello", "touch a.txt", "Which barrel", "/scratch", "Oak"):
        assert secret in raw
        assert secret not in sent
