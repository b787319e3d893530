"""Another sender tells of the same calls as the proxy."""

import subprocess

import pytest

from sessions_app.models import Overflow
from tests.support import confined, event, eventually
from tests.support.acp_agent import SESSION, editing
from tests.support.ledger import request
from tests.support.real_agents import Machine
from tests.support.scripted_model import ScriptedModel


@pytest.mark.parametrize("header", ["agent-session-id", ""])
def test_with_the_tap(server, api, proxy_to, ollama, header):
    ollama.start()
    proxy = proxy_to(ollama)
    with editing(server.env, proxy.url, header=header) as editor:
        for n, size in enumerate((500, 500, 2200), 1):
            editor.prompt("b" * size)
            eventually(lambda n=n: api.spent()[0] == n)
        eventually(lambda: api.session(SESSION)["overflow"] == "cut: about 4,800 sent, 3,802 read")
    proxy.stop()

    (session,) = api.get("/sessions")["items"]
    assert (session["provider"], session["limit"]["tokens"]) == ("ollama", 4096)
    assert api.spent() == (3, 2101 + 2602 + 3802)
    assert (Overflow.objects.count(), api.items("compactions", SESSION)) == (1, [])
    server.assert_exact()


@pytest.mark.parametrize("order", [1, -1])
def test_with_records_that_know_the_session_by_no_uuid(ledger, order):
    at = {"at": "2026-12-01T10:00:00Z", "session": SESSION}
    both = [request("proxy-1", relayed=True, **at), request("goose-1", secondhand=True, **at)]
    ledger.send(event("open", SESSION), *both[::order], request("proxy-2", relayed=True, **at))
    assert ledger.total().requests == 2


def test_with_the_real_claude_code_and_codex(server, api, proxy_to, tmp_path):
    with ScriptedModel() as model:
        proxy = proxy_to(model)
        (home := tmp_path / "home").mkdir()
        machine = Machine(home, proxy)
        env = {"HOME": str(home), "PATH": "/usr/bin:/bin", "ANTHROPIC_BASE_URL": proxy.url}
        env |= {"ANTHROPIC_API_KEY": "none", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        for name, *arguments in (("claude", "-p"), ("codex", "exec", "--skip-git-repo-check")):
            model.answer(10_000)
            how = {"env": env, "cwd": machine.project, "stdin": subprocess.DEVNULL, "timeout": 60}
            subprocess.run([confined(name), *arguments, "hello"], check=True, **how)
        model.shutdown()
    proxy.stop()
    assert api.spent() == (2, 20_000)

    server.run(
        "import", str(home / ".claude/projects"), str(home / ".codex/sessions")
    ).check_returncode()
    sessions = api.get("/sessions")["items"]
    assert sorted((one["agent"], one["used"]) for one in sessions) == [
        ("claude-code", 10_010),
        ("codex", 10_010),
    ]
    assert api.spent() == (2, 20_000)


@pytest.mark.parametrize("order", [1, -1])
def test_a_call_that_the_proxy_dates_after_the_agents_counter(ledger, order):
    def at(second, **fields):
        return {"at": f"2026-12-01T10:00:{second:02}Z", **fields}

    totals = {"requests": 0, "input": 100, "output": 1}
    counter = event("aggregate", since=at(0)["at"], totals=totals, **at(2, secondhand=True))
    sources = [
        [request("r", **at(3, relayed=True))],
        [request("r", **at(1, secondhand=True)), counter],
    ]
    for events in sources[::order]:
        ledger.send(*events)
    assert ledger.total().input == 100
    ledger.send(request("another", **at(9, relayed=True)))
    assert ledger.total().requests == 2
