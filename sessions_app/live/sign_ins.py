"""Telling, for all viewers at once, whose right to their page may have changed."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.contrib.sessions.models import Session as BrowserSession
from django.db import transaction
from django.db.models.signals import post_delete, post_save
from django.utils import timezone

from sessions_app.db.bulk import Texts
from sessions_app.models import Membership


class SignIn(NamedTuple):
    key: str
    user_id: int


def stamps_of(sign_ins: set[SignIn]) -> dict[SignIn, object]:
    """All that each rests on, in three queries. A command or another process may change it."""
    keys = Texts([one.key for one in sign_ins])
    live = BrowserSession.objects.filter(session_key__among=keys, expire_date__gt=timezone.now())
    data = dict(live.values_list("session_key", "session_data"))
    rights = User.objects.values_list("pk", "is_active", "is_staff", "password")
    users = {row[0]: row for row in rights}
    teams = hash(frozenset(Membership.objects.values_list("team", "user", "is_lead")))
    return {one: (data.get(one.key), users.get(one.user_id), teams) for one in sign_ins}


def listen(on_change: Callable[[], object]) -> None:
    """Calls it, from any thread, once this process has signed someone out or changed a role."""

    def changed(update_fields: frozenset[str] | None = None, **_: Any) -> None:
        if update_fields != frozenset(["last_login"]):
            transaction.on_commit(on_change)

    post_delete.connect(changed, BrowserSession, weak=False)
    for table in (User, Membership):
        post_save.connect(changed, table, weak=False)
        post_delete.connect(changed, table, weak=False)
