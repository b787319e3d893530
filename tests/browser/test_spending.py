from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support import event
from tests.support.ledger import request


@pytest.mark.parametrize("browser_options", [{"timezone_id": "Asia/Kolkata"}])
def test_usage_is_by_the_viewers_days_and_drills_down_to_sessions(page, api):
    api.send(*(event("open", name, project=name, model="gpt-5") for name in ("shop", "blog")))
    api.send(request("r1", 1_000, "shop", at="2026-03-01T18:29:00Z", cache_read=500))
    api.send(
        request("r2", 20_000, "shop", at="2026-03-01T18:31:00Z"),
        request("r3", 300, "blog", at="2026-03-02T10:00:00Z"),
    )
    page.context.clear_cookies(name="ullage_zone")
    page.goto("/usage/?first=2026-02-25&last=2026-03-05")
    expect(page.locator(".heading")).to_contain_text("Days in Asia/Calcutta")
    expect(page.get_by_role("link", name="1 Mar: 50%")).to_be_visible()

    page.get_by_role("link", name="2 Mar: 20,300 in, 2 out").click()
    expect(page.locator("#sessions tbody tr")).to_contain_text(["20,001", "301"])
    page.locator("#by-project").get_by_role("link", name="blog").click()
    expect(page.locator("#sessions tbody tr")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    _, row = Path(download.value.path()).read_text().splitlines()
    assert row.startswith("2026-03-02T15:30:00+05:30,admin,laptop,blog,priced,r3")

    page.get_by_role("link", name="Remove the filter project blog").click()
    page.get_by_role("link", name="All time").click()
    expect(page.locator("#totals")).to_contain_text("21,303")
    page.get_by_role("link", name="Today").click()
    expect(page.locator("main")).to_contain_text("No usage in this period")
    page.goto("/usage/?first=2026-03-05&last=2026-03-01")
    expect(page.get_by_role("alert")).to_contain_text("The first day comes after the last")
