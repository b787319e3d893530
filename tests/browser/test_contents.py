from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from tests.support.contents import cached, sized


def test_the_countdown_the_stacked_chart_and_an_earlier_window(page, api):
    start = {"start": timezone.now() - timedelta(seconds=1_000)}
    api.send(
        cached("a", 0, 0, 20_000, sized("user", 96), **start),
        cached("b", 300, 20_000, 40_000, sized("tool_results", 40_000, tool="Read"), **start),
        cached("c", 990, 0, 100_000, sized("tool_results", 40_000, tool="Bash"), **start),
    )
    expect(page.locator("#list .warmth")).to_contain_text("warm 4:", use_inner_text=True)
    expect(page.locator("#list .warmth")).to_contain_text("cold $0.38", use_inner_text=True)

    page.locator("#list .who a").click()
    expect(page.locator("#chart .layer")).to_have_count(3)
    expect(page.locator("#plot .mark.miss")).to_have_count(1)
    expect(page.locator("#misses")).to_contain_text("60,000")
    expect(page.locator("#contents")).to_contain_text("Bash")
    page.locator("#chart [data-at]").nth(1).click()
    expect(page.locator("#contents-then")).to_contain_text("Read result")
    expect(page.locator("#contents-then")).not_to_contain_text("Bash")
    expect(page.locator("#contents")).to_be_hidden()
    page.get_by_role("button", name="Back to now").click()
    expect(page.locator("#contents")).to_be_visible()


def test_a_cache_that_has_expired_reads_cold(page, api):
    api.send(cached("a", -301, 0, 100_000, start=timezone.now()))
    expect(page.locator("#list .warmth")).to_have_text("cold · resuming $0.38", use_inner_text=True)
