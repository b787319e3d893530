"""Why a session waits or works, wherever a person reads of it."""

import pytest

from tests.support import event
from tests.support.pages import signed_in, words_on
from tests.support.turns import turn
from ullage.commands import board_text


@pytest.mark.parametrize(
    ("state", "reason", "tool", "short", "sentence"),
    [
        ("waiting", "permission", "Bash", "permission: Bash", "It needs permission to use Bash."),
        ("waiting", "permission", "mcp__shop__refund", "permission: refund", "mcp__shop__refund."),
        ("waiting", "permission", None, "permission", "It needs a permission."),
        ("waiting", "question", "AskUserQuestion", "question", "It has asked you a question."),
        ("waiting", "dialog", None, "dialog", "It has a dialog open."),
        ("waiting", None, "refund", "refund", "It needs you to use refund."),
        ("working", "compacting", None, "compacting", "It is compacting its context."),
        ("working", "background", None, "subagent running", "A subagent is still working"),
    ],
)
def test_each_reason_is_shown_everywhere(api, admin, capsys, state, reason, tool, short, sentence):
    api.send(event("state", state=state, reason=reason, tool=tool))
    session = api.session()
    assert (session["state"], session["reason"], session["tool"]) == (state, reason, tool)
    assert f"{state} {short}" in words_on("/", admin)
    assert sentence in words_on(f"/sessions/{session['id']}/", admin)
    board_text.show(api.get("/board"))
    assert f"{state}, {short}" in capsys.readouterr().out


@pytest.mark.parametrize(
    "then", [event("state", state="working"), event("state", state="idle"), event("close")]
)
def test_a_reason_ends_with_its_wait(api, admin, then):
    api.send(event("state", state="waiting", reason="permission", tool="Bash"), then)
    session = api.session()
    assert (session["reason"], session["tool"]) == (None, None)
    assert "Bash" not in words_on("/", admin) + words_on(f"/sessions/{session['id']}/", admin)


@pytest.mark.parametrize(
    ("outcome", "word"),
    [
        ("completed", "finished"),
        ("cancelled", "cancelled"),
        ("failed", "It ended in an error"),
    ],
)
def test_the_page_says_how_the_last_turn_ended(api, admin, outcome, word):
    api.send(*turn(began=750, outcome=outcome))
    said = words_on(f"/sessions/{api.session()['id']}/", admin)
    assert word in said
    assert "after 12 minutes" in said


def test_a_senders_names_stay_text(api, admin, capsys):
    name = '"><i>[red]\x1b[2J'
    api.send(
        event("open", title=name, project=f"{name}.", branch=name),
        event("state", state="waiting", reason="permission", tool=name),
    )
    for path in ("/", f"/sessions/{api.session()['id']}/"):
        page = signed_in(admin).get(path).text
        assert "<i>" not in page
        assert "&lt;i&gt;" in page
    board_text.show(api.get("/board"))
    assert capsys.readouterr().out.count("<i>[red]?") == 3
