"""Every route and socket, found by walking the routers, as each kind of person who may not look."""

import json
import re
from datetime import UTC, datetime, timedelta
from itertools import product

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import URLResolver, get_resolver
from websockets.exceptions import ConnectionClosed, InvalidStatus

from dashboard import routing
from sessions_app import models
from sessions_app.models.viewer import Viewer
from sessions_app.writing import housekeeping
from tests.support import event, eventually, reading
from tests.support.ledger import request
from tests.support.pages import signed_in
from tests.support.team import cookie, person

PUBLIC = {
    *("/healthz", "/favicon.ico", "/login/", "/admin/login/", "/admin/logout/"),
    *("/api/v1/openapi.json", "/api/join/start"),
}
SECRET = "classified"
QUERIES = (
    "name=m&session=s&source=laptop&group_by=model&state=all&period=all",
    "user=anna&group_by=project&period=all&q=s&sort=name",
    "team=web&period=7&format=csv&tz=Asia/Kathmandu&own&kind=budget",
)
BODY = {"tokens": 1, "title": "changed", "archived": True, "name": "x", "role": "staff"}
THEIRS = (models.Session, models.Quota, models.Token, models.Destination, models.PeriodBudget)


def routes(patterns=None, prefix="/"):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern)
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, route)
        elif "(" not in route:
            yield route


def filled(patterns):
    """With the id of each thing of Anna's, wherever an id goes."""
    owners = {models.Destination: "owner"}
    ids = {User.objects.get(username="anna").pk, models.Provider.objects.get().pk}
    for table in THEIRS:
        theirs = table.objects.filter(**{f"{owners.get(table, 'user')}__username": "anna"})
        ids.add(theirs.earliest("pk").pk)
    return sorted({re.sub(r"<[^>]+>", str(pk), one) for one in patterns for pk in ids})


@pytest.fixture
def worked_at():
    """A time of day that nothing else here has."""
    return (datetime.now(UTC) - timedelta(hours=3)).replace(second=37, microsecond=0)


@pytest.fixture
def anna(api_for, worked_at):
    anna, at = person("anna", "web"), worked_at.isoformat()
    provider = models.Provider.objects.create(name="p", url="http://127.0.0.1:1", kind="vllm")
    named = dict.fromkeys(["title", "project", "branch", "account"], SECRET)
    items = [{"category": "tool_results", "size": 90, "tool": SECRET, "file": SECRET}]
    window = {
        "minutes": 600,
        "used_percent": 90,
        "resets_at": (worked_at + timedelta(hours=9)).isoformat(),
    }
    api = api_for(anna)
    models.Token.objects.filter(user=anna).update(name=SECRET)
    api.send(
        event("open", SECRET, provider=provider.name, model="m", agent="codex", at=at, **named),
        request(f"{SECRET}-1", 100, SECRET, at=at, items=[]),
        request(f"{SECRET}-2", 4_221, SECRET, at=at, items=items),
        event("overflow", SECRET, limit=4_000, prompt=4_221, at=at),
        reading(4_221, 4_300, SECRET, at=at),
        event("state", SECRET, state="waiting", reason="permission", tool=SECRET, at=at),
        event("quota", SECRET, provider="openai", account=SECRET, windows=[window], at=at),
        source=SECRET,
    )
    api.http.put("/machine", json={"source": SECRET, "version": "1"}).raise_for_status()
    session = models.Session.objects.get()
    housekeeping.set_budget_as(Viewer(anna.pk), session, 10**6, None, "USD")
    models.PeriodBudget.objects.create(user=anna, zone="UTC", tokens=10**6)
    models.Destination.objects.create(
        owner=anna, name=SECRET, url="json://127.0.0.1:1", kinds=["test"]
    )
    models.Alert.objects.create(at=worked_at, kind="fill", title=SECRET, user=anna, session=session)
    models.AuditEntry.objects.update(at=worked_at)
    User.objects.filter(pk=anna.pk).update(last_login=worked_at)
    return anna


def visitor(kind, admin):
    return {
        "a member of her team": lambda: person("ben", "web"),
        "a lead of another team": lambda: (
            person("cy", "data") and person("ben", "web", leads=["data"])
        ),
        "her lead, with totals": lambda: person("ben", leads=["web"]),
        "staff, with totals": lambda: admin,
    }[kind]()


KINDS = [
    "a member of her team",
    "a lead of another team",
    "her lead, with totals",
    "staff, with totals",
]


def leaks(text, worked_at):
    clock = (f"{worked_at:%H:%M:%S}", f"{worked_at:%H:%M} UTC", str(int(worked_at.timestamp())))
    return [secret for secret in (SECRET, *clock) if secret in text]


