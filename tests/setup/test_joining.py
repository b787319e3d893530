"""From `ullage setup` to a real server, through the commands that it wrote."""

import json
import shutil
import subprocess

import pytest

from sessions_app.models import Token
from tests.support import DATA, eventually, free_port
from tests.support.watching import tokens
from ullage.client.home import Address, find_server, remember_joined_server

SAMPLES = DATA / "transcripts"


def status(session="s", folder="/work/shop", **more):
    return {
        "session_id": session,
        "cwd": folder,
        "model": {"id": "claude-sonnet-4-6", "display_name": "Sonnet"},
        "context_window": {"context_window_size": 1000, "current_usage": {"input_tokens": 500}},
        **more,
    }


@pytest.fixture
def token(server, api_for, admin):
    return api_for(admin, "ingest").token


@pytest.fixture
def joined(laptop, server, token):
    laptop.setup("--url", f"{server.url}/", input=f" {token}\r\n", ULLAGE_SOURCE="annas-mac")
    return laptop


def test_the_token_is_typed_once_and_kept_in_one_private_file(joined, server, api, token):
    holders = {
        p: mode
        for p, (mode, data) in joined.everything().items()
        if token.encode() in (data or b"")
    }
    assert holders == {joined.data / "joined.json": 0o100600}
    assert token not in joined.setup("--url", server.url)
    for agent, path in (("claude-code", joined.claude), ("codex", joined.codex)):
        payload = {"hook_event_name": "UserPromptSubmit", "session_id": agent, "cwd": "/shop"}
        joined.shell(joined.hooks(path)["UserPromptSubmit"][0], payload)
        session = eventually(lambda agent=agent: api.session(agent))
        assert (session["state"], session["source"]) == ("working", "annas-mac")
    assert joined.run("import", str(SAMPLES / "codex_0.177.3" / "sessions")).exit_code == 0
    assert tokens(api) == 155_555
    assert "according to `ullage setup`" in joined.run("doctor").output
    joined.setup("--undo")
    assert not (joined.data / "joined.json").exists()


def test_a_data_folder_of_ones_own_is_named_in_the_commands(laptop, server, api):
    laptop.setup(ULLAGE_HOME=str(server.home))
    assert "50% 500 / 1K" in laptop.shell(laptop.status_line, status()).stdout
    assert eventually(api.session)["used"] == 500


def test_a_server_or_token_that_will_not_do_changes_nothing(
    laptop, server, api_for, admin, mock_provider, token
):
    before = laptop.everything()
    for arguments, cause in [
        (["--url", server.url, "--token", "wrong"], "refused the token"),
        (["--url", server.url, "--token", "ullage_…"], "copy it again"),
        (["--url", server.url, "--token", api_for(admin, "read").token], "may only read"),
        (["--url", mock_provider({}).url], "needs a new token"),
        (["--token", token], "add --url"),
        (["--url", "localhost:8000", "--token", token], "must start with http"),
        (["--url", "http://[", "--token", token], "not a server's address"),
        (["--url", f"{server.url}/login/?sesame=x", "--token", token], "address alone"),
        (["--url", f"http://127.0.0.1:{free_port()}", "--token", token], "cannot reach"),
        (["--url", mock_provider({}).url, "--token", token], "not as Ullage does"),
    ]:
        result = laptop.run("setup", "--yes", *arguments)
        assert (result.exit_code, cause in result.stderr) == (1, True), result.stderr
        assert laptop.everything() == before


def test_the_server_in_the_environment_is_remembered_even_while_it_is_down(laptop):
    url = f"http://127.0.0.1:{free_port()}"
    assert "token was not checked" in laptop.setup(ULLAGE_URL=url, ULLAGE_TOKEN="t")
    assert find_server(laptop.data, None, None) == Address(url, "t")


def test_a_remembered_token_goes_to_no_other_address(tmp_path):
    remember_joined_server(tmp_path, Address("http://127.0.0.1:1", "secret"))
    assert find_server(tmp_path, "http://localhost:1/", None).token == "secret"
    assert find_server(tmp_path, "http://127.0.0.1:2", "own").token == "own"
    with pytest.raises(LookupError, match="ULLAGE_TOKEN must be set too"):
        find_server(tmp_path, "http://127.0.0.1:2", None)


