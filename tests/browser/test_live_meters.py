import re

import pytest
from playwright.sync_api import expect

from tests.support import event, eventually, reading
from tests.support.recordings import EXPECTED, replaying

OPEN = event("open", agent="goose", provider="local", model="a", project="web-app")
RECORD_EVERYTHING_SHOWN = """() => {
    window.shown = "";
    new MutationObserver(() => (window.shown += document.querySelector("main").innerHTML))
        .observe(document.body, { subtree: true, childList: true });
}"""


def row(page, name="web-app"):
    return page.get_by_role("row").filter(has_text=name)


def test_128k_is_corrected_to_258_400_without_a_reload(page, api, register):
    provider = register(a=258_400).hold()
    page.evaluate(RECORD_EVERYTHING_SHOWN)
    api.send(OPEN, reading(15_400, 128_000))
    expect(row(page)).to_contain_text("15,400 / 128,000")
    provider.release()
    expect(row(page)).to_contain_text("15,400 / 258,400")
    expect(row(page)).to_contain_text(re.compile(r"served\s+disputed: agent says 128K"))
    assert "128,000" in page.evaluate("window.shown")

    page.get_by_role("link", name="web-app").click()
    expect(page.locator("#corrections")).to_contain_text("128,000 → 258,400")
    expect(page.locator("#ladder .in-force")).to_contain_text("served")
    api.send(reading(250_000, 128_000))
    expect(page.get_by_role("meter")).to_have_attribute("aria-valuenow", "250000")
    page.locator("#chart .hover rect").last.hover()
    expect(page.locator("#chart text").filter(has_text="250,000 of 258,400")).to_be_visible()


@pytest.mark.parametrize(
    ("meanwhile", "reason"),
    [
        (event("configure", model="b"), "the model had changed"),
        (event("configure", provider="other"), "the provider had changed"),
        (event("close"), "the session had closed"),
    ],
)
def test_a_held_correction_never_appears(page, api, register, meanwhile, reason):
    provider = register(a=258_400, b=64_000).hold()
    page.evaluate(RECORD_EVERYTHING_SHOWN)
    api.send(OPEN, reading(15_400, 128_000))
    provider.wait_until_asked()
    api.send(meanwhile)
    provider.release()
    eventually(lambda: "dropped" in str(api.corrections()))
    # Pushes keep their order, so once this row is there the correction would have been too.
    api.send(event("open", "later"))
    expect(row(page, "later")).to_be_visible()
    shown = page.evaluate("window.shown")
    assert "15,400" in shown
    assert "258" not in re.sub(r'(datetime|data-updated)="[^"]+"', "", shown)

    page.get_by_role("link", name="web-app").click()
    expect(page.locator("#corrections")).to_contain_text(f"258,400 served for a on local: {reason}")
    expect(page.locator("#head")).not_to_contain_text("258,400")


def test_the_empty_board_gives_a_recipe_for_each_source_on_this_server(page, server):
    expect(page.locator("pre").first).to_contain_text(f"ULLAGE_HOME={server.home}")
    recipes = ["ullage watch", "ullage statusline", "ullage tap -- goose acp", "agent_servers"]
    recipes += ["tap --listen", f"OTEL_EXPORTER_OTLP_ENDPOINT={server.url}", "Reporter()"]
    expect(page.locator("pre")).to_contain_text(recipes)


def test_search_filters_and_paging_live_in_the_url_and_stay_live(page, api):
    api.send(*(event("open", f"job-{n:02}") for n in range(55)), OPEN)
    page.get_by_role("link", name="Next").click()
    expect(page).to_have_url("/?page=2")
    expect(page.locator("tbody tr")).to_have_count(6)

    page.get_by_role("searchbox").fill("web")
    page.get_by_label("State").select_option("idle")
    expect(page).to_have_url("/?q=web&state=idle")
    api.send(event("open", "job-99"), event("open", "web-two"))
    expect(page.locator("tbody tr")).to_have_count(2)
    expect(page.locator("#connection")).to_have_text("Live")
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("web")
    expect(page.locator("tbody tr")).to_have_count(2)


def test_a_lost_server_shows_and_the_page_heals(page, own_server, api):
    api.send(OPEN, reading(1, 100))
    own_server.stop(kill=True)
    expect(page.get_by_role("alert")).to_contain_text("Connection lost")
    own_server.start()
    api.send(reading(77, 100))
    expect(row(page)).to_contain_text("77 / 100")
    expect(page.get_by_role("alert")).to_be_hidden()


@pytest.mark.parametrize("code", [1000, 4000])
def test_any_close_code_heals(page, api, code):
    sockets = []
    page.route_web_socket("**/ws/board*", lambda ws: (ws.connect_to_server(), sockets.append(ws)))
    page.reload()
    expect(page.locator("#connection")).to_have_text("Live")
    sockets[0].close(code=code)
    api.send(OPEN)
    expect(row(page)).to_be_visible()
    expect(page.locator("#connection")).to_have_text("Live")
    assert len(sockets) == 2


def test_a_push_keeps_the_keyboards_place(page, api):
    api.send(OPEN)
    page.get_by_role("link", name="web-app").focus()
    api.send(reading(55, 100))
    expect(row(page)).to_contain_text("55 / 100")
    expect(page.get_by_role("link", name="web-app")).to_be_focused()


def test_senders_text_stays_text_and_fits_a_phone(page, api):
    nasty = '"><img src=x onerror=alert(1)>' + "W" * 150
    fields = dict.fromkeys(["title", "agent", "provider", "model", "project"], nasty)
    api.send(event("open", metadata={nasty: nasty}, **fields), reading(150, 100), source=nasty)
    page.set_viewport_size({"width": 390, "height": 800})
    for path in ("/", "/providers/", f"/sessions/{api.session()['id']}/"):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(nasty)
        assert page.locator("main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 390, path
    expect(page.locator("#head")).to_contain_text("150%")


def test_twenty_sessions_fit_without_scrolling(page, api):
    api.send(*(reading(n, 100, f"s{n}") for n in range(20)))
    expect(page.locator("tbody tr")).to_have_count(20)
    assert page.evaluate("document.documentElement.scrollHeight") == 900


def test_a_real_acp_recording_drives_a_meter_through_the_tap(page, server):
    name, shown = "goose-basic", []
    with replaying(name, server.env) as pauses:
        for line in pauses:
            so_far = [change for change in EXPECTED[name] if change["line"] <= line]
            if so_far and (meter := so_far[-1])["used"] and meter["agent"]:
                figures = f"{meter['used']:,} / {meter['agent']:,}"
                expect(row(page, figures).first).to_contain_text(meter["model"])
                shown.append(figures)

    assert len(set(shown)) >= 3
    expect(page.locator("#list tbody tr").first).to_contain_text("closed")
