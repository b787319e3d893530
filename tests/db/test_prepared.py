from datetime import timedelta

from django.utils import timezone

from sessions_app.db.distinct import distinct_names
from sessions_app.db.prepared import prepared
from sessions_app.models import Session
from tests.support import event
from tests.support.turns import turn

NAMES = ["plain", "100%s", "%s/*0*/", "it's", "é"]


def test_it_gives_what_the_orm_gives_and_is_built_once(ledger):
    built = []

    def query(user_id, names, since, source):
        built.append(user_id)
        found = Session.objects.filter(user=user_id, name__in=names, updated_at__gt=since)
        return found.filter(source=source).exclude(name__contains="%x").order_by("pk")

    whole = prepared(query)
    columns = prepared(lambda *given: query(*given).values_list("created_at", "unseen", "alarms"))
    ledger.send(*(one for name in NAMES for one in turn(name)))
    user, hour = ledger.session("plain").user_id, timedelta(hours=1)
    sizes = []
    for given in [
        (user, NAMES, timezone.now() - hour, "laptop"),
        (user, {"100%s"}, timezone.now() - hour, "laptop"),
        (user, [], timezone.now() - hour, "laptop"),
        (user, NAMES, timezone.now() + hour, "laptop"),
        (user, NAMES, timezone.now() - hour, "' OR '1'='1"),
        (user + 1, NAMES, timezone.now() - hour, "laptop"),
    ]:
        expected = list(query(*given))
        fields = [{k: v for k, v in vars(one).items() if k != "_state"} for one in whole(*given)]
        assert fields == list(query(*given).values())
        assert columns(*given) == [(s.created_at, s.unseen, s.alarms) for s in expected]
        sizes.append(len(expected))
    assert sizes == [5, 1, 0, 0, 0, 0]
    assert len([one for one in built if not isinstance(one, int)]) == 2


def test_distinct_names_are_those_of_the_chosen_rows(ledger):
    ledger.send(*(event("open", f"{n}", provider=name) for n, name in enumerate([*NAMES, ""] * 2)))
    chosen = Session.objects.exclude(provider="it's")
    assert sorted(distinct_names(chosen, "provider", 10)) == sorted(set(NAMES) - {"it's"})
    assert len(distinct_names(chosen, "provider", 2)) == 2