def body_of(reply):
    return b"".join(reply).decode()


def test_the_same_walk_finds_her_data_for_staff_who_see_all(anna, admin, worked_at):
    client = signed_in(admin)
    found = {
        re.sub(r"\d+/", "1/", path): leaks(body_of(client.get(f"{path}?{QUERIES[1]}")), worked_at)
        for path in filled(routes())
    }
    for path in ("/", "/usage/", "/sessions/1/", "/alerts/", "/quotas/", "/machines/", "/audit/"):
        assert any(
            leaks(body_of(client.get(one)), worked_at)
            for one in filled([path.replace("1", "<pk>")])
        ), path
    assert sum(map(bool, found.values())) >= 8


def test_an_outsider_is_turned_away_everywhere(anna):
    paths = set(filled(routes())) - PUBLIC
    assert len(paths) > 120
    for path, method in product(paths, ["get", "post", "put", "patch", "delete"]):
        reply = getattr(Client(), method)(f"{path}?{QUERIES[0]}")
        assert reply.status_code in (401, 403, 404, 405) or "login" in reply.url, path


@pytest.mark.parametrize("kind", KINDS)
def test_no_route_shows_or_changes_what_is_hers(kind, anna, admin, api_for, settings, worked_at):
    settings.ULLAGE_STAFF_SEES = "totals" if "totals" in kind else "all"
    user = visitor(kind, admin)
    clients = (signed_in(user), Client(headers=api_for(user).headers))
    paths = [path for path in filled(routes()) if "logout" not in path]
    for path, query in product(paths, QUERIES):
        for client in clients[: 1 + path.startswith(("/api/", "/metrics"))]:
            reply = client.get(f"{path}?{query}")
            assert reply.status_code < 500, path
            assert leaks(body_of(reply), worked_at) == [], (path, query)

    def stored():
        # Staff do manage members, their tokens and their budgets.
        tables = [models.Session, models.Budget, models.Quota, models.Request]
        if not user.is_staff:
            tables += [models.PeriodBudget, models.Membership, models.Team, models.Provider]
        rows = [list(table.objects.order_by("pk").values()) for table in tables]
        hers = models.Token.objects.usable().filter(user=anna).exists()
        return rows, list(anna_destinations.values()), user.is_staff or hers

    anna_destinations = models.Destination.objects.filter(owner=anna)
    before = stored()
    for path in paths:
        # Staff may change a provider, which moves her meter, and may delete her.
        if user.is_staff and path.startswith(("/admin/", "/providers/")):
            continue
        replies = [clients[0].post(path, BODY)]
        for method in ("post", "put", "patch", "delete") if path.startswith("/api/") else ():
            replies += [
                getattr(clients[1], method)(path, json.dumps(body), "application/json")
                for body in ({"tokens": 1}, {"title": "x"})
            ]
        for reply in replies:
            assert reply.status_code < 500, path
            assert leaks(body_of(reply), worked_at) == [], path
    assert stored() == before
    assert not User.objects.filter(username="ben", is_staff=True).exists()


@pytest.mark.parametrize("sees", ["all", "totals"])
def test_no_socket_shows_what_is_hers(sees, unstarted_server, anna_later, admin, worked_at):
    server = unstarted_server
    kinds = [kind for kind in KINDS if ("totals" in kind) == (sees == "totals")]
    paths = filled(f"/{route}" for route in routing._ROUTES if route.startswith("ws/"))
    paths += [f"{path}?feed&name=m&user=anna&state=all" for path in paths]

    def heard(path, headers):
        try:
            with server.socket(path, headers, origin=server.url) as socket:
                while (message := socket.recv(15)).startswith("<!-- heartbeat"):
                    pass
                return message
        except (InvalidStatus, ConnectionClosed):
            return None

    assert [path for path in paths if heard(path, {})] == []
    assert sum(SECRET in (heard(path, cookie(signed_in(anna_later))) or "") for path in paths) >= 4
    for kind in kinds:
        headers = cookie(signed_in(visitor(kind, admin)))
        for path in paths:
            assert leaks(heard(path, headers) or "", worked_at) == [], (kind, path)
        User.objects.filter(username="ben").update(username=kind)


@pytest.fixture
def anna_later(request, unstarted_server, sees):
    unstarted_server.env["ULLAGE_STAFF_SEES"] = sees
    unstarted_server.start()
    anna = request.getfixturevalue("anna")
    eventually(models.ToolUse.objects.exists, 60)
    return anna
