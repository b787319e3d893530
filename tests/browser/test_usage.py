from playwright.sync_api import expect

from tests.support import event
from tests.support.ledger import request


def test_the_session_page_follows_its_family_and_sets_a_budget(page, api):
    api.send(
        event("open", project="web-app", model="gpt-5"), request("r1", 1000), request("r2", 9000)
    )
    api.send(event("open", "other"), event("open", "explore", parent="s"))
    expect(page.locator("tbody .who a")).to_have_text(["other", "web-app", "explore"])
    page.get_by_role("link", name="web-app").click()
    expect(page.locator("#jumps tbody tr")).to_contain_text("+8,000")
    expect(page.locator("#requests tbody tr")).to_have_count(2)

    page.get_by_role("spinbutton", name="Tokens").fill("12000")
    page.get_by_role("button", name="Save the budget").click()
    expect(page.locator("#budget")).to_contain_text("10,002 of 12,000 tokens used")
    api.send(request("r3", 4000, "explore"), event("open", "retry", forked_from="s"))
    expect(page.get_by_role("row").filter(has_text="Nested")).to_contain_text("4,000")
    expect(page.locator("#head")).to_contain_text("The budget of 12,000 tokens is spent")
    expect(page.locator("#family tbody tr")).to_have_count(3)

    page.locator("#family").get_by_role("link").last.click()
    expect(page.get_by_role("row").filter(has_text="Inherited")).to_contain_text("10,000")
