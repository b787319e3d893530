"""The viewers' sockets. Each shows one page, for as long as its user may see it."""

import asyncio
from functools import partial
from importlib import import_module
from typing import ClassVar

from autobahn.exception import Disconnected
from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.http import HttpRequest, parse_cookie
from django.http.request import split_domain_port, validate_host

from sessions_app.db.thread import DatabaseThread
from sessions_app.live.hub import hub
from sessions_app.live.sign_ins import SignIn, stamps_of
from sessions_app.models import Quota, Session
from sessions_app.models.viewer import Viewer
from sessions_app.pages import zones
from sessions_app.pages.alerts import AlertFeed, AlertsPage
from sessions_app.pages.base import LivePage
from sessions_app.pages.board import Board
from sessions_app.pages.connect import ConnectPage
from sessions_app.pages.providers import ModelPage, Overview, ProviderPage
from sessions_app.pages.quotas import QuotasPage
from sessions_app.pages.session import SessionPage
from sessions_app.sockets import CLOSE_TRY_AGAIN, CLOSE_UNAUTHORISED, Socket

HEARTBEAT_SECONDS = 2.0
MAX_UNCONFIRMED_CHARACTERS = 4_000_000
"""Daphne buffers without bound for a viewer who has stopped reading."""

_viewers = DatabaseThread("viewers")


class ViewerSocket(Socket):
    connected: ClassVar[set["ViewerSocket"]] = set()
    page: LivePage | None = None
    sign_in: SignIn
    stamp: object = None
    """What its sign-in rested on when it was last checked."""
    _sent = _confirmed = 0

    def page_for(self, user: User) -> LivePage | None:
        """None where the user may not see it."""
        raise NotImplementedError

    async def connect(self) -> None:
        page = await _viewers.call(self._permitted_page) if self._has_own_origin() else None
        if page is None:
            await self.close()
            return
        await self.accept()
        self.page = page
        self.connected.add(self)
        hub.join(page, self)

    async def disconnect(self, code: int) -> None:
        self._leave()

    async def push(self, html: str) -> None:
        if self._sent - self._confirmed > MAX_UNCONFIRMED_CHARACTERS:
            await self.dismiss(CLOSE_TRY_AGAIN)
        else:
            self._sent += len(html)
            await self._say(html)

    async def beat(self) -> None:
        """Lets the browser notice a silent break."""
        await self._say(f"<!-- heartbeat {self._sent} -->")

    async def check_again(self, stamp: object) -> None:
        """Ends the socket of one who may no longer see its page."""
        if await _viewers.call(self._permitted_page) == self.page:
            self.stamp = stamp
            await self.beat()
        else:
            await self.dismiss()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        """The browser echoes a heartbeat's number whenever it is new."""
        if text_data and text_data.isdecimal() and len(text_data) < 20:
            self._confirmed = min(int(text_data), self._sent)

    async def dismiss(self, code: int = CLOSE_UNAUTHORISED) -> None:
        if self.page is not None:
            await self.close(code)
            self._leave()

    @property
    def arguments(self) -> dict[str, int]:
        arguments: dict[str, int] = self.scope["url_route"]["kwargs"]
        return arguments

    def _leave(self) -> None:
        if self.page is not None:
            hub.leave(self.page, self)
            self.page = None
            self.connected.remove(self)

    async def _say(self, text: str) -> None:
        if self.page is not None:
            try:
                await self.send(text)
            except Disconnected:
                self._leave()  # Its tab has just closed, which must not cost the other viewers.

    def _permitted_page(self) -> LivePage | None:
        request = HttpRequest()
        key = parse_cookie(self.header("cookie")).get(settings.SESSION_COOKIE_NAME)
        request.session = import_module(settings.SESSION_ENGINE).SessionStore(key)
        user = get_user(request)
        if not isinstance(user, User):
            return None
        self.sign_in = SignIn(key or "", user.pk)
        return self.page_for(user)

    def _has_own_origin(self) -> bool:
        # Channels' validator ignores the port, which would let in any other app on this host.
        origin, host = self.header("origin"), self.header("host")
        if origin in settings.CSRF_TRUSTED_ORIGINS:
            return True
        known_host = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
        return known_host and origin in (f"http://{host}", f"https://{host}")


class BoardSocket(ViewerSocket):
    def page_for(self, user: User) -> LivePage:
        zone = zones.of_viewer(parse_cookie(self.header("cookie"))).key
        return Board.for_viewer(Viewer.of(user), self.query, zone, user.pk)


class SessionSocket(ViewerSocket):
    def page_for(self, user: User) -> LivePage | None:
        visible = (
            Session.objects.visible_to(Viewer.of(user)).filter(pk=self.arguments["pk"]).first()
        )
        return SessionPage(visible.pk, visible.user_id) if visible else None


class QuotasSocket(ViewerSocket):
    def page_for(self, user: User) -> LivePage | None:
        quota = Quota.objects.visible_to(Viewer.of(user)).filter(pk=self.arguments["pk"]).first()
        return QuotasPage(quota.user_id, quota.pk, self.arguments.get("window")) if quota else None


class AlertsSocket(ViewerSocket):
    def page_for(self, user: User) -> LivePage:
        return (AlertFeed if "feed" in self.query else AlertsPage)(Viewer.of(user), user.pk)


class ConnectSocket(ViewerSocket):
    def page_for(self, user: User) -> LivePage:
        return ConnectPage(user.pk, self.arguments.get("pk"))


class ConsoleSocket(ViewerSocket):
    def page_for(self, user: User) -> LivePage | None:
        provider_id, model = self.arguments.get("pk"), self.query.get("name")
        if not (viewer := Viewer.of(user)).may_administer:
            return None
        if provider_id is None:
            return Overview(viewer=viewer)
        if model:
            return ModelPage(provider_id, model, viewer=viewer)
        return ProviderPage(provider_id, viewer=viewer)


async def check_viewers() -> None:
    """No heartbeat goes out while the database is away, so pages then look stale."""
    if not (sockets := list(ViewerSocket.connected)):
        return
    stamps = await _viewers.call(partial(stamps_of, {socket.sign_in for socket in sockets}))
    doubted = []
    for socket in sockets:
        if (stamp := stamps[socket.sign_in]) == socket.stamp:
            await socket.beat()
        else:
            doubted.append(socket.check_again(stamp))
    await asyncio.gather(*doubted)
