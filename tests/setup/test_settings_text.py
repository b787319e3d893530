"""The editor of the agents' settings, on text that is laid out in every way that JSON allows."""

import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ullage.setup import shell_lines
from ullage.setup.agent_settings import Settings
from ullage.setup.json_text import JsonText

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)

HOOK = "/opt/ullage hook codex >/dev/null 2>&1 || true"
EVENTS = ["Stop", "PreToolUse", "SessionEnd"]
SPACES = ["", "", " ", "\n", "\n  ", "\r\n\t", "\n\n"]
COMMENTS = ['// "a", ]}\n', " // b\r\n  ", "/* ,] // */", "/*\n*/ "]

words = st.text("""ab /*\\"',]}é\n😀""", max_size=6)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=2),
    max_leaves=4,
)
commands = st.fixed_dictionaries({"type": st.just("command"), "command": words})
groups = st.fixed_dictionaries(
    {"hooks": st.lists(commands, max_size=2)}, optional={"matcher": words}
)
events = st.dictionaries(st.sampled_from([*EVENTS, "Other"]), st.lists(groups, max_size=2))
contents = st.fixed_dictionaries(
    {}, optional={"a": values, "hooks": events, "statusLine": commands}
)


@st.composite
def files(draw):
    content, random = draw(contents), draw(st.randoms(use_true_random=True))
    gaps = SPACES + COMMENTS * draw(st.booleans())

    def written(value):
        if isinstance(value, dict):
            items = (f"{written(key)}:{written(item)}" for key, item in value.items())
            text = "{" + (",".join(items) or random.choice(gaps)) + "}"
        elif isinstance(value, list):
            text = "[" + (",".join(map(written, value)) or random.choice(gaps)) + "]"
        else:
            text = json.dumps(value, ensure_ascii=random.random() < 0.5)
        return random.choice(gaps) + text + random.choice(gaps)

    tidy = json.dumps(content, indent=draw(st.sampled_from([None, 2, 4, "\t"])))
    text = draw(st.sampled_from([written(content), written(content), tidy]))
    return content, draw(st.sampled_from(["", "\ufeff"])) + text


def connected(text, originals=None):
    edited = Settings(text, originals)
    edited.add_hooks(HOOK, EVENTS)
    edited.add_status_line()
    return edited


def undone(text, originals):
    edited = Settings(text, originals)
    edited.remove_hooks()
    edited.remove_status_line()
    return edited


@quick
@given(files())
def test_undoing_gives_back_the_very_text_even_after_a_repeat(file):
    first = connected(file[1])
    second = connected(first.text, first.originals)
    assert second.text == first.text
    assert undone(second.text, second.originals).text == file[1]


@quick
@given(files())
def test_ours_comes_last_and_all_else_keeps_its_value(file):
    content, text = file
    ours = {"hooks": [{"type": "command", "command": HOOK, "timeout": 3}]}
    hooks = content.get("hooks", {})
    theirs = content.get("statusLine", {}).get("command")
    assert connected(text).json.value == content | {
        "hooks": hooks | {event: [*hooks.get(event, []), ours] for event in EVENTS},
        "statusLine": {"type": "command", "command": shell_lines.status_line(theirs)},
    }


@quick
@given(files(), groups)
def test_what_is_added_later_outlives_the_undoing_though_the_file_was_laid_out_anew(file, group):
    content, first = file[0], connected(file[1])
    edited = first.json.value
    edited["later"] = 1
    edited["hooks"]["Stop"].append(group)
    hooks = content.get("hooks", {})
    expected = hooks | {"Stop": [*hooks.get("Stop", []), group]}
    result = undone(json.dumps(edited, indent=1), first.originals).json.value
    assert result == content | {"later": 1, "hooks": expected}


@quick
@given(
    files(), st.integers(0), st.integers(0, 3), st.text('{}[],:"\\/* \n0e\ufeff\xa0', max_size=3)
)
def test_damaged_text_is_refused_or_comes_back_whole(file, place, cut, inserted):
    at = place % len(file[1])
    text = file[1][:at] + inserted + file[1][at + cut :]
    try:
        Settings(text)
    except ValueError:
        return
    edited = connected(text)
    assert undone(edited.text, edited.originals).text == text


@quick
@given(files(), st.data())
def test_removing_any_item_leaves_the_rest(file, data):
    content, text = file
    if content:
        key = data.draw(st.sampled_from(sorted(content)))
        edited = JsonText(text)
        edited.remove((key,))
        assert edited.value == {k: v for k, v in content.items() if k != key}
        assert [edited.text.count(c.strip()) <= text.count(c.strip()) for c in COMMENTS] == [
            True
        ] * 4


@pytest.mark.parametrize("text", ["", "\n", "\ufeff", '{"hooks": {"Stop": []}, "hooks": {}}'])
def test_blank_files_and_repeated_keys_come_back_too(text):
    edited = connected(text)
    assert list(json.loads(edited.text.encode())["hooks"]) == EVENTS
    assert undone(edited.text, edited.originals).text == text


@pytest.mark.parametrize("text", ['{\n"a": 1/* // */} // b', '{\n"url": "http://a"}'])
def test_slashes_that_begin_no_comment_add_no_line(text):
    edited = connected(text)
    assert undone(edited.text, edited.originals).text == text


@pytest.mark.parametrize(
    ("indent", "newline"), [(2, "\n"), (4, "\r\n"), ("\t", "\n"), (None, "\n")]
)
def test_new_lines_look_like_the_users_own(indent, newline):
    def laid_out(content):
        return json.dumps(content, indent=indent).replace("\n", newline) + newline

    edited = connected(laid_out({"model": "opus", "hooks": {"Stop": [{"hooks": []}]}}))
    assert edited.text == laid_out(edited.json.value)


def test_a_hook_put_into_our_group_stays():
    edited = connected("{}").json.value
    edited["hooks"]["Stop"][0]["hooks"].append({"command": "say done"})
    result = undone(json.dumps(edited), {}).json.value
    assert result == {"hooks": {"Stop": [{"hooks": [{"command": "say done"}]}]}}


@settings(quick, max_examples=25)
@given(st.text("""a '"$`\\;#%\n()é""", max_size=12))
def test_the_wrapped_command_reaches_the_shell_unchanged(text):
    theirs = f"cat <<'END'\n{text}\nEND"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shell_lines, "program", lambda: [f"/gone/{text}/ullage"])
        line = shell_lines.status_line(theirs)
        assert shell_lines.is_our_hook(shell_lines.hook("claude-code"))
    assert shell_lines.wrapped_in(line) == theirs
    assert subprocess.check_output(["sh", "-c", line], input="{}", text=True) == f"{text}\n"
