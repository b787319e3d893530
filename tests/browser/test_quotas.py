from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.support.quotas import call, moment, opened, read

ZONE = "Asia/Kolkata"


@pytest.fixture
def browser_options():
    return {"timezone_id": ZONE, "locale": "en-GB"}


def test_a_gauge_appears_in_local_time_and_its_page_follows_it(page, api):
    expect(page.locator("#quotas")).to_be_hidden()
    api.send(opened(title="Rack"), read(10, -5))
    gauge = page.locator(".quota")
    expect(gauge).to_contain_text(f"resets {moment(200).astimezone(ZoneInfo(ZONE)):%H:%M}")
    expect(gauge).to_contain_text("as of 5 min ago")
    gauge.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Quotas")
    api.send(call(1_000, -2), read(14, -1))
    expect(gauge).to_contain_text("14% used")
    expect(page.locator("#by-session tbody tr").first).to_have_text("Rack 4%")

    page.set_viewport_size({"width": 320, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.get_by_text("Forget this quota").click()
    page.get_by_role("button", name="Delete its readings").click()
    expect(page.locator("main")).to_contain_text("No plan has reported yet")
