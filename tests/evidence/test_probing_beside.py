"""The tap, the watcher, the status line and the reporter probe from the agent's machine."""

import json
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from sessions_app.models import Alert, Provider
from tests.support import confined, eventually
from tests.support.acp_agent import SESSION, editing
from tests.support.model_servers import WITH_TOOLS, write_tiny_model
from tests.support.provider import vllm_models
from tests.support.real_agents import Machine
from tests.support.server import Server
from tests.support.transcripts import A, lines, reply
from tests.support.watching import watching
from ullage import ProbingReporter, Reporter
from ullage.client.upstreams import if_local
from ullage.sources.base_urls import of_claude_code


@pytest.fixture
def vllm(mock_provider):
    return mock_provider({"/v1/models": vllm_models(tiny=4096, big=32_768)})


def test_the_tap_finds_the_window_and_the_cut(server, api, ollama):
    ollama.start()
    with editing(server.env, ollama.url, "--upstream", ollama.url) as editor:
        eventually(lambda: api.session(SESSION) and api.limit(SESSION) == (5120, "advertised"))
        assert not ollama.loaded()
        for size in (500, 500, 500, 500):
            editor.prompt("b" * size)
        eventually(lambda: api.limit(SESSION) == (4096, "served"))
        assert api.items("overflows", SESSION) == []
        editor.prompt("b" * 2200)
        first = eventually(lambda: api.items("overflows", SESSION))
        editor.prompt("b" * 600)
        eventually(lambda: api.session(SESSION)["used"] == 2203)
        assert api.session(SESSION)["overflow"] == "history cut"
    assert (api.items("overflows", SESSION)[:1], api.items("compactions", SESSION)) == (first, [])
    assert Alert.objects.filter(kind="overflow").count() == 1


def test_the_tap_reads_a_refusal(server, api, llama):
    llama.start("-c", "2048")
    with editing(server.env, llama.url) as editor:
        assert "error" in editor.prompt("b" * 1400)
        eventually(lambda: api.session(SESSION) and api.limit(SESSION) == (2048, "served"))
    assert [(o["limit"], o["prompt"]) for o in api.items("overflows", SESSION)] == [(2048, 3001)]


@pytest.mark.parametrize(
    ("changes", "reason", "tokens"),
    [
        ([("model", "big")], "model_changed", 32_768),
        ([("provider", "openai")], "provider_changed", None),
        ([("model", "big"), ("model", "tiny")], "model_changed", 4096),
        ([], "closed", None),
    ],
)
def test_the_taps_late_answer_is_dropped_and_listed(server, api, vllm, changes, reason, tokens):
    with editing(server.env, "", "--upstream", vllm.hold().url) as editor:
        vllm.wait_until_asked()
        for change in changes:
            editor.choose(*change)
        if not changes:
            editor.ask("session/close")
        eventually(
            lambda: (
                api.session(SESSION) and len(api.items("events", SESSION)) > max(len(changes), 1)
            )
        )
        vllm.release()
        eventually(lambda: ("dropped", 4096, reason) in api.corrections(SESSION))
        eventually(lambda: api.limit(SESSION)[0] == tokens)


def test_many_sessions_share_one_probe(server, api, vllm, tmp_path):
    with ProbingReporter(server.url, api.token, upstream=vllm.url, home=tmp_path) as reporter:
        for n in range(20):
            reporter.open(f"s{n}", provider="box", model="tiny")
            reporter.usage_update(f"s{n}", 10 + n)
        assert reporter.flush()
    assert {one["limit"]["tokens"] for one in api.get("/sessions")["items"]} == {4096}
    assert [seen.path for seen in vllm.seen].count("/v1/models") == 1


def test_a_failed_probe_is_tried_again(server, api, vllm, tmp_path):
    listed, vllm.routes["/v1/models"] = vllm.routes["/v1/models"], (503, "loading")
    with ProbingReporter(server.url, api.token, upstream=vllm.url, home=tmp_path) as reporter:
        reporter.open("s", provider="box", model="tiny")
        reporter.usage_update("s", 10, 128_000)
        eventually(lambda: api.session() and api.session()["limit"]["unverified"])
        vllm.routes["/v1/models"] = listed
        eventually(lambda: api.limit() == (4096, "served"))


def test_provider_add_on_a_laptop_sets_up_probing_from_there(server, api, vllm, tmp_path):
    laptop = Server(tmp_path, ULLAGE_URL=server.url, ULLAGE_TOKEN=api.token)
    added = laptop.run("provider", "add", "local", "--url", vllm.url, "--alias", "Ollama")
    assert "This machine will probe local" in added.stdout
    assert "tiny: served 4,096" in laptop.run("provider", "probe", "local").stdout
    with editing(laptop.env, ""):
        eventually(lambda: api.session(SESSION) and api.limit(SESSION) == (4096, "served"))

    for command in (
        "token create x --scope read",
        "login-link",
        "verify",
        "backup b",
        "manage check",
    ):
        refused = laptop.run(*command.split())
        assert (refused.returncode, f"the server is {server.url}" in refused.stderr) == (1, True)
    assert not (laptop.home / "ullage.sqlite3").exists()
    assert not Provider.objects.exists()
    laptop.run("provider", "remove", "ollama").check_returncode()
    assert "probes no provider" in laptop.run("provider", "list").stdout


def test_beside_a_server_of_its_own_a_command_says_which_database(server, vllm):
    own, other = ({**server.env, "ULLAGE_URL": url} for url in (server.url, "http://127.0.0.1:9"))
    assert server.run("token", "list", env=own).stderr == ""
    added = server.run("provider", "add", "local", "--url", vllm.url, env=other)
    assert "this acts on the database at" in added.stderr
    assert ("This machine will probe" in added.stdout, Provider.objects.count()) == (True, 1)


