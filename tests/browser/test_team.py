import pytest
from playwright.sync_api import expect
from sesame.utils import get_query_string

from sessions_app.models import Destination
from tests.support import event, reading
from tests.support.server import Api
from tests.support.team import person

PASSWORD = "a long enough phrase"
RECORD_NOTIFICATIONS = """
window.notified = [];
window.Notification = class {
    static permission = "granted";
    static requestPermission = async () => "granted";
    constructor(title) { window.notified.push(title); }
};"""


def test_an_invited_member_joins_connects_an_agent_and_revokes_its_token(page, server):
    page.get_by_text("admin", exact=True).click()
    page.get_by_role("link", name="Members and teams").click()
    page.get_by_role("button", name="Create an invitation").click()
    link = page.locator(".reveal pre").inner_text()
    page.context.clear_cookies()
    page.goto(link)
    page.get_by_label("Username").fill("newcomer")
    for field in page.get_by_label("Password").all():
        field.fill(PASSWORD)
    page.get_by_role("button", name="Create my account").click()
    expect(page.get_by_role("link", name="Providers")).to_have_count(0)
    assert page.request.get(link).status == 404

    page.get_by_label("Name", exact=True).fill("laptop")
    page.get_by_role("button", name="Create a token").click()
    api = Api(server, page.locator(".reveal pre").inner_text())
    expect(page.locator(".recipes pre").first).to_contain_text(f"ullage setup --url {server.url}")
    expect(page.locator(".recipes")).to_contain_text(f"ULLAGE_TOKEN={api.token} ullage watch")
    expect(page.locator("#status")).to_contain_text("Waiting for the first event")
    api.send(event("open", project="hello"))
    expect(page.locator("#status")).to_contain_text("Your newest session is hello")

    page.reload()
    expect(page.locator("#tokens tbody tr")).to_have_count(1)
    assert api.token not in page.content()
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Revoke laptop").click()
    expect(page.locator("#notices")).to_contain_text("Revoked laptop")
    assert api.http.post("/events", json={"events": []}).status_code == 401


def test_staff_set_a_rule_and_a_destination_and_see_each_outcome(page, api, mock_provider):
    hook = mock_provider({"/secret-path": {}})
    page.get_by_role("link", name="Alerts").click()
    page.get_by_label("Context fills to").fill("50")
    page.get_by_role("button", name="Save the rules").click()
    page.get_by_label("Name", exact=True).fill("ops")
    page.get_by_label("Apprise URL").fill("nonsense")
    page.get_by_role("button", name="Add the destination").click()
    expect(page.locator(".error")).to_contain_text("Apprise does not know this URL")
    page.get_by_label("Apprise URL").fill(hook.url.replace("http", "json") + "/secret-path")
    page.get_by_role("button", name="Add the destination").click()
    page.get_by_role("button", name="Send a test").click()
    expect(page.locator("#alerts li")).to_contain_text("sent to ops")

    hook.routes.clear()
    api.send(reading(55, 100))
    expect(page.locator("#alerts li").first).to_contain_text("s is 55% full")
    expect(page.locator("#alerts li").first).to_contain_text("retrying to ops")
    assert "secret-path" not in page.content()
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_role("button", name="Send a test")).to_have_count(0)


@pytest.mark.parametrize("browser_options", [{"permissions": ["notifications"]}])
def test_the_browser_notifies_of_new_alerts_once_on_any_page(page, api):
    # A headless browser has nowhere to show one, so only that last step is stood in for.
    page.add_init_script(RECORD_NOTIFICATIONS)
    api.send(reading(95, 100, "earlier"))
    page.goto("/alerts/")
    page.get_by_role("button", name="Notify me").click()
    page.wait_for_function("() => localStorage.getItem('ullage-notified-until')")
    for name, path in (("first", "/usage/"), ("second", "/")):
        page.goto(path)
        api.send(reading(95, 100, name))
        page.wait_for_function("() => notified.length")
        assert page.evaluate("notified") == [f"{name} is 95% full"]
    api.send(*(reading(95, 100, f"burst-{n}") for n in range(15)))
    page.wait_for_function("() => notified.at(-1) == '15 new alerts'")


def test_ones_own_destination_shows_its_health_live(page, admin, mock_provider):
    Destination.objects.create(owner=admin, name="phone", url=f"json://{mock_provider({}).url[7:]}")
    page.goto("/alerts/?own")
    page.get_by_role("button", name="Send a test").click()
    expect(page.locator("#own-destinations")).to_contain_text("failing")
    expect(page.locator("main")).to_contain_text("allows no personal destinations")


def test_a_double_click_sends_a_form_once(page):
    page.goto("/members/")
    sent = page.evaluate("""() => {
        const form = document.querySelector("main form[action='/members/']"), sent = [];
        addEventListener("submit", (event) => sent.push(!event.defaultPrevented));
        form.querySelector("button").click();
        form.querySelector("button").click();
        return sent;
    }""")
    assert sent == [True, False]
    expect(page.locator(".reveal pre")).to_contain_text("/join/")


def test_a_lead_watches_a_members_session_live(page, api_for):
    anna, lead = api_for(person("anna", "web")), person("lee", leads=["web"])
    anna.send(reading(1_234, 100_000))
    page.goto(f"/login/link/{get_query_string(lead)}")
    page.goto(f"/sessions/{anna.session()['id']}/")
    anna.send(reading(5_678, 100_000))
    expect(page.locator("main")).to_contain_text("5,678")
    expect(page.get_by_role("button", name="Delete")).to_have_count(0)
    expect(page.get_by_role("button", name="Archive")).to_have_count(0)
    expect(page.locator("#to-manage")).to_be_hidden()
