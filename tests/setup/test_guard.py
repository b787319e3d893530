"""The budget guard and the status line, through the commands that `ullage setup` wrote."""

import json

import pytest

from sessions_app.models import PeriodBudget
from tests.support import eventually, free_port
from tests.support.ledger import request

PROMPT = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": "/work/shop"}


def guards(laptop, path):
    return {e: c for e, commands in laptop.hooks(path).items() for c in commands if " guard " in c}


def test_the_guard_is_opt_in_stays_until_taken_off_and_is_undone(laptop):
    laptop.claude.write_text(original := '{"model": "opus"}')
    laptop.setup()
    plain = laptop.claude.read_text()
    assert guards(laptop, laptop.claude) == {}
    assert "once a budget is spent" in laptop.setup("--guard")
    laptop.setup()
    for path in (laptop.claude, laptop.codex):
        assert list(guards(laptop, path)) == ["UserPromptSubmit", "PreToolUse"]
    laptop.setup("--no-guard")
    assert laptop.claude.read_text() == plain
    laptop.setup("--guard")
    laptop.setup("--undo")
    assert (laptop.claude.read_text(), laptop.codex.exists()) == (original, False)


def test_a_spent_budget_is_shown_and_stops_a_prompt(laptop, server, api):
    laptop.setup("--guard", "--exclude", "hobby", "--url", server.url, "--token", api.token)
    guard = guards(laptop, laptop.claude)["UserPromptSubmit"]
    status = {"session_id": "s", "model": {"id": "m"}, "context_window": {"context_window_size": 9}}
    api.http.post("/budgets", json={"period": "month", "tokens": 100})
    assert laptop.shell(guard, PROMPT).stdout == ""
    api.send(request("r", 100, "earlier"))
    said = json.loads(eventually(lambda: laptop.shell(guard, PROMPT).stdout))
    assert (said["decision"], "monthly budget of 100 tokens" in said["reason"]) == ("block", True)
    assert laptop.shell(guard, PROMPT | {"cwd": "/work/hobby"}).stdout == ""
    eventually(lambda: "ullage: budget spent" in laptop.shell(laptop.status_line, status).stdout)
    PeriodBudget.objects.all().delete()
    eventually(lambda: "budget" not in laptop.shell(laptop.status_line, status).stdout)


@pytest.mark.parametrize(
    "fault", ["away", "hung", (500, "no"), (401, {}), "<html>", {"stop": "no"}]
)
def test_it_fails_open(laptop, mock_provider, fault):
    laptop.setup("--guard")
    mock = mock_provider({"/api/v1/budget": fault})
    if fault == "hung":
        mock.routes["/api/v1/budget"] = {"stop": True, "reason": "too late"}
        mock.hold()
    url = f"http://127.0.0.1:{free_port()}" if fault == "away" else mock.url
    for given in (PROMPT, ["junk"]):
        result = laptop.shell(
            guards(laptop, laptop.codex)["PreToolUse"], given, ULLAGE_URL=url, ULLAGE_TOKEN="t"
        )
        assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert len(mock.seen) == (fault != "away")
