"""What a page shows follows what happens elsewhere, without a reload."""

from playwright.sync_api import expect

from tests.support import event, reading


def options(page, menu):
    return page.get_by_label(menu, exact=True).locator("option")


def names(page):
    return page.locator("#list tbody .who a")


def test_the_menus_fill_as_sessions_arrive_and_keep_the_choice(page, api):
    api.send(event("open", "a", provider="Ollama"), event("open", "b", provider="Ollama"))
    api.send(event("open", "old", provider="retired", at="2020-01-01T00:00:00Z"), source="attic")
    expect(options(page, "Provider")).to_have_text(["Any provider", "Ollama"])
    expect(options(page, "Source")).to_have_text(["Any source", "laptop"])
    page.get_by_label("State").select_option("all")
    expect(options(page, "Source")).to_have_text(["Any source", "attic", "laptop"])

    page.get_by_label("Provider", exact=True).select_option("Ollama")
    expect(names(page)).to_have_text(["b", "a"])
    api.send(event("open", "c", provider="ollama"), event("open", "d", provider="groq"))
    expect(options(page, "Provider")).to_have_text(["Any provider", "groq", "Ollama", "retired"])
    expect(page.get_by_label("Provider", exact=True)).to_have_value("Ollama")
    expect(names(page)).to_have_text(["c", "b", "a"])


def test_a_filter_chosen_offline_says_so_and_is_applied_later(page, api):
    api.send(event("open", "calm"), event("state", "busy", state="working"))
    expect(names(page)).to_have_count(2)
    page.context.set_offline(True)
    page.get_by_label("State").select_option("working")
    expect(page.locator("#unapplied")).to_be_visible()
    page.context.set_offline(False)
    expect(names(page)).to_have_text(["busy"])
    expect(page).to_have_url("/?state=working")
    expect(page.locator("#unapplied")).to_be_hidden()
    api.send(event("state", "calm", state="working"))
    expect(names(page)).to_have_count(2)
    page.errors[:] = [e for e in page.errors if "htmx:" not in e and "DISCONNECTED" not in e]


def test_manage_the_budget_and_the_tabs_title_follow_the_session(page, api):
    api.send(event("open", title="First"))
    names(page).click()
    expect(page.locator("#connection")).to_have_text("Live")
    address, name = f"/sessions/{api.session()['id']}", page.get_by_label("Name")
    api.send(event("configure", title="<Second>"))
    expect(page).to_have_title("<Second> · Ullage")
    expect(name).to_have_attribute("placeholder", "<Second>")

    api.http.patch(address, json={"title": "Mine", "archived": True})
    api.http.put(f"{address}/budget", json={"tokens": 12_000})
    expect(name).to_have_value("Mine")
    expect(page.get_by_role("spinbutton", name="Tokens")).to_have_value("12000")
    expect(page.get_by_role("button", name="Restore")).to_be_visible()

    name.fill("Half typ")
    api.http.patch(address, json={"title": "Theirs", "archived": False})
    expect(page).to_have_title("Theirs · Ullage")
    expect(name).to_have_value("Half typ")
    page.get_by_role("button", name="Archive").click()
    expect(page.locator("#notices")).to_contain_text("Archived Theirs")


def test_a_long_title_leaves_the_machine_in_view_and_has_a_tooltip(page, api):
    title = "Translate the whole checkout flow " * 6 + "today"
    api.send(event("open", title=title), source="workstation")
    expect(names(page)).to_have_attribute("title", f"{title}\ns")
    for width in (320, 1024, 1440):
        page.set_viewport_size({"width": width, "height": 900})
        assert (
            page.locator("#list")
            .get_by_text("workstation")
            .evaluate(
                """(machine) => {
                const right = (element) => element.getBoundingClientRect().right;
                const fits = machine.scrollWidth <= machine.clientWidth;
                return fits && right(machine) <= right(machine.closest("th")) + 1;
            }"""
            )
        ), width


def test_connect_shows_a_rejection_as_it_happens(page, api):
    page.goto("/connect/")
    expect(page.locator("#connection")).to_have_text("Live")
    reason = api.post(reading(-1))["rejected"][0]["error"]
    expect(page.locator("#status .bad")).to_contain_text(reason)
    expect(page.locator("#status")).not_to_contain_text("Connected")
    api.send(reading(1))
    expect(page.locator("#status")).to_contain_text("Connected")