def test_a_damaged_memory_is_reported_and_joining_again_mends_it(joined, server, token):
    (joined.data / "joined.json").write_text("{")
    assert "run `ullage setup --url URL` again" in joined.run("doctor").output
    joined.setup("--url", server.url, "--token", token)
    assert find_server(joined.data, None, None) == Address(server.url, token)


def test_serve_watch_reports_to_its_own_server_though_another_was_joined(unstarted_server, api):
    server = unstarted_server
    remember_joined_server(server.home, Address(f"http://127.0.0.1:{free_port()}", "other"))
    shutil.copytree(SAMPLES / "codex_0.177.3" / "sessions", server.folder / ".codex" / "sessions")
    server.start("--watch")
    eventually(lambda: tokens(api) == 155_555)


def test_the_users_status_line_gets_the_same_input_and_trouble_shows_below_it(
    laptop, server, api, api_for, admin, token
):
    own = {"type": "command", "command": "tr -d '\\n' # it's mine"}
    laptop.claude.write_text(json.dumps({"statusLine": own}))
    laptop.setup("--url", server.url, "--token", token)
    given = status(note="100%s \\n é")

    def shown():
        return laptop.shell(laptop.status_line, given).stdout.splitlines()

    assert shown() == [json.dumps(given)]
    assert eventually(api.session)["used"] == 500
    Token.objects.filter(scope="ingest").delete()
    eventually(lambda: shown() == [json.dumps(given), "ullage: token refused"], 30)
    laptop.setup("--url", server.url, input=api_for(admin, "ingest").token)
    assert shown() == [json.dumps(given)]


def test_choices_hold_from_the_first_upload(joined, api):
    sample = SAMPLES / "claude_code_2.1.358" / "projects"
    shutil.copytree(sample, joined.claude.with_name("projects"))
    secret = {"type": "session_meta", "payload": {"id": "x", "cwd": "/work/secret"}}
    (sessions := joined.codex.with_name("sessions")).mkdir()
    (sessions / "rollout-x.jsonl").write_text(json.dumps(secret) + "\n")
    said = joined.setup("--exclude", "secret", "--exclude", "typo", "--titles")
    assert "/work/secret (excluded)" in said
    assert "none of these matches typo" in said
    joined.shell(joined.status_line, status("hidden", "/work/secret/src"))
    joined.shell(joined.status_line, status(session_name="Fix the till"))
    assert eventually(api.session)["title"] == "Fix the till"
    with joined.start("watch", stdout=subprocess.PIPE) as watcher:
        watcher.stdout.readline()
        watcher.terminate()
    assert (tokens(api), api.session("hidden"), api.session("x")) == (161_210, None, None)


def test_choices_add_up_can_be_taken_back_and_outlive_an_undo(laptop, monkeypatch):
    def saved():
        return json.loads((laptop.data / "choices.json").read_text())

    monkeypatch.chdir(laptop.home)
    laptop.setup("--exclude", "./client", "--since", "2026-03-01")
    laptop.setup("--exclude", "secret/", "--exclude", "~/tax*", "--titles")
    folders = [str(laptop.home / "client"), "secret", str(laptop.home / "tax*")]
    assert saved() == {"titles": True, "paths": False, "exclude": folders, "since": "2026-03-01"}
    laptop.setup("--include", "~/client", "--since", "all", "--no-titles")
    laptop.setup("--undo")
    assert saved() == {"titles": False, "paths": False, "exclude": folders[1:], "since": None}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--since", "March"], "YYYY-MM-DD"),
        (["--since", "2999-01-01"], "in the future"),
        (["--exclude", " "], "needs a folder"),
        (["--include", "shop"], "not among the exclusions"),
        (["--undo", "--titles"], "--undo takes no"),
    ],
)
def test_a_bad_choice_is_refused(laptop, arguments, cause):
    result = laptop.run("setup", "--yes", *arguments)
    assert (result.exit_code, cause in result.stderr, laptop.claude.exists()) == (2, True, False)


def test_unreadable_choices_are_never_replaced_by_the_defaults(laptop):
    laptop.setup("--exclude", "secret")
    (laptop.data / "choices.json").write_text("{")
    assert "Mend that file" in laptop.run("setup", "--yes").stderr
    assert "choices.json is unreadable" in laptop.shell(laptop.status_line, status()).stdout
    assert "FAIL  Nothing is sent" in laptop.run("doctor").output
