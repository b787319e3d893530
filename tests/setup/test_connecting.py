import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import DATA, ULLAGE
from ullage.setup.agents import CLAUDE_CODE
from ullage.sources.hooks import EVENTS

MINE = {"hooks": [{"type": "command", "command": "say done"}]}
OWN_SETTINGS = json.dumps(
    {
        "model": "opus",
        "hooks": {"Stop": [MINE]},
        "statusLine": {"type": "command", "command": "echo mine", "padding": 0},
    },
    indent=4,
)


def test_both_agents_get_each_event_after_the_users_own_hooks(laptop):
    laptop.claude.write_text(OWN_SETTINGS)
    laptop.codex.write_text(json.dumps({"hooks": {"Stop": [MINE]}}))
    said = laptop.setup()
    for agent, path in (("claude-code", laptop.claude), ("codex", laptop.codex)):
        ours = f"{ULLAGE} hook {agent} >/dev/null 2>&1 || true"
        expected = {event: [ours] for event in EVENTS[agent]} | {"Stop": ["say done", ours]}
        assert laptop.hooks(path) == expected
    assert "Claude Code 2.1.358 in ~/.claude" in said
    assert "asks whether to trust" in said


@pytest.mark.parametrize("own", [None, "", "{}", OWN_SETTINGS, OWN_SETTINGS.replace("\n", "\r\n")])
def test_a_repeat_changes_nothing_and_undoing_leaves_no_trace(laptop, own):
    if own is not None:
        laptop.claude.write_bytes(own.encode())
        laptop.claude.chmod(0o640)
    before = laptop.everything()
    laptop.setup()
    connected = laptop.everything()
    assert "nothing to change" in laptop.setup("--no-service")
    laptop.setup()
    assert laptop.everything() == connected != before
    laptop.setup("--undo")
    assert laptop.everything() == before
    assert "nothing to undo" in laptop.setup("--undo")


@pytest.mark.parametrize(
    ("arguments", "answer", "status"),
    [(["--dry-run"], "y\n", 0), (["--dry-run", "--yes"], "", 0), ([], "n\n", 1), ([], "", 1)],
)
def test_nothing_is_touched_without_a_yes(laptop, arguments, answer, status):
    before = laptop.everything()
    result = laptop.run("setup", "--exclude", "secret", *arguments, input=answer)
    assert "~/.claude/settings.json:\n  add a hook for SessionStart" in result.output
    assert (result.exit_code, laptop.everything(), laptop.service_calls) == (status, before, [])


def test_a_piped_yes_counts(laptop):
    assert laptop.run("setup", input="y\n").exit_code == 0
    assert laptop.hooks(laptop.claude)


def test_it_asks_in_a_terminal_and_keeps_what_the_agent_saves_meanwhile(laptop):
    keyboard, terminal = pty.openpty()
    with laptop.start("setup", stdin=terminal, stdout=subprocess.PIPE) as process:
        shown = ""
        while "Make these changes?" not in shown:
            shown += process.stdout.read(1)
            assert process.poll() is None
        laptop.claude.write_text('{"model": "saved meanwhile"}')
        os.write(keyboard, b"y\n")
        process.communicate()
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == 0
    assert list(json.loads(laptop.claude.read_text())) == ["model", "hooks", "statusLine"]


