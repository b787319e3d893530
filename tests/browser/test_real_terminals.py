"""Somebody works in the real Claude Code or Codex, and watches the board."""

import json
import re

import pytest
from playwright.sync_api import expect

from sessions_app.pages.telemetry import recipes
from tests.support import eventually
from tests.support.quotas import gauges, minutes_of, moment, only
from tests.support.real_agents import ENTER, ESCAPE, Machine
from tests.support.scripted_model import OUTPUT, ScriptedModel

pytestmark = pytest.mark.timeout(400)

UNTIL_LET_GO = "touch started; until [ -e go ]; do sleep 0.1; done"
OPTIONS = [{"label": wood, "description": wood} for wood in ("Oak", "Steel")]
QUESTION = {"question": "Which barrel?", "header": "Barrel", "options": OPTIONS}


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model
        model.shutdown()


@pytest.fixture
def machine(unstarted_server, model):
    yield (machine := Machine(unstarted_server.folder, model))
    for terminal in machine.terminals:
        print(terminal.text)  # Shown if the test has failed.
        terminal.kill()


@pytest.fixture
def server(unstarted_server, machine):
    return unstarted_server.start("--watch")


@pytest.fixture
def board_says(page):
    def check(pattern):
        row = page.locator("#list tbody tr:not(.is-closed) .doing")
        expect(row).to_have_text(re.compile(rf"^\s*{pattern}"), timeout=30_000)

    return check


def set_up(server, *options):
    result = server.run("setup", "--yes", "--no-service", *options)
    assert result.returncode == 0, result.stdout + result.stderr


def states(api):
    return sorted(session["state"] for session in api.get("/sessions")["items"])


def assert_exact(server, api, model):
    def counted():
        total = api.get("/usage")["total"]
        return total["input"], total["output"]

    eventually(lambda: counted()[0] >= sum(model.served))
    assert counted() == (sum(model.served), OUTPUT * len(model.served))
    server.assert_exact()


@pytest.mark.parametrize("sources", ["the watcher alone", "every source at once"])
def test_claude_code(server, api, machine, model, board_says, sources):
    if has_hooks := sources == "every source at once":
        machine.claude_settings.write_text(recipes(server.url, api.token)["claude_code"])
        set_up(server)
    claude = machine.claude()
    board_says("idle")

    claude.enter("Rack the wine")
    board_says("working")
    model.answer(10_000, tool=("Bash", {"command": UNTIL_LET_GO}))
    board_says("waiting permission: Bash")
    claude.choose("1", "Do you want")
    board_says("working")  # No hook fires until the command ends.
    (machine.project / "go").touch()
    model.answer(
        11_000, tool=("AskUserQuestion", {"questions": [QUESTION | {"multiSelect": False}]})
    )
    board_says("waiting question")
    claude.choose(ENTER, "enter to select")
    board_says("working")
    model.answer(12_000)
    board_says("idle finished")
    if has_hooks:
        claude.shows(r"6% 12\.01K / 200K")
        assert api.get("/sessions")["items"][0]["limit"]["origin"] == "agent"

    claude.enter("Bottle it")
    model.answer(13_000, tool=("Bash", {"command": "touch bottle"}))
    board_says("waiting permission: Bash")
    claude.choose(ESCAPE, "Do you want")
    board_says("idle")

    claude.enter("Label it")
    model.answer(fails=True)
    board_says("failed")
    model.is_down = False

    claude.enter("/compact")
    board_says("working compacting")
    model.answer(14_000, "<summary>The wine is racked.</summary>")
    board_says("idle")

    claude.enter("/clear")
    eventually(lambda: states(api) == ["closed", "idle"])
    claude.enter("Open a bottle")
    model.answer(15_000, tool=("Bash", {"command": "touch glass"}))
    board_says("waiting permission: Bash")
    assert_exact(server, api, model)
    claude.kill()
    eventually(lambda: states(api) == ["closed", "closed"])
    assert_exact(server, api, model)


