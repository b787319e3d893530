"""An open page ends when its viewer's right to it does, whichever process takes that away."""

from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session as BrowserSession
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from websockets.exceptions import ConnectionClosed

from sessions_app.live.sign_ins import SignIn, stamps_of
from sessions_app.models import Membership
from tests.support import reading
from tests.support.pages import signed_in
from tests.support.team import cookie, person

TAKEN_AWAY = {
    "signed out": lambda lead: BrowserSession.objects.all().delete(),
    "expired": lambda lead: BrowserSession.objects.update(
        expire_date=timezone.now() - timedelta(1)
    ),
    "deactivated": lambda lead: lead.update(is_active=False),
    "new password": lambda lead: lead.update(password="another"),
    "no longer a lead": lambda lead: Membership.objects.update(is_lead=False),
    "the member has left": lambda lead: Membership.objects.filter(is_lead=False).delete(),
}


@contextmanager
def checked_page(server, user, path):
    with server.socket(path, cookie(signed_in(user)), origin=server.url) as socket:
        while not socket.recv(15).startswith("<!-- heartbeat"):
            pass
        yield socket


def close_code(socket):
    with pytest.raises(ConnectionClosed) as closed:
        [socket.recv(15) for _ in range(4)]
    return closed.value.rcvd.code


@pytest.mark.parametrize("how", TAKEN_AWAY)
def test_a_change_by_another_process_ends_it(server, api_for, how):
    lead, member = person("lead", leads=["web"]), api_for(person("member", "web"))
    member.send(reading(5))
    with checked_page(server, lead, f"/ws/sessions/{member.session()['id']}") as socket:
        TAKEN_AWAY[how](User.objects.filter(pk=lead.pk))
        assert close_code(socket) == 4401


def test_losing_staff_ends_a_board_of_everyone_and_no_other(server, admin, member):
    with (
        checked_page(server, admin, "/ws/board") as staff,
        checked_page(server, member, "/ws/board") as own,
    ):
        User.objects.filter(pk=admin.pk).update(is_staff=False)
        assert close_code(staff) == 4401
        assert [own.recv(15)[:14] for _ in range(2)] == ["<!-- heartbeat"] * 2


def test_any_number_of_viewers_are_checked_in_three_queries(admin):
    users = [person(f"p{n}") for n in range(20)]
    sign_ins = {SignIn(signed_in(one).cookies["ullage_session"].value, one.pk) for one in users}
    with CaptureQueriesContext(connection) as queries:
        stamps = stamps_of(sign_ins)
    assert (len(queries), len(set(stamps.values()))) == (3, 20)
