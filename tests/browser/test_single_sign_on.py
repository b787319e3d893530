"""Signing in through a real OpenID provider."""

import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect
from sesame.utils import get_query_string

from sessions_app.models import AuditEntry, Invitation
from tests.support.services import OidcProvider

ANNA = {"email": "anna@example.com", "email_verified": True, "groups": ["dev", "team-web"]}


@pytest.fixture
def provider(unstarted_server, tmp_path):
    (folder := tmp_path / "provider").mkdir()
    provider = OidcProvider(folder).start(f"{unstarted_server.url}/login/sso/callback/")
    yield provider
    provider.stop()


@pytest.fixture
def settings_for_sso():
    return {"ALLOWED_GROUPS": "dev"}


@pytest.fixture
def server(unstarted_server, provider, settings_for_sso):
    chosen = {"ISSUER": provider.url, "CLIENT_ID": "ullage", "CLIENT_SECRET": "secret"}
    chosen |= {"STAFF_GROUPS": "ops", "TEAMS_CLAIM": "groups", "TEAM_PREFIX": "team-"}
    unstarted_server.env |= {f"ULLAGE_OIDC_{k}": v for k, v in (chosen | settings_for_sso).items()}
    unstarted_server.env["ULLAGE_PASSWORDS"] = "off"
    return unstarted_server.start()


@pytest.fixture
def browser(chromium, server):
    contexts = []

    def fresh():
        contexts.append(chromium.new_context(base_url=server.url))
        return contexts[-1].new_page()

    yield fresh
    for context in contexts:
        context.close()


def at_provider(page, subject):
    page.locator("[name=login]").fill(subject)
    page.locator("[name=password]").fill("any")
    page.get_by_role("button", name="Sign-in").click()
    page.get_by_role("button", name="Continue").click()
    page.wait_for_selector(".brand")
    return page


def sign_in(page, subject, path="/"):
    page.goto(path)
    page.get_by_role("link", name="single sign-on").click()
    return at_provider(page, subject)


def name_on(page):
    return page.locator(".account summary").inner_text()


def test_the_role_and_teams_follow_the_claims_and_the_subject_is_the_identity(provider, browser):
    def standing():
        anna = User.objects.get(username="anna")
        return anna.is_staff, [one.team.name for one in anna.memberships.all()]

    provider.knows(one=ANNA)
    page = sign_in(browser(), "one", "/usage/?period=7")
    assert (name_on(page), page.url.endswith("/usage/?period=7")) == ("anna", True)
    assert standing() == (False, ["web"])

    moved = {"email": "new@example.com", "groups": ["dev", "ops", "team-data"]}
    provider.knows(one=ANNA | moved, two=ANNA)
    assert (name_on(sign_in(browser(), "one")), standing()) == ("anna", (True, ["data"]))
    assert name_on(sign_in(browser(), "two")) == "anna-2"
    assert AuditEntry.objects.filter(text="Signed in by single sign-on").count() == 3

    User.objects.filter(username="anna").update(is_active=False)
    expect(sign_in(browser(), "one").locator("main")).to_contain_text("anna has been removed")


def test_only_a_verified_address_leads_to_an_existing_account(provider, browser, admin):
    User.objects.filter(pk=admin.pk).update(email="anna@example.com")
    provider.knows(fake=ANNA | {"email_verified": False, "preferred_username": "admin"}, real=ANNA)
    assert name_on(sign_in(browser(), "fake")) == "admin-2"
    assert name_on(sign_in(browser(), "real")) == "admin"
    assert User.objects.get(pk=admin.pk).is_staff


@pytest.mark.parametrize(
    "settings_for_sso", [{"ALLOWED_GROUPS": "dev", "ALLOWED_DOMAINS": "example.com"}]
)
def test_whoever_is_not_allowed_is_told_why(provider, browser):
    for claims, cause in [
        ({"groups": ["sales"]}, "none of the groups"),
        ({"email": "anna@example.com.other.invalid"}, "are not allowed here"),
        ({"email_verified": False}, "no e-mail address that it has verified"),
    ]:
        provider.knows(one=ANNA | claims)
        expect(sign_in(browser(), "one").locator("main")).to_contain_text(cause)
    assert User.objects.count() == 1


def test_with_passwords_off_a_link_is_the_way_in_and_can_link_the_account(
    provider, browser, server, admin
):
    admin.set_password("the right one")
    admin.save()
    page = browser()
    page.goto("/login/")
    expect(page.locator("[type=password]")).to_have_count(0)
    page.goto("/admin/")
    expect(page.locator("main")).to_contain_text("Passwords are turned off")
    token = "t" * 32
    page.context.add_cookies([{"name": "ullage_csrf", "value": token, "url": server.url}])
    sent = {"username": "admin", "password": "the right one", "csrfmiddlewaretoken": token}
    assert page.request.post("/login/", form=sent, max_redirects=0).status == 200
    assert page.goto(f"/join/{Invitation(author=admin).issue()}/").status == 404

    page.goto(f"/login/link/{get_query_string(admin)}")
    provider.knows(one=ANNA)
    page.goto("/me/")
    page.get_by_role("link", name="Link it to this account").click()
    expect(at_provider(page, "one").locator("main")).to_contain_text("You can sign in with it")
    assert name_on(sign_in(browser(), "one")) == "admin"

    assert page.goto("/login/sso/callback/?state=forged&error=x").status == 400
    provider.stop()
    page.goto("/")
    assert name_on(page) == "admin"
