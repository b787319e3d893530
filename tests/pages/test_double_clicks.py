"""A form that is sent twice is carried out once, and the second answer is as good as the first."""

import asyncio
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from django.contrib.auth.models import User
from django.http import HttpResponseRedirect

from sessions_app.models import Destination, Invitation, Provider, Session, Token
from sessions_app.views.repeats import answer_repeats
from tests.support import reading
from tests.support.forms import browser, filled

PASSWORD = "a long enough phrase"


def twice(how, server, client, path, form):
    """What the browser shows in the end."""
    if how == "answered":
        client.post(path, data=form, follow_redirects=False)
        return client.post(path, data=form)
    twin = browser(server)
    twin.cookies.update(client.cookies)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(twin.post, path, data=form, follow_redirects=False)
        if how == "answer lost":
            first.result()
        return client.post(path, data=form)


EVERY_WAY = pytest.mark.parametrize("how", ["answered", "answer lost", "together"])


@EVERY_WAY
def test_joining(server, admin, how):
    client, link = browser(server), f"/join/{Invitation(author=admin).issue()}/"
    fields = {"username": "new", "password1": PASSWORD, "password2": PASSWORD}
    stranger = browser(server)
    theirs = filled(stranger, link, **fields)
    page = twice(how, server, client, link, filled(client, link, **fields))
    assert (page.url.path, page.status_code, User.objects.count()) == ("/connect/", 200, 2)
    assert stranger.post(link, data=theirs).status_code == 404


@EVERY_WAY
def test_saving_a_password(server, how):
    client = browser(server, server.link)
    form = filled(client, "/password/", new_password1=PASSWORD, new_password2=PASSWORD)
    page = twice(how, server, client, "/password/", form)
    assert (page.url.path, "Your password is set." in page.text) == ("/", True)


@EVERY_WAY
def test_adding_and_removing_things(server, api, admin, mock_provider, how):
    client, url = browser(server, server.link), mock_provider({}).url
    api.send(reading(1))

    def click(path, **fields):
        page = twice(how, server, client, path, filled(client, "/connect/", **fields))
        assert (page.status_code, "aria-invalid" in page.text) == (200, False), path
        return page.text

    click("/providers/add/", name="box", kind="vllm", url=url)
    assert "Added ops" in click("/alerts/destinations/", name="ops", url="json" + url[4:])
    click(f"/alerts/destinations/{Destination.objects.get().pk}/remove/")
    click(f"/providers/{Provider.objects.get().pk}/remove/")
    click(f"/sessions/{Session.objects.get().pk}/delete/")
    assert (Destination.objects.count(), Provider.objects.count()) == (0, 0)
    for path in ("/connect/", "/admin/sessions_app/token/add/"):
        page = click(path, name=path, scope="ingest", user=admin.pk)
        secret = re.search(r"ullage_[\w-]{43}", page)[0]
        assert Token.objects.find(secret) == Token.objects.get(name=path)
    secret = re.search(r"/join/([\w-]+)/", click("/members/", note="x"))[1]
    assert Invitation.objects.with_secret(secret).get() == Invitation.objects.get()


def test_a_form_whose_browser_hung_up_is_finished_for_its_repeat(server, mock_provider):
    client, slow = browser(server, server.link), mock_provider({}).hold()
    form = filled(client, "/providers/add/", name="box", kind="vllm", url=slow.url)
    sent = client.build_request("POST", "/providers/add/", data=form)
    head = "".join(f"{name}: {value}\r\n" for name, value in sent.headers.items())
    with socket.create_connection(("127.0.0.1", server.port)) as first:
        first.sendall(f"POST /providers/add/ HTTP/1.1\r\n{head}\r\n{urlencode(form)}".encode())
        slow.wait_until_asked()
    client.get("/healthz")  # By its answer, the server has seen the other socket close.
    slow.release()
    assert client.send(sent).url.path == f"/providers/{Provider.objects.get().pk}/"


def test_what_is_meant_twice_is_done_twice(server, api):
    client = browser(server, server.link)
    for _ in range(2):
        client.post("/members/", data=filled(client, "/members/", note="x"))
    assert Invitation.objects.count() == 2
    api.send(reading(1))
    path, form = f"/sessions/{Session.objects.get().pk}/rename/", filled(client, "/connect/")
    for title in "aba":
        client.post(path, data={**form, "title": title})
        assert Session.objects.get().chosen_title == title


def test_a_copy_of_the_form_without_the_session_gets_no_secret(server):
    client, other = browser(server, server.link), browser(server)
    form = filled(client, "/connect/", name="t", scope="ingest")
    assert "data-shown-once" in client.post("/connect/", data=form).text
    other.cookies.set("ullage_csrf", client.cookies["ullage_csrf"])
    assert other.post("/connect/", data=form).url.path == "/login/"


def test_a_slow_form_outlasts_being_cancelled_more_than_once(rf):
    rf.cookies["ullage_csrf"] = "cancelled"
    began, may_end, calls = asyncio.Event(), asyncio.Event(), []

    async def view(request):
        calls.append(request)
        began.set()
        await may_end.wait()
        return HttpResponseRedirect("/done/")

    def send():
        return answer_repeats(view)(rf.post("/", "a=1", "application/x-www-form-urlencoded"))

    async def click_twice():
        first = asyncio.create_task(send())
        await began.wait()
        for _ in range(3):
            first.cancel()
            await asyncio.sleep(0)
        may_end.set()
        await asyncio.wait([first])
        return await send()

    with ThreadPoolExecutor() as pool:  # A browser test may have left a loop on this thread.
        answer = pool.submit(asyncio.run, click_twice()).result()
    assert (answer["Location"], len(calls)) == ("/done/", 1)