@pytest.mark.parametrize(
    "broken",
    [
        b'{"model": "opus",}',
        b"[]",
        b'{"hooks": []}',
        b'{"hooks": {"Stop": {}}}',
        b'{"statusLine": "echo"}',
        "{}".encode("utf-16"),
        pytest.param(b"[" * 100_000, id="deep"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_left_alone_and_the_rest_is_done(laptop, broken):
    laptop.claude.write_bytes(broken)
    for arguments in ([], ["--undo"]):
        result = laptop.run("setup", "--yes", *arguments)
        assert "Left ~/.claude/settings.json alone, as it cannot be parsed" in result.stderr
        assert (result.exit_code, laptop.claude.read_bytes()) == (1, broken)
        assert laptop.codex.exists() == (not arguments)


@pytest.mark.parametrize(
    ("agent", "own", "warning"),
    [
        ("claude", '// mine\n{"a": 1}', "while it has comments"),
        ("claude", '{"disableAllHooks": true}', "Remove disableAllHooks"),
        ("codex", '\ufeff{"hooks": {}}', "while it starts with a byte order mark"),
    ],
)
def test_it_warns_of_a_file_in_which_the_agent_runs_no_hook(laptop, agent, own, warning):
    (path := getattr(laptop, agent)).write_text(own)
    assert warning in laptop.setup()
    assert path.read_text().startswith(own[:8])
    assert any(
        line.startswith("FAIL") and warning in line
        for line in laptop.run("doctor").output.splitlines()
    )
    laptop.setup("--undo")
    assert path.read_text() == own


def test_claude_code_takes_a_byte_order_mark(laptop):
    laptop.claude.write_text("\ufeff{}")
    assert laptop.run("setup", "--yes").stderr == ""


@pytest.mark.parametrize("is_dangling", [False, True])
def test_a_link_into_dotfiles_stays_a_link(laptop, is_dangling):
    target = laptop.home / "dotfiles.json"
    if not is_dangling:
        target.write_text(OWN_SETTINGS)
    laptop.claude.symlink_to("../dotfiles.json")
    before = laptop.everything()
    laptop.setup()
    assert laptop.claude.is_symlink()
    assert "SessionStart" in laptop.hooks(target)
    laptop.setup("--undo")
    assert laptop.everything() == before


def test_a_full_disk_leaves_the_file_whole(laptop, monkeypatch):
    def no_space(descriptor):
        raise OSError(28, "No space left on device")

    laptop.claude.write_text(OWN_SETTINGS)
    monkeypatch.setattr(os, "fsync", no_space)
    result = laptop.run("setup", "--yes")
    assert (result.exit_code, "No space left" in result.stderr) == (1, True)
    assert [path.read_text() for path in laptop.claude.parent.iterdir()] == [OWN_SETTINGS]


def test_undoing_keeps_later_edits_and_needs_no_record(laptop):
    laptop.setup()
    settings = json.loads(laptop.claude.read_text())
    settings["hooks"]["Stop"].append(MINE)
    settings["statusLine"]["command"] = "echo new"
    laptop.claude.write_text(json.dumps(settings | {"theme": "dark"}))
    shutil.rmtree(laptop.data)
    laptop.setup("--undo")
    assert json.loads(laptop.claude.read_text()) == {
        "hooks": {"Stop": [MINE]},
        "statusLine": {"type": "command", "command": "echo new"},
        "theme": "dark",
    }


def test_commands_that_the_user_wrote_for_ullage_are_not_doubled_or_removed(laptop):
    own = {
        "hooks": {"Stop": [{"hooks": [{"command": "ullage hook claude-code"}]}]},
        "statusLine": {"type": "command", "command": "/opt/ullage statusline"},
    }
    laptop.claude.write_text(json.dumps(own))
    laptop.setup()
    assert laptop.hooks(laptop.claude)["Stop"] == ["ullage hook claude-code"]
    assert laptop.status_line == "/opt/ullage statusline"
    assert "a command of your own, which stays" in laptop.setup("--undo")
    assert json.loads(laptop.claude.read_text()) == own


def test_the_agents_own_variables_are_followed_and_not_needed_for_undoing(laptop):
    work, codex = laptop.home / "work", laptop.home / "elsewhere"
    work.mkdir()
    codex.mkdir()
    before = laptop.everything()
    laptop.setup(CLAUDE_CONFIG_DIR=str(work), CODEX_HOME=str(codex))
    assert laptop.hooks(work / "settings.json")
    assert laptop.hooks(codex / "hooks.json")
    assert not laptop.claude.exists()
    laptop.setup("--undo")
    assert laptop.everything() == before


def test_with_no_agent_nothing_is_made_and_one_that_never_ran_is_found(bare_laptop):
    assert "Found no agent" in bare_laptop.setup()
    assert bare_laptop.everything() == {}
    bare_laptop.install("codex", "echo codex-cli 0.177.3")
    assert "Codex 0.177.3 in ~/.codex" in bare_laptop.setup()
    assert not bare_laptop.claude.parent.exists()
    bare_laptop.setup("--undo")
    assert bare_laptop.everything() == {}


def test_claude_code_gets_only_the_events_that_its_version_knows(laptop):
    assert set(CLAUDE_CODE.arrivals) == set(EVENTS["claude-code"])
    laptop.setup()
    laptop.with_agents(claude="2.1.70")
    assert "may not know Interrupt, PostCompact, StopFailure" in laptop.run("doctor").output
    assert "too old for some hooks" in laptop.setup()
    lacking = set(EVENTS["claude-code"]) - set(laptop.hooks(laptop.claude))
    assert lacking == {"Interrupt", "PostCompact", "StopFailure"}


def test_a_claude_code_that_is_not_on_the_path_is_judged_by_its_transcripts(laptop):
    (laptop.bin / "claude").unlink()
    assert "gave no version" in laptop.setup()
    assert set(EVENTS["claude-code"]) - set(laptop.hooks(laptop.claude)) == {"Interrupt"}
    sample = DATA / "transcripts" / "claude_code_2.1.358" / "projects"
    shutil.copytree(sample, laptop.claude.with_name("projects"))
    laptop.setup()
    assert "Interrupt" in laptop.hooks(laptop.claude)


def test_a_moved_ullage_harms_no_agent_and_is_put_right_in_place(laptop, monkeypatch):
    laptop.claude.write_text(OWN_SETTINGS)
    (old := laptop.home / "ullage").symlink_to(ULLAGE)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "argv", [str(old)])
        laptop.setup()
    old.unlink()
    hook = laptop.shell(laptop.hooks(laptop.claude)["Stop"][1], {})
    assert (hook.returncode, hook.stdout, hook.stderr) == (0, "", "")
    assert laptop.shell(laptop.status_line, {}).stdout == "mine\n"
    assert f"hooks run {old}, which is not there" in laptop.run("doctor").output
    laptop.setup()
    assert [command.split()[0] for command in laptop.hooks(laptop.claude)["Stop"]] == [
        "say",
        ULLAGE,
    ]
    laptop.setup("--undo")
    assert laptop.claude.read_text() == OWN_SETTINGS


def test_it_runs_without_the_servers_libraries(laptop):
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['django', 'dashboard', 'sessions_app']))\n"
        "from ullage.commands.cli import main; main(['setup', '--yes'])"
    )
    assert laptop.start("-c", script, program=sys.executable).wait(60) == 0
    assert Path(laptop.hooks(laptop.codex)["Stop"][0].split()[0]).name == "ullage"


def test_doctor_knows_whether_codex_trusts_the_hooks(laptop):
    # As Codex 0.177.3 saved it after "Trust all".
    digest = "sha256:23fdaa6693a363bdb3902ea11ed5c7c19f181041a30a3883aa8098f1ab069c90"
    handler = {"type": "command", "command": "ullage hook codex", "timeout": 3}
    laptop.codex.write_text(json.dumps({"hooks": {"SessionEnd": [{"hooks": [handler]}]}}))
    assert "does not seem to trust" in laptop.run("doctor").output
    key, config = (
        json.dumps(f"{laptop.codex}:session_end:0:0"),
        laptop.codex.with_name("config.toml"),
    )
    config.write_text(f'[hooks.state.{key}]\ntrusted_hash = "{digest}"\n')
    assert "Codex trusts Ullage's hooks" in laptop.run("doctor").output
    config.write_text("[features]\nhooks = false\n")
    assert "FAIL  Codex runs no hook" in laptop.run("doctor").output
