import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from websockets.exceptions import ConnectionClosed

from sessions_app.models import (
    Alert,
    AuditEntry,
    Delivery,
    Destination,
    Membership,
    Override,
    Price,
    Provider,
    Session,
    Team,
)
from tests.support import event, reading
from tests.support.ledger import request
from tests.support.pages import signed_in, words_on
from tests.support.server import exchange, replies_until_closed
from tests.support.team import cookie, person


def logged(kind):
    return list(AuditEntry.objects.filter(kind=kind).order_by("pk").values_list("actor", "text"))


def test_staff_make_a_team_and_a_lead_who_sees_it_and_changes_nothing(api_for, admin, member):
    staff, anna = signed_in(admin), person("anna")
    api_for(anna).send(event("open", project="shop"), request("r", 700))
    api_for(admin).send(event("open", "other", project="vault"), request("a", 5, "other"))
    staff.post("/members/teams/", {"name": "web"})
    assert "already" in staff.post("/members/teams/", {"name": "WEB"}).text
    field = f"team-{Team.objects.get().pk}"
    staff.post(f"/members/{anna.pk}/", {"role": "member", field: "member"})
    staff.post(f"/members/{member.pk}/", {"role": "member", field: "lead"})

    lead, session = api_for(member), Session.objects.get(user=anna)
    assert [one["project"] for one in lead.get("/sessions")["items"]] == ["shop"]
    assert lead.get("/usage", team="web")["total"]["input"] == 700
    assert lead.http.delete(f"/sessions/{session.pk}").status_code == 403
    assert signed_in(member).post(f"/sessions/{session.pk}/archive/").status_code == 403
    for query in ("team=web", "user=anna"):
        board = staff.get(f"/?{query}").text
        assert ("shop" in board, "vault" in board) == (True, False)

    staff.post(f"/members/{member.pk}/", {"role": "member", field: "member"})
    assert lead.get("/sessions")["items"] == []
    assert logged("role")[-1] == (
        "admin",
        "Changed the place of member in team web from lead to member",
    )


def test_removal_ends_tokens_and_sockets_at_once_and_keeps_the_totals(server, api, api_for, admin):
    anna = person("anna", "web")
    hers, browser = api_for(anna), signed_in(anna)
    hers.send(request("r", 700))
    with (
        hers.socket() as sender,
        server.socket("/ws/board", cookie(browser), origin=server.url) as page,
    ):
        assert exchange(sender, {"seq": 1, "events": [reading(1)]}) == {"ack": 1}
        signed_in(admin).post(f"/members/{anna.pk}/remove/")
        assert hers.http.get("/sessions").status_code == 401
        assert [one["error"] for one in replies_until_closed(sender)] == [
            "the token has been revoked"
        ]
        with pytest.raises(ConnectionClosed, match="4401"):
            list(page)
    assert api.get("/usage", team="web")["total"]["input"] == 700
    signed_in(admin).post(f"/members/{anna.pk}/remove/", {"restore": ""})
    assert User.objects.get(pk=anna.pk).is_active
    assert (hers.http.get("/sessions").status_code, browser.get("/").status_code) == (401, 302)


def test_staff_cannot_remove_themselves_or_a_superuser(admin):
    staff = person("sam", is_staff=True)
    for actor, target, cause in [(admin, admin, "yourself"), (staff, admin, "superuser")]:
        for path, fields in (("remove/", {}), ("", {"role": "member"})):
            reply = signed_in(actor).post(f"/members/{target.pk}/{path}", fields)
            assert (reply.status_code, cause in reply.text) == (403, True)
    assert User.objects.filter(is_staff=True, is_active=True).count() == 2


def test_a_team_made_after_the_form_was_shown_keeps_its_members(admin):
    anna = person("anna", "web")
    signed_in(admin).post(f"/members/{anna.pk}/", {"role": "staff"})
    assert (Membership.objects.count(), User.objects.get(pk=anna.pk).is_staff) == (1, True)


def test_a_member_cannot_lift_a_sessions_budget_that_staff_set(api, api_for, member):
    (own := api_for(member)).send(request("r", 700))
    path = f"/sessions/{own.session()['id']}"
    api.http.put(f"{path}/budget", json={"tokens": 5}).raise_for_status()
    assert own.http.put(f"{path}/budget", json={}).status_code == 403
    assert (
        signed_in(member).post(f"{path}/", {"tokens": 9999, "currency": "USD"}).status_code == 403
    )
    assert own.get("/budget", session="s", source="laptop")["stop"]


def test_the_audit_log_has_sign_ins_tokens_prices_overrides_and_budgets(api, admin, member):
    member.set_password("the right one")
    member.save()
    for name, password in [("member", "wrong"), ("the right one", ""), ("member", "the right one")]:
        Client().post("/login/", {"username": name, "password": password or "x"})
    assert logged("sign-in") == [
        ("a visitor", "Failed to sign in as member"),
        ("member", "Signed in with a password"),
    ]
    staff = signed_in(admin)
    staff.post("/connect/", {"name": "ci", "scope": "read"})
    staff.post(f"/connect/tokens/{admin.tokens.get(name='ci').pk}/revoke/")
    assert [(who, text.split()[0]) for who, text in logged("token")[-2:]] == [
        ("admin", "Made"),
        ("admin", "Revoked"),
    ]
    Price.objects.create(model="m", input=1, output=2).delete()
    assert [text for _, text in logged("price")] == [
        "Set the price of m: input 1, output 2",
        "Removed the price of m: input 1, output 2",
    ]
    provider = Provider.objects.create(name="p", url="http://127.0.0.1:1")
    Override.objects.create(provider=provider, model="m", tokens=4096, reason="why")
    assert logged("override") == [("", "Set the limit of p m: 4,096 tokens (why)")]
    for tokens in (5, 5, 6):
        api.http.post("/budgets", json={"period": "day", "tokens": tokens})
    assert [who for who, _ in logged("budget")] == ["admin", "admin"]
    words = words_on("/audit/?kind=budget", admin)
    assert ("from 5 tokens, in UTC to 6 tokens" in words, "Signed in with" in words) == (
        True,
        False,
    )


def test_the_log_names_who_deleted_a_user_added_a_team_or_invited_staff(admin, member):
    browser = signed_in(admin)
    browser.post("/members/", {"note": "Dora", "as_staff": "on"})
    browser.post(reverse("team-add"), {"name": "web"})
    browser.post(f"/admin/auth/user/{member.pk}/delete/", {"post": "yes"})
    done = [text for actor, text in logged("role") if actor == "admin"]
    assert done == ["Invited Dora as staff", "Set a team: web", "Deleted member"]


def test_deactivating_someone_drops_the_alerts_that_were_held_for_them(member):
    phone = Destination.objects.create(owner=member, name="phone", url="json://127.0.0.1:1")
    alert = Alert.objects.create(at=timezone.now(), kind="budget", user=member)
    Delivery.objects.create(alert=alert, destination=phone, due_at=timezone.now())
    member.is_active = False
    member.save()
    assert Delivery.objects.get().due_at is None
