"""A patched page says what a fresh one would, and one that is not concerned is left alone."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from sessions_app.limits.status import note_kind
from sessions_app.live.feed import Feed
from sessions_app.models import Budget, Provider
from sessions_app.models.sessions import sessions_numbered
from sessions_app.models.viewer import STAFF, Viewer
from sessions_app.pages.board import Board
from sessions_app.pages.session import SessionPage
from tests.support import event, quotas, reading
from tests.support.ledger import Ledger, request, working
from tests.support.team import person
from tests.support.turns import ago

NAMES = ["a", "b", "a/child", "a/child/grandchild", "old", "new", "fork"]
LINKS = {
    "a/child": {"parent": "a"},
    "a/child/grandchild": {"parent": "a/child"},
    "fork": {"forked_from": "a"},
}


class Watcher:
    """Does for one page what the hub does, on the test's own thread."""

    def __init__(self, page):
        self.feed = Feed(page)
        self.feed.rendering = page.render()

    def follow(self, changes):
        feed = self.feed
        if not feed.page.is_affected_by(changes):
            return "nothing"
        feed.note(changes)
        touched = feed.take_touched()
        if feed.rendering.is_outdated_by(touched):
            self.__init__(feed.page)
            return "whole"
        if patch := feed.rendering.patch_for(touched):
            feed.rendering.fragments |= patch.draw(sessions_numbered(patch.sessions))
        return "patch" if patch else "nothing"

    def out_of_date(self):
        shown, fresh = self.feed.rendering.fragments, self.feed.page.fragments()
        return [html for name in fresh for html in fresh[name].changes_since(shown[name])]


def anything(luck, n):
    name = luck.choice(NAMES)
    used = luck.choice([300, 400, 500, 600, 950, 1_200]) + n
    cost = {"amount": n / 10, "currency": "USD"}
    return luck.choice(
        [
            *[reading(used, 1_000, name)] * 6,
            *[request(f"r{n}", used, name, model=quotas.MODEL)] * 3,
            reading(used, 1_000, name, cost=cost),
            event("state", name, state=luck.choice(["working", "waiting", "idle"])),
            event("state", name, state="idle", outcome=luck.choice(["failed", "completed"])),
            event("open", name, title=f"{name} {n % 2}", **LINKS.get(name, {})),
            event("configure", name, provider=luck.choice(["anthropic", "other"])),
            event("close", name),
            quotas.read(min(n, 100), session=name),
        ]
    )


@pytest.mark.parametrize("seed", range(3))
def test_whatever_happens_a_page_ends_up_as_a_fresh_one(ledger, seed):
    luck, user = random.Random(seed), ledger.sender.token.user_id
    ledger.send(reading(5, session="old", at=ago(2 * 86_400)))
    ledger.send(*(event("open", name, title=name, **LINKS.get(name, {})) for name in NAMES[:4]))
    if seed == 0:
        Budget.objects.create(session=ledger.session("a"), tokens=3_000)
    queries = [{}, {"flag": luck.choice(["today", "near"])}]
    pages = [Board.for_viewer(Viewer(user), query, "UTC", user) for query in queries]
    watchers = list(map(Watcher, [*pages, SessionPage(ledger.session("a").pk, user)]))
    needed = set()
    for n in range(55):
        ledger.send(sent := anything(luck, n))
        for watcher in watchers:
            needed.add(watcher.follow(ledger.changes))
            assert watcher.out_of_date() == [], (n, sent)
    assert needed == {"nothing", "patch", "whole"}


