from playwright.sync_api import expect

from tests.support import event, eventually, reading
from tests.support.ledger import request


def names(page):
    return page.locator("#list tbody .who a")


def test_the_strip_counts_and_filters_and_urgent_rows_come_first(page, api):
    api.send(
        event("state", "waits", state="waiting"),
        reading(95, 100, "full"),
        reading(120, 100, "over"),
    )
    api.send(request("r", 100_000, "costly", model="gpt-5"), reading(1, 100, "calm"))
    expect(names(page)).to_have_text(["waits", "over", "full", "calm", "costly"])
    expect(page).to_have_title("(3) Board · Ullage")
    for label, shown in [
        ("1 waiting on you", ["waits"]),
        ("2 near their limit", ["over", "full"]),
        ("1 limit disputed", ["over"]),
        ("$0.13 today", ["costly"]),
    ]:
        page.get_by_role("link", name=label).click()
        expect(names(page)).to_have_text(shown)
    page.get_by_role("link", name=label).click()
    expect(names(page)).to_have_count(5)
    api.send(*(event("close", name) for name in ("waits", "full", "over")))
    expect(page).to_have_title("Board · Ullage")


def test_a_waiting_subagent_lifts_its_parent(page, api):
    api.send(
        event("open", "parent"), event("open", "child", parent="parent"), event("open", "newer")
    )
    expect(names(page)).to_have_text(["newer", "parent", "child"])
    api.send(event("state", "child", state="waiting"))
    expect(names(page)).to_have_text(["parent", "child", "newer"])


def test_rows_stay_put_and_stay_live_under_the_pointer(page, api):
    api.send(*(reading(1, 100, name) for name in "abc"))
    expect(names(page)).to_have_text(["c", "b", "a"])
    names(page).nth(1).hover()
    api.http.delete(f"/sessions/{api.session('c')['id']}")
    api.send(event("state", "a", state="waiting"), event("open", "d"))
    expect(names(page)).to_have_text(["c", "b", "a", "d"])
    api.send(reading(44, 100, "b"))
    expect(page.locator("#list tbody tr").nth(1)).to_contain_text("44 / 100")
    expect(page.locator("#list tbody tr").nth(2)).to_contain_text("waiting")
    page.mouse.move(700, 800)
    expect(names(page)).to_have_text(["a", "d", "b"])


def test_a_session_shows_its_trend_turns_left_compactions_and_warning(page, api):
    api.send(event("open", model="big"), *(reading(n * 10_000, 100_000) for n in (2, 3, 4, 5)))
    expect(page.locator("#list tbody tr")).to_contain_text("4–5 turns")
    expect(page.get_by_role("img", name="From 20,000 to 50,000 tokens")).to_be_visible()
    names(page).click()
    api.send(reading(9_000), reading(60_000), event("compaction", after=30_000))
    expect(page.locator("#compactions tbody tr")).to_contain_text(
        ["reported 60,000 → 30,000", "inferred 50,000 → 9,000"], use_inner_text=True
    )
    api.send(event("configure", model="small", agent_size=8_000))
    expect(page.locator("#head")).to_contain_text("left 30,000 tokens in a window of 8,000")


def test_renaming_archiving_and_deleting(page, api):
    api.send(request("r"))
    names(page).click()
    page.get_by_label("Name").fill("Checkout bug")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Checkout bug")
    page.get_by_role("button", name="Archive").click()
    expect(page.locator("#list")).to_contain_text("No session has reported")
    page.get_by_label("State").select_option("archived")
    names(page).click()
    page.get_by_role("button", name="Restore").click()
    page.once("dialog", lambda question: question.dismiss())
    page.get_by_role("button", name="Delete").click()
    assert api.session()["archived"] is False
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("heading", name="Connect your first agent")).to_be_visible()
    assert api.spent() == (0, 0)
    page.errors[:] = [error for error in page.errors if "status of 404" not in error]


def test_deleting_leads_to_the_board_even_if_the_answer_is_slow(page, api):
    api.send(request("r"))
    names(page).click()
    expect(page.locator("#connection")).to_have_text("Live")
    held = []
    page.route("**/delete/", lambda route: held.append(route))
    page.once("dialog", lambda question: question.accept())
    with page.expect_request("**/delete/"):
        page.get_by_role("button", name="Delete").click(no_wait_after=True)
    with page.expect_response(lambda one: one.request.method == "HEAD"):
        eventually(lambda: page.context.cookies() and held)
        answer = held[0].fetch(max_redirects=0)
    with page.expect_response(lambda one: one.request.method == "HEAD"):
        pass  # It asks again, and has not reloaded.
    held[0].fulfill(response=answer)
    expect(page.get_by_role("heading", name="Connect your first agent")).to_be_visible()
    page.errors[:] = [error for error in page.errors if "status of 404" not in error]


def test_the_meter_marks_where_the_agent_compacts_and_counts_to_it(page, api):
    api.send(event("open", agent="claude-code", model="claude-opus-4-5"))
    api.send(*(reading(used) for used in (30_000, 31_000, 58_000, 60_000)))
    row = page.locator("#list tbody tr")
    expect(row.locator(".left")).to_contain_text("107K tokens")
    expect(row.locator(".bar .point")).to_have_attribute("x1", "83.50%")
    api.send(reading(166_000))
    expect(row.locator(".left")).to_contain_text("<1 turn")
    expect(row.locator(".share.critical")).to_have_text("83%")
    names(page).click()
    expect(page.locator("#head")).to_contain_text("Compacts at about 167,000")
    expect(page.locator("#chart")).to_contain_text("compacts at 167,000")