def test_codex(server, api, machine, model, board_says):
    def asks_to_run(command):
        call = {"cmd": command, "sandbox_permissions": "require_escalated", "justification": "?"}
        return "exec", f"text(await tools.exec_command({json.dumps(call)}))"

    with machine.codex_settings.open("a") as settings:
        settings.write(recipes(server.url, api.token)["codex"])
    set_up(server)
    codex = machine.codex("--no-daemon")

    codex.enter("Rack the wine")
    board_says("working")
    model.answer(10_000, tool=asks_to_run(UNTIL_LET_GO))
    board_says("waiting permission: Bash")
    codex.choose("y", "Would you like")
    board_says("working")  # No hook fires until the command ends.
    (machine.project / "go").touch()
    model.answer(11_000)
    board_says("idle finished")

    codex.enter("Bottle it")
    model.answer(12_000, tool=asks_to_run("touch bottle"))
    board_says("waiting permission: Bash")
    codex.choose(ESCAPE, "Would you like")
    board_says("idle")

    codex.enter("Label it")
    model.answer(fails=True)
    board_says("failed")  # No hook fires for this either.
    model.is_down = False

    codex.enter("/compact")
    board_says("working compacting")
    model.answer(13_000, "The wine is racked.")
    board_says("idle")
    codex.enter("/exit")
    eventually(lambda: states(api) == ["closed"])

    codex = machine.codex("--no-daemon", "resume", "--last")
    codex.enter("Open a bottle")
    model.answer(14_000, tool=asks_to_run("touch glass"))
    board_says("waiting permission: Bash")
    codex.kill()
    eventually(lambda: states(api) == ["closed"])
    assert_exact(server, api, model)


def test_claude_code_on_a_plan_that_runs_out(server, api, machine, model, board_says, page):
    def allowance(used, status):
        said = {"status": status, "reset": reset, "representative-claim": "five_hour"}
        said |= {"5h-utilization": used, "5h-reset": reset, "5h-status": status}
        said |= {"7d-utilization": 0.4, "7d-reset": reset + 86_400}
        model.plan_headers = {f"anthropic-ratelimit-unified-{k}": v for k, v in said.items()}

    reset = int(moment(120).timestamp())
    set_up(server)
    claude = machine.claude(on_a_plan=True)
    for turn, used in enumerate((0.25, 0.5), 1):
        allowance(used, "allowed")
        claude.enter("Rack the wine")
        model.answer(10_000 * turn)
        expect(page.locator(".quota").first).to_contain_text(f"{used:.0%} used", timeout=30_000)
        board_says("idle finished")
    claude.shows("5-hour 50%")
    eventually(lambda: gauges(api)[0]["sessions"])
    assert (gauges(api)[0]["sessions"][0]["percent"], gauges(api)[1]["used_percent"]) == (25, 40)

    allowance(1, "rejected")
    model.refusal = {"type": "rate_limit_error", "message": "Used up"}
    claude.enter("Bottle it")
    board_says("out of quota until")
    assert minutes_of(api.get("/sessions")["items"][0]["resets_at"]) == 120


def test_codex_on_a_plan_that_runs_out(server, api, machine, model, board_says, page):
    def allowance(used):
        said = {"used-percent": used, "window-minutes": 300, "reset-at": reset}
        model.plan_headers = {f"x-codex-primary-{name}": value for name, value in said.items()}

    reset = int(moment(120).timestamp())
    codex = machine.codex()
    for turn, used in enumerate((25, 50), 1):
        allowance(used)
        codex.enter("Rack the wine")
        model.answer(10_000 * turn)
        expect(page.locator(".quota")).to_contain_text(f"{used}% used", timeout=30_000)
        board_says("idle finished")
    assert (only(api)["sessions"][0]["percent"], only(api)["elsewhere"]) == (25, 25)

    allowance(100)
    model.refusal = {"type": "usage_limit_reached", "message": "Used up", "resets_at": reset}
    codex.enter("Bottle it")
    board_says("out of quota until")
    expect(page.locator(".quota")).to_contain_text("used up until")
    assert_exact(server, api, model)


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_guard_stops_a_tool_and_then_a_prompt(server, api, machine, model, board_says, agent):
    def touches(name):
        if agent == "claude":
            return "Bash", {"command": f"touch {name}"}
        call = {"cmd": f"touch {name}"}
        return "exec", f"text(await tools.exec_command({json.dumps(call)}))"

    set_up(server, "--guard")
    if agent == "claude":
        terminal = machine.claude("--allowedTools", "Bash")
    else:
        terminal = machine.codex("--no-daemon", "--sandbox", "danger-full-access")
    terminal.enter("Rack the wine")
    model.answer(10_000, tool=touches("allowed"))
    eventually((machine.project / "allowed").exists, 60)
    eventually(lambda: api.spent()[0])
    api.http.post("/budgets", json={"period": "month", "tokens": 5_000}).raise_for_status()
    model.answer(11_000, tool=touches("refused"))
    terminal.shows("Stopped by Ullage")
    if agent == "codex":  # Its model is told why, and ends the turn itself.
        model.answer(12_000)
    board_says("(idle|budget spent)")
    terminal.enter("Bottle it")
    terminal.shows("(?s)(blocked by hook|Blocked by hook.*Bottle it|Bottle it.*Blocked by hook)")
    assert not (machine.project / "refused").exists()
    assert_exact(server, api, model)
