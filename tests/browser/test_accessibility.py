from itertools import product

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.utils import timezone
from playwright.sync_api import expect

from sessions_app.models import Token
from tests.support import event, reading
from tests.support.ledger import request
from tests.support.quotas import quota, rising, window

OUT_OF_TABS_REACH = """() =>
    [...document.querySelectorAll("a[href], button, input, select, summary")]
    .filter((one) => one.checkVisibility() && one.tabIndex < 0 && !one.closest("svg"))
    .map((one) => one.outerHTML)"""
# With `preload`, axe would inject styles, which the page's policy forbids.
FIND_VIOLATIONS = """(rules) => axe.run({...rules, preload: false, resultTypes: ["violations"]})
    .then((results) => results.violations)"""
RULES = {
    # `region` is slow, and never more than a moderate fault.
    "light": {"rules": {"region": {"enabled": False}}},
    # The themes differ in their colours alone.
    "dark": {"runOnly": ["color-contrast", "link-in-text-block"]},
}
# A colour that is still changing to the other theme has no contrast to speak of.
END_TRANSITIONS = """document.getAnimations()
    .filter((one) => one instanceof CSSTransition).forEach((one) => one.finish())"""
OPEN_EVERY_RECIPE = """document.querySelectorAll(".recipes details")
    .forEach((one) => (one.open = true))"""


def faults(page):
    found = []
    page.evaluate(Axe().axe_script)
    for width, (theme, rules) in product((1440, 1024, 390), RULES.items()):
        page.emulate_media(color_scheme=theme)
        page.set_viewport_size({"width": width, "height": 900})
        page.evaluate(END_TRANSITIONS)
        violations = page.evaluate(FIND_VIOLATIONS, rules)
        serious = [v for v in violations if v["impact"] in ("serious", "critical")]
        found += [
            (page.url, width, theme, v["id"], node["html"][:150])
            for v in serious
            for node in v["nodes"][:2]
        ]
        if page.evaluate("document.documentElement.scrollWidth") > width:
            found.append((page.url, width, "scrolls sideways"))
    return found + page.evaluate(OUT_OF_TABS_REACH)


def fill_with_every_kind_of_session(api):
    api.send(event("open", project="shop", provider="local", model="a"), reading(3_900, 128_000))
    api.settled()
    api.send(
        request("r1", 3_000, lower_bound=True),
        reading(500),
        reading(3_950),
        event("compaction"),
        reading(3_900),
    )
    api.send(event("open", "child", parent="s", model="gpt-5"), request("r2", 210_000, "child"))
    api.send(event("open", "fork", forked_from="s"), event("state", "fork", state="waiting"))
    api.send(
        event("open", "small", model="b"),
        reading(900, 1_000, "small"),
        event("configure", "small", model="c", agent_size=500),
    )
    api.send(
        reading(93, 100, "done"),
        event("close", "done"),
        event("open", "stray", provider="unheard-of"),
    )
    api.send(
        event("open", "named", title="A long title " * 9, project="shop", branch="fix/" * 20),
        event("state", "named", state="working"),
        event("state", "named", state="idle", outcome="completed"),
        event("configure", title="Checkout", branch="main"),
        event("open", agent="codex"),
        event("state", state="waiting", reason="permission", tool="mcp__shop__" + "x" * 99),
    )
    api.send(*rising(20, 60, session="named"), quota(window(100, 10_080), account="a-label-" * 20))
    api.send(quota(window(5, resets_in=-10), provider="openai", at=-20))
    api.send(event("state", "stray", state="idle", outcome="failed", out_of_quota=True))
    gone = Token(user=Token.objects.first().user, name="old")
    gone.revoked_at = gone.refused_at = timezone.now()
    gone.issue()


@pytest.mark.timeout(300)
def test_no_page_has_a_serious_fault_light_or_dark_empty_or_full_wide_or_on_a_phone(
    page, api, register
):
    found = []

    def visit(*paths):
        for path in paths:
            page.goto(path)
            page.evaluate(OPEN_EVERY_RECIPE)
            found.extend(faults(page))

    lists = ("/", "/usage/", "/alerts/", "/connect/", "/providers/", "/prices/", "/quotas/")
    visit(*lists)
    provider = f"/providers/{register(a=4_096).row.pk}/"
    fill_with_every_kind_of_session(api)
    visit(*lists, f"/sessions/{api.session()['id']}/", "/usage/?project=shop", "/password/")
    visit(provider, f"{provider}model/?name=a", "/providers/add/", "/members/")
    api.http.post("/budgets", json={"period": "month", "tokens": 10**7}).raise_for_status()
    visit("/budgets/", "/machines/", "/machines/approve/", "/audit/", "/me/", "/alerts/?own")
    visit("/admin/", "/admin/sessions_app/price/add/", "/admin/auth/user/")
    page.goto("/members/")
    page.get_by_role("button", name="Create an invitation").click()
    link = page.locator(".reveal pre").inner_text()
    found.extend(faults(page))
    page.context.clear_cookies()
    visit(link, "/login/", "/join/used/", "/login/link/?sesame=used", "/nowhere/")
    page.errors[:] = [error for error in page.errors if "status of 40" not in error]
    assert found == []


def test_the_keyboard_alone_finds_a_session_and_opens_it(page, api):
    api.send(event("open", "blog"), event("open", "shop"))
    page.keyboard.press("/")
    page.keyboard.type("blog")
    expect(page.locator("#list tbody tr")).to_have_count(1)
    for _ in range(4):
        page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="blog")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("blog")
