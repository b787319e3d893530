import re

from playwright.sync_api import expect

from sessions_app.models import Provider
from tests.support import event, eventually, reading
from tests.support.provider import vllm_models


def test_a_name_that_sessions_use_is_registered_tested_and_surveyed(page, api, mock_provider):
    mock = mock_provider({"/v1/models": (401, "")})
    page.goto("/providers/")
    api.send(event("open", provider="gpu", model="used"), reading(1, 128_000))
    page.get_by_role("link", name="Register").click()
    page.get_by_label("URL").fill(mock.url)
    page.get_by_role("button", name="Test the connection").click()
    expect(page.locator(".callout")).to_contain_text("401: the key is missing or wrong")
    mock.routes["/v1/models"] = vllm_models(used=4096, unused=9000)
    page.get_by_role("button", name="Test the connection").click()
    expect(page.locator(".callout")).to_contain_text("Connected to vllm")
    assert not Provider.objects.exists()

    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("row").filter(has_text="unused")).to_contain_text("9,000")
    expect(page.locator("#disputes")).to_contain_text("assumes 128,000 but vLLM serves 4,096")

    page.goto("/providers/")
    api.send(event("open", "second", provider="box", model="unused"))
    page.get_by_role("button", name="Alias of gpu").click()
    eventually(lambda: api.limit("second") == (9000, "served"))
    expect(page.locator("#unregistered")).to_be_hidden()


def test_probe_now_override_history_and_clearing_the_cache(page, api, register):
    mock = register(a=4096)
    api.send(event("open", provider="local", model="a"))
    page.goto("/providers/")
    page.get_by_role("link", name="a", exact=True).click()
    expect(page.locator("#evidence")).to_contain_text("1 applied, 0 dropped")
    mock.routes["/v1/models"] = vllm_models(a=8192)
    page.get_by_role("button", name="Probe now").click()
    expect(page.locator("#history")).to_contain_text("8,192", timeout=10_000)
    expect(page.locator("#history")).to_contain_text("4,096")

    page.get_by_label("Limit in tokens").fill("6000")
    page.get_by_label("Reason").fill("Leave room for replies")
    page.get_by_role("button", name="Set the override").click()
    expect(page.locator("#history")).to_contain_text("Set by admin: Leave room for replies")
    eventually(lambda: api.limit() == (6000, "override"))
    page.get_by_role("button", name="Remove the override").click()
    eventually(lambda: api.limit() == (8192, "served"))

    page.get_by_role("link", name="local", exact=True).click()
    expect(page.locator("#notices")).to_contain_text("local answered")
    mock.routes["/v1/models"] = (429, "")
    page.get_by_role("button", name="Clear the cache").click()
    expect(page.locator("#limits")).to_contain_text("429: the provider is limiting requests")
    assert api.limit() == (None, "unknown")

    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Remove").click()
    expect(page.locator("#limits")).to_contain_text("No provider is registered")


def test_the_button_that_removes_an_override_follows_changes_elsewhere(page, register):
    path = f"/providers/{register(a=4096).row.pk}/model/?name=a"
    page.goto(path)
    expect(page.locator("#connection")).to_have_text("Live")
    remove, other = page.get_by_role("button", name="Remove the override"), page.context.new_page()
    expect(remove).to_be_hidden()
    other.goto(path)
    other.get_by_label("Limit in tokens").fill("6000")
    other.get_by_label("Reason").fill("Leave room for replies")
    other.get_by_role("button", name="Set the override").click()
    expect(remove).to_be_visible()
    other.get_by_role("button", name="Remove the override").click()
    expect(remove).to_be_hidden()


def test_a_button_whose_request_fails_says_so(page, register):
    register(a=4096)
    page.goto("/providers/")
    for fail, cause in (
        (
            lambda route: route.fulfill(status=503, body="no room", content_type="text/plain"),
            "no room",
        ),
        (
            lambda route: route.fulfill(status=502, body="<p>", content_type="text/html"),
            "answered 502",
        ),
        (lambda route: route.abort(), "the server did not answer"),
    ):
        page.route("**/probe/", fail, times=1)
        page.get_by_role("button", name="Probe now").click()
        expect(page.locator("#notices .failed")).to_contain_text(cause)
    page.errors[:] = [e for e in page.errors if not re.search("htmx:|50[23]|ERR_FAILED", e)]