def test_the_watcher_probes_only_for_sessions_at_work(server, api, vllm, tmp_path):
    (project := tmp_path / ".claude" / "projects" / "p").mkdir(parents=True)
    (tmp_path / ".claude/settings.json").write_text(
        json.dumps({"env": {"ANTHROPIC_BASE_URL": vllm.url}})
    )
    row = reply("m1", 100, 1, model="tiny")
    (transcript := project / f"{A}.jsonl").write_text(lines(row))
    with watching(server, project.parent):
        assert (api.limit(A)[0], vllm.seen) == (None, [])
        now = {"timestamp": datetime.now(UTC).isoformat()}
        transcript.write_text(lines(row, reply("m2", 200, 2, model="tiny") | now))
        eventually(lambda: api.limit(A) == (4096, "served"))


def test_the_status_line_shows_what_its_probe_found(server, api, vllm):
    window = {"context_window_size": 1_000_000, "current_usage": {"input_tokens": 2048}}
    given = json.dumps({"session_id": "s", "model": {"id": "tiny[1m]"}, "context_window": window})
    env = server.env | {"ANTHROPIC_BASE_URL": vllm.url}
    assert "/ 1M" in server.run("statusline", env=env, input=given).stdout
    eventually(lambda: api.session() and api.limit() == (4096, "served"))
    assert "50% 2.048K / 4.096K served" in server.run("statusline", env=env, input=given).stdout


@pytest.mark.timeout(300)
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_real_agent_on_real_ollama(unstarted_server, api, ollama, agent):
    write_tiny_model(model := ollama.folder / "brief.gguf", stops=True)
    ollama.model_file = model
    ollama.start(template=WITH_TOOLS)
    machine = Machine(unstarted_server.folder, ollama)
    machine.codex_settings.write_text(
        machine.codex_settings.read_text().replace("gpt-6-sol", "gpt-tiny")
    )
    ollama.http.post(
        "/api/copy", json={"source": "tiny", "destination": "gpt-tiny"}
    ).raise_for_status()
    unstarted_server.start("--watch")
    terminal = (
        machine.claude("--model", "tiny") if agent == "claude" else machine.codex("--no-daemon")
    )
    try:
        terminal.enter("Rack the wine")
        session = eventually(
            lambda: [s for s in api.get("/sessions")["items"] if s["overflow"]], 60
        )[0]
    finally:
        print(terminal.text)
        terminal.kill()
    assert (session["limit"]["tokens"], session["limit"]["origin"]) == (4096, "served")
    assert session["overflow"] == "history cut"


def test_with_ullage_out_of_the_model_servers_reach(unstarted_server, tmp_path, model_file):
    """The laptop is a network namespace of its own. What it spools is delivered from outside."""
    script = """if True:
        import os, sys
        from pathlib import Path
        from tests.support import eventually
        from tests.support.model_servers import OllamaServer
        from tests.support.acp_agent import editing

        folder = Path(sys.argv[1])
        (ollama := OllamaServer("ollama", folder, Path(sys.argv[2]))).start()
        try:
            ollama.tokens_kept_of(5)
            with editing(dict(os.environ), ollama.url, "--upstream", ollama.url) as editor:
                editor.prompt("b" * 5000)
                spooled = lambda: b"".join(p.read_bytes() for p in folder.glob("ullage/spool/*"))
                eventually(lambda: b'"served":4096' in spooled())
        finally:
            ollama.stop()
    """
    confined("ollama")
    (folder := tmp_path / "laptop").mkdir()
    api = (server := unstarted_server.start()).api()
    env = Server(folder, ULLAGE_URL=server.url, ULLAGE_TOKEN=api.token).env
    apart = [
        "unshare",
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "sh",
    ]
    subprocess.run([*apart, sys.executable, "-c", script, folder, model_file], env=env, check=True)
    with Reporter(server.url, api.token, home=folder / "ullage") as reporter:
        assert reporter.flush()
    assert api.limit(SESSION) == (4096, "served")
    assert [overflow["truncated"] for overflow in api.items("overflows", SESSION)] == [True]


@pytest.mark.parametrize(
    ("url", "is_local"),
    [
        *(
            (url, True)
            for url in ("http://localhost:11434", "http://[::1]:1/v1", "http://192.168.1.9")
        ),
        *((url, True) for url in ("http://gpu.local:8080", "http://host.docker.internal:11434")),
        *(
            (url, False)
            for url in ("https://api.anthropic.com", "http://8.8.8.8", "http://169.254.0.1")
        ),
        *(
            (url, False)
            for url in ("http://localhost.example", "http://k@localhost", "http://[", None)
        ),
    ],
)
def test_an_agents_setting_is_followed_only_to_a_local_address(url, is_local):
    assert bool(if_local(url)) == is_local


def test_the_upstream_stands_only_for_its_provider(server, api, vllm, tmp_path):
    mine = {"upstream": vllm.url, "provider": "box", "home": tmp_path}
    with ProbingReporter(server.url, api.token, **mine) as reporter:
        for provider in ("openai", "box"):
            reporter.open(provider, provider=provider, model="tiny")
        assert reporter.flush()
    assert (api.limit("openai")[0], api.limit("box")[0]) == (None, 4096)


def test_the_watchers_own_address_is_not_lent_to_a_hosted_model(monkeypatch, tmp_path):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
    found = (of_claude_code(tmp_path / "a.jsonl", A, m) for m in ("tiny", "claude-opus-4-5"))
    assert list(map(bool, found)) == [True, False]