def test_a_reading_or_a_request_needs_only_a_row_and_an_unrelated_one_nothing(ledger):
    ledger.send(*(quotas.opened(name, at=-1) for name in ("s", "other")))
    ledger.send(*(request(name, 5, name, model=quotas.MODEL) for name in ("s", "other")))
    user, stranger = ledger.sender.token.user_id, Ledger(person("stranger"))
    board = Watcher(Board.for_viewer(Viewer(user), {}, "UTC", user))
    everyones = Watcher(Board.for_viewer(STAFF, {}))
    page = Watcher(SessionPage(ledger.session().pk, user))

    def needs(sender, *events):
        changes = sender.send(*events).changes
        return [watcher.follow(changes) for watcher in (board, everyones, page)]

    assert needs(ledger, reading(50, session="other")) == ["patch", "patch", "nothing"]
    assert needs(ledger, request("r", 60, "other")) == ["patch", "patch", "nothing"]
    assert needs(ledger, quotas.read(5, session="other")) == ["whole", "whole", "nothing"]
    assert needs(ledger, quotas.read(6, 0.01, "other")) == ["patch", "patch", "nothing"]
    assert needs(ledger, event("state", "other", state="waiting")) == ["whole", "whole", "nothing"]
    assert needs(ledger, event("state", "other", state="idle")) == ["whole", "whole", "nothing"]
    assert needs(ledger, event("state", "other", state="working")) == ["patch", "patch", "nothing"]
    assert needs(stranger, reading(1)) == ["nothing", "whole", "nothing"]
    assert needs(ledger, event("open", "child", parent="s")) == ["whole", "whole", "whole"]
    assert needs(ledger, reading(9, session="child")) == ["patch", "patch", "whole"]


def test_a_sessions_head_is_drawn_as_the_whole_page_would_have_it(ledger):
    ledger.send(quotas.opened(at=-1), request("r", 5_000, items=[{"category": "user", "size": 90}]))
    page = SessionPage((session := ledger.session()).pk, session.user_id)
    rendering = page.render()
    failure = event("state", state="idle", outcome="failed", out_of_quota=True)
    for sent in (reading(7_777, 9_000), event("state", state="waiting"), failure):
        patch = rendering.patch_for(ledger.send(sent).changes.of(session.user_id))
        assert patch.draw(sessions_numbered(patch.sessions)) == {"head": page.fragments()["head"]}


def test_a_board_expires_at_its_viewers_midnight_or_when_a_quota_resets(ledger):
    user, now = ledger.sender.token.user_id, datetime.now(UTC)
    board = Board.for_viewer(Viewer(user), {}, "Asia/Kolkata", user)
    midnight = board.render().expires_at
    assert (f"{midnight.astimezone(UTC):%H:%M}", midnight - now <= timedelta(days=1)) == (
        "18:30",
        True,
    )
    ledger.send(quotas.quota(quotas.window(5, resets_in=2)))
    assert board.render().expires_at == min(quotas.moment(2), midnight)


def test_a_session_that_proves_to_be_anothers_leaves_the_board_and_its_page_ends(ledger):
    ledger.send(reading(5), reading(5, session="mistaken"))
    user, pk = ledger.sender.token.user_id, ledger.session("mistaken").pk
    board, page = map(Watcher, [Board.for_viewer(Viewer(user), {}), SessionPage(pk, user)])
    with working() as work:
        work.sessions.touch(work.sessions.one(ledger.session().pk))
        work.sessions.delete([pk])
    assert [one.follow(work.changes) for one in (board, page)] == ["whole", "whole"]
    assert (len(board.feed.rendering.rows.places), page.feed.rendering.fragments) == (1, {})


def test_a_page_hears_of_a_twin_and_of_a_double_outside_its_family(ledger):
    calls = [request(f"r{n}", 5_000 + n, at=ago(9 - n)) for n in range(3)]
    ledger.send(event("open", title="shop", at=ago(10)), *calls)
    page = Watcher(SessionPage(ledger.session().pk, ledger.sender.token.user_id))
    copies = [one | {"session": "b", "request": f"other {one['request']}"} for one in calls]
    ledger.source = "desktop"
    for events in (
        [event("open", "twin", title="Shop")],
        copies,
        [event("open", "twin", title="x")],
    ):
        before = page.feed.rendering.fragments["head"]
        page.follow(ledger.send(*events).changes)
        assert (page.out_of_date(), page.feed.rendering.fragments["head"] != before) == ([], True)


def test_a_row_warns_once_its_providers_kind_is_known(ledger):
    provider = Provider.objects.create(name="box", url="http://127.0.0.1:9", kind="auto")
    ledger.send(event("open", provider="box", model="m"), reading(3_900))
    with working() as work:
        session = work.sessions.one(ledger.session().pk)
        facts = replace(session.meter.facts, served=4_096, pending=False)
        session.meter = replace(session.meter, facts=facts)
        work.sessions.touch(session)
    board = Board.for_viewer(STAFF, {})
    assert "may be cut" not in board.fragments()["list"].html
    note_kind(provider, "ollama")
    assert "may be cut" in board.fragments()["list"].html
