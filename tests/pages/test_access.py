import re
from datetime import timedelta

import httpx
import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone
from websockets.exceptions import ConnectionClosed, InvalidStatus

from sessions_app.accounts import sign_in_link
from sessions_app.models import Invitation, Provider, Session, Token
from tests.support import event, reading
from tests.support.pages import signed_in
from tests.support.team import cookie


def test_pages_are_behind_sign_in_and_the_console_is_for_staff(api, admin, member):
    api.send(reading(1))
    pk = Provider.objects.create(name="p", url="http://127.0.0.1:1").pk
    session = Session.objects.get().get_absolute_url()
    pages = [
        "/providers/",
        "/members/",
        "/providers/add/",
        f"/providers/{pk}/",
        f"/providers/{pk}/model/?name=m",
    ]
    actions = [f"/providers/{pk}/{a}/" for a in ("edit", "probe", "clear", "alias", "remove")]
    actions += [
        f"/alerts/{a}/"
        for a in ("rules", "destinations", "destinations/1/test", "destinations/1/remove")
    ]
    actions.append("/members/invitations/1/withdraw/")
    for path in ("/", "/usage/", "/alerts/", "/connect/", session, *pages, *actions):
        assert Client().get(path).url.startswith("/login/"), path
    for path in (*pages, *actions, f"/providers/{pk}/model/probe/"):
        assert signed_in(member).post(path).status_code == 403, path
    assert signed_in(member).get(session).status_code == 404
    for path in ("/", session, *pages):
        reply = signed_in(admin).get(path)
        assert reply.status_code == 200, path
        assert "default-src 'none'" in reply["Content-Security-Policy"]
        assert "unsafe" not in reply["Content-Security-Policy"]


def test_a_viewers_socket_checks_the_user_and_the_whole_origin(server, api, admin, member):
    api.send(reading(1))
    session, staff = f"/ws/sessions/{Session.objects.get().pk}", cookie(signed_in(admin))
    for path, headers, origin in [
        ("/ws/board", {}, server.url),
        ("/ws/board", api.headers, server.url),
        ("/ws/board", staff, None),
        ("/ws/board", staff, "http://127.0.0.1:1"),
        (session, cookie(signed_in(member)), server.url),
        ("/ws/providers", cookie(signed_in(member)), server.url),
        ("/ws/nothing", staff, server.url),
    ]:
        with pytest.raises(InvalidStatus, match="403"), server.socket(path, headers, origin=origin):
            pass
    with server.socket(session, staff, origin=server.url) as socket:
        assert any('id="ladder"' in message for message in socket)


def test_a_member_is_pushed_only_their_own_and_only_until_they_sign_out(
    server, api, api_for, member
):
    client, pushed = signed_in(member), ""
    with server.socket("/ws/board", cookie(client), origin=server.url) as socket:
        api.send(event("open", project="secret-project"))
        api_for(member).send(event("open", project="own-project"))
        while "own-project" not in pushed:
            pushed += socket.recv(15)
        client.logout()
        with pytest.raises(ConnectionClosed, match="4401"):
            pushed += "".join(socket)
    assert "secret-project" not in pushed


def test_a_viewer_who_confirms_nothing_is_dropped_and_not_buffered_for(server, api, admin):
    opens = [event("open", f"s{n}", title="<" * 500, model="<" * 255) for n in range(50)]
    api.send(*opens)
    with server.socket("/ws/board", cookie(signed_in(admin)), origin=server.url) as socket:
        for used in range(1000):
            api.send(*(reading(used, None, f"s{n}") for n in range(50)))
            if socket.close_code:
                break
    assert socket.close_code == 4429


def test_a_cookie_with_a_nul_is_no_sign_in(admin):
    reply = Client().get("/", headers={"Cookie": r'ullage_session="aaaaaaaa\000a"'})
    assert reply.url.startswith("/login/")


