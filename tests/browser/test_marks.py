import pytest
from django.utils import timezone
from playwright.sync_api import expect

from sessions_app.models import Token, Watcher
from tests.support import event, eventually
from tests.support.server import Api
from tests.support.turns import turn

UUID = "5b0e7c52-91d4-4f6a-8c3e-2a7d90b4e1f8"
BE = """(state) => {
    Object.defineProperty(document, "visibilityState", {value: state, configurable: true});
    document.dispatchEvent(new Event("visibilitychange"));
}"""


def test_a_row_follows_a_turn_and_its_mark_can_be_dismissed(page, api):
    state = page.locator("#list .doing").last
    api.send(event("state", state="working", reason="compacting"))
    expect(state).to_have_text("working compacting")
    api.send(event("state", state="waiting", reason="permission", tool="Bash"))
    expect(state).to_have_text("waiting permission: Bash")
    api.send(event("state", state="idle", outcome="completed"))
    expect(page.get_by_role("link", name="1 finished")).to_be_visible()
    state.get_by_role("button", name="not yet looked at").click()
    expect(state).to_have_text("idle")
    expect(page.get_by_role("link", name="0 finished")).to_be_visible()


def test_a_page_that_is_open_has_been_looked_at_only_while_it_is_in_view(page, api):
    api.send(event("open"))
    page.locator("#list .who a").click()
    expect(page.locator("#connection")).to_have_text("Live")
    page.evaluate(BE, "hidden")
    api.send(*turn())
    expect(page.locator("#head")).to_contain_text("finished")
    api.send(event("configure", title="Later"))
    expect(page.get_by_role("heading", level=1)).to_have_text("Later")
    assert api.session()["unseen"]
    page.evaluate(BE, "visible")
    eventually(lambda: not api.session()["unseen"])


@pytest.mark.parametrize(
    "browser_options", [{"permissions": ["clipboard-read", "clipboard-write"]}]
)
def test_the_command_that_resumes_it_can_be_copied(page, api):
    api.send(event("open", UUID, agent="claude-code"))
    page.locator("#list .who a").click()
    copy = page.get_by_role("button", name="Copy")
    expect(copy).to_be_visible()
    # The socket's first push replaces the button, and with it the word "Copied".
    expect(page.locator("#connection")).to_have_text("Live")
    copy.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == f"claude --resume {UUID}"


def test_troubles_appear_by_themselves_and_can_be_dismissed(page, server, api_for, admin):
    token = Token.objects.first()
    Watcher.objects.create(
        user=admin, token=token, source="laptop", heard_at=timezone.now(), missing=True
    )
    Api(server, api_for(admin, "read").token).http.post("/events", json={"events": []})
    notices = page.locator("#troubles .callout")
    expect(notices).to_contain_text(["“test-token” is refused", "on laptop has stopped"])
    for left in (1, 0):
        notices.first.get_by_role("button", name="Dismiss").click()
        expect(notices).to_have_count(left)
    expect(page.locator("#troubles")).to_be_hidden()


@pytest.mark.parametrize("width", [1440, 1100])
def test_a_wait_or_a_mark_changes_no_rows_height(page, api, width):
    page.set_viewport_size({"width": width, "height": 900})
    row, heights = page.locator("#list tbody tr"), set()
    for said, shown in [
        ({"state": "working"}, "working"),
        ({"state": "waiting", "reason": "permission", "tool": "x" * 200}, "permission"),
        ({"state": "idle"}, "finished"),
    ]:
        api.send(event("open", model="m"), event("state", **said))
        expect(row).to_contain_text(shown)
        heights.add(round(row.bounding_box()["height"]))
    assert len(heights) == 1, heights


@pytest.mark.parametrize("width", [1440, 1100, 390])
def test_a_long_title_leaves_in_view_what_tells_twins_apart(page, api, width):
    page.set_viewport_size({"width": width, "height": 900})
    named = {"title": "Refactor " * 20, "project": "shop" * 20, "branch": "fix/" * 20}
    api.send(*(event("open", name, **named) for name in ("one", "two")))
    for text in ("one", "two"):
        expect(page.locator("#list").get_by_text(text, exact=True)).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
