import html
import re
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from click.testing import CliRunner
from django.apps import apps
from django.contrib.auth.models import User
from django.db.models import F
from django.test import Client

from sessions_app import accounts
from sessions_app.accounts import sign_in_link
from sessions_app.management.access import login_link
from sessions_app.models import Invitation, Price, Token

NEW = {"new_password1": "a long enough phrase", "new_password2": "a long enough phrase"}


@pytest.fixture(autouse=True)
def quick_hashes(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@pytest.fixture
def member(member):
    member.set_password("forgotten")
    member.save()
    return member


def attempt(password, name="member", client=None):
    return (client or Client()).post("/login/", {"username": name, "password": password})


def by_link(user):
    user.refresh_from_db()
    client = Client()
    assert client.get(sign_in_link(user)).url == "/"
    return client


@pytest.mark.parametrize(
    ("name", "argument"),
    [("member", "member"), ("a b; c", "'a b; c'"), ("-x", "-- -x"), ("a\x1bb", "NAME")],
)
def test_the_lockout_page_names_the_user_in_its_command(member, name, argument):
    page = [attempt("wrong", name) for _ in range(6)][-1]
    command = html.unescape(re.search("<code>(.*?)</code>", page.text)[1])
    assert (page.status_code, command) == (429, f"ullage login-link {argument}")


def test_no_page_offers_the_command_without_a_name(admin):
    for path in ("/login/", "/login/link/?sesame=old"):
        assert re.findall("ullage login-link[^<]*", Client().get(path).text) == [
            "ullage login-link NAME"
        ]


@pytest.mark.parametrize(("arguments", "name"), [([], "admin"), (["member"], "member")])
def test_the_command_says_on_stderr_whose_link_it_is(member, arguments, name):
    result = CliRunner().invoke(login_link, arguments)
    assert f"signs in as {name} (" in result.stderr
    (link,) = result.stdout.splitlines()
    assert Client().get(link, follow=True).context["user"].username == name


def test_trying_during_a_lockout_does_not_lengthen_it(member):
    def wait(minutes):
        AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=minutes))

    assert "in 15 minutes" in [attempt("wrong") for _ in range(5)][-1].text
    wait(10)
    for password in ("wrong", "forgotten"):
        assert "in 5 minutes" in attempt(password).text
    wait(5)
    assert attempt("forgotten").url == "/"


def test_a_link_lets_a_forgotten_password_be_replaced_once(member):
    elsewhere = Client()
    attempt("forgotten", client=elsewhere)
    client = by_link(member)
    assert "old_password" in elsewhere.post("/password/", NEW).context["form"].errors
    assert client.get("/admin/password_change/").url == "/password/"
    assert client.post("/password/", NEW).url == "/"
    assert attempt(NEW["new_password1"]).url == "/"
    assert elsewhere.get("/").url.startswith("/login/")
    assert "old_password" in client.post("/password/", NEW).context["form"].errors


def test_a_browser_that_came_by_link_long_ago_must_give_the_old_password(member, monkeypatch):
    client = by_link(member)
    monkeypatch.setattr(accounts, "RESET_SECONDS", 0)
    page = client.post("/password/", NEW)
    assert "old_password" in page.context["form"].errors
    assert "ullage login-link member" in page.text


@pytest.mark.parametrize("by_an_earlier_release", [False, True])
def test_reactivating_a_member_brings_back_only_their_password(
    admin, member, api, api_for, by_an_earlier_release
):
    User.objects.update(is_staff=True)
    staff, client, token = by_link(admin), by_link(member), api_for(member)
    member.refresh_from_db()
    link, invitation = sign_in_link(member), f"/join/{Invitation(author=member).issue()}/"

    def edit(**fields):
        joined = {"date_joined_0": "2026-01-01", "date_joined_1": "00:00"}
        last = User.objects.get(pk=member.pk).last_login
        seen = {"last_login_0": f"{last:%F}", "last_login_1": f"{last:%T.%f}"}
        form = {"username": "member", "is_staff": "on", **joined, **seen, **fields}
        assert staff.post(f"/admin/auth/user/{member.pk}/change/", form).status_code == 302

    edit(is_active="on", first_name="Only a name")
    assert (client.get("/").status_code, token.http.get("/sessions").status_code) == (200, 200)
    User.objects.filter(pk=member.pk).update(is_active=False) if by_an_earlier_release else edit()
    edit(is_active="on")
    assert client.get("/").url.startswith("/login/")
    assert token.http.get("/sessions").status_code == 401
    assert [Client().get(path).status_code for path in (link, invitation)] == [403, 404]
    assert attempt("forgotten").url == "/"
    assert (staff.get("/").status_code, Token.objects.usable().get().user) == (200, admin)


def test_reactivating_one_who_never_signed_in_voids_their_link(member):
    link = sign_in_link(member)
    for member.is_active in (False, True):
        member.save(update_fields=["is_active"])
    assert Client().get(link).status_code == 403


def test_invited_staff_set_prices_and_nothing_else_in_the_admin_site(admin, member):
    staff, prices = Client(), "/admin/sessions_app/price/"
    fields = {"username": "new", "password1": "long enough one", "password2": "long enough one"}
    staff.post(f"/join/{Invitation(author=admin, as_staff=True).issue()}/", fields)
    assert prices in staff.get("/prices/").text
    assert prices in staff.get("/admin/sessions_app/").text
    price = {"model": "m", "input": 1, "output": 2}
    assert "login" in by_link(member).post(f"{prices}add/", price).url
    staff.post(f"{prices}add/", price)
    staff.post(f"{prices}{Price.objects.get().pk}/change/", {**price, "output": 3})
    assert Price.objects.get().output == 3
    staff.post(f"{prices}{Price.objects.get().pk}/delete/", {"post": "yes"})
    assert not Price.objects.exists()
    for path in ("/admin/auth/user/", "/admin/sessions_app/token/add/"):
        assert staff.get(path).status_code == 403


def test_every_table_has_an_english_plural():
    plurals = [
        str(m._meta.verbose_name_plural) for m in apps.get_app_config("sessions_app").get_models()
    ]
    assert {"limit entries", "deliveries", "tallies"} <= set(plurals)
    assert [name for name in plurals if re.search("([^aeiou]y|s|x|ch|sh|evidence)s$", name)] == []