def test_one_who_came_by_link_sets_a_password_and_signs_in_with_it(admin):
    password = "a long enough phrase"
    signed_in(admin).post("/password/", {"new_password1": password, "new_password2": password})
    assert Client().post("/login/", {"username": "admin", "password": "wrong"}).status_code == 200
    assert Client().post("/login/", {"username": "admin", "password": password}).url == "/"


def test_guessing_a_password_is_throttled_and_a_link_still_works(admin, member):
    member.set_password("the right one")
    member.save()

    def attempt(password):
        return Client().post("/login/", {"username": "member", "password": password}).status_code

    assert [attempt("wrong") for _ in range(5)] == [200, 200, 200, 200, 429]
    assert attempt("the right one") == 429
    assert [Client().get("/login/link/?sesame=wrong").status_code for _ in range(6)] == [403] * 6
    assert Client().get(sign_in_link(member)).url == "/"


def test_an_invitation_is_void_once_old_withdrawn_or_its_author_is_no_longer_staff(admin):
    def status_after(change):
        link = f"/join/{Invitation(author=admin).issue()}/"
        assert Client().get(link).status_code == 200
        change()
        fields = {
            "username": "x",
            "password1": "long enough phrase",
            "password2": "long enough phrase",
        }
        return Client().post(link, fields).status_code

    def withdraw():
        signed_in(admin).post(
            f"/members/invitations/{Invitation.objects.latest('pk').pk}/withdraw/"
        )

    last_week = timezone.now() - timedelta(days=7)
    assert status_after(lambda: Invitation.objects.update(created_at=last_week)) == 404
    assert status_after(withdraw) == 404
    assert status_after(lambda: User.objects.update(is_staff=False)) == 404
    assert User.objects.count() == 1


def test_the_admin_site_shows_a_token_once_and_revokes_it(server, admin):
    client, tokens = signed_in(admin), "/admin/sessions_app/token/"
    page = client.post(f"{tokens}add/", {"user": admin.pk, "name": "ci", "scope": "read"})
    secret = re.search(r"<pre>(.+)</pre>", page.text)[1]

    def status():
        headers = {"Authorization": f"Bearer {secret}"}
        return httpx.get(
            f"{server.url}/api/v1/sessions", headers=headers, trust_env=False
        ).status_code

    pk = Token.objects.get(name="ci").pk
    assert status() == 200
    assert secret not in client.get(f"{tokens}{pk}/change/").text
    client.post(tokens, {"action": "revoke", "_selected_action": pk})
    assert status() == 401


def test_the_admin_site_edits_providers_overrides_and_users(api, api_for, admin, member):
    client, site = signed_in(admin), "/admin/sessions_app"
    fields = {"name": "p", "url": "http://127.0.0.1:1", "kind": "auto", "aliases": "a, b"}
    client.post(f"{site}/provider/add/", fields)
    provider = Provider.objects.get()
    fields = {"provider": provider.pk, "model": "m", "tokens": 5, "reason": "why"}
    client.post(f"{site}/override/add/", fields)
    assert (provider.aliases, provider.overrides.get().author) == (["a", "b"], admin)
    api_for(member).send(reading(1))
    client.post(f"/admin/auth/user/{member.pk}/delete/", {"post": "yes"})
    assert (User.objects.count(), Session.objects.count()) == (1, 0)


def test_a_visitor_is_sent_to_sign_in_and_back_and_no_page_is_cached(admin):
    assert Client().get("/usage/?period=7").url == "/login/?next=/usage/%3Fperiod%3D7"
    assert Client().get("/", headers={"HX-Request": "true"})["HX-Refresh"] == "true"
    assert "no-store" in signed_in(admin).get("/usage/")["Cache-Control"]
    public = ("/healthz", "/favicon.ico", "/logout/", "/metrics", "/v1/logs", "/api/v1/sessions")
    assert [Client().get(path).status_code for path in public] == [200, 302, 405, 401, 405, 401]
