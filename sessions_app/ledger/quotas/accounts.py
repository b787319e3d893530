"""Which of a user's accounts a session draws on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sessions_app.models import Quota, Session
from ullage.meter_text import agent_label


@dataclass(frozen=True, slots=True)
class Member:
    """A session, with what decides its account."""

    id: int
    parent: int | None
    source: str
    agent: str
    account: str
    quotas: list[int]


class Members:
    """Some sessions, and all above them."""

    def __init__(self, ids: Iterable[int]) -> None:
        self.by_id: dict[int, Member] = {}
        level = set(ids)
        while level:
            rows = Session.objects.filter(pk__in=level)
            found = rows.values_list("pk", "parent", "source", "agent", "account", "quotas")
            self.by_id |= {row[0]: Member(*row) for row in found}
            above = (self.by_id[pk].parent for pk in level if pk in self.by_id)
            level = {pk for pk in above if pk and pk not in self.by_id}

    def upwards(self, pk: int | None) -> Iterator[Member]:
        while member := self.by_id.get(pk or 0):
            yield member
            pk = member.parent

    def accounts(self, pk: int, quotas: list[Quota]) -> set[str]:
        """`quotas` are all that its user has with one provider.

        What it reported decides, then its folder's label. Else it is taken to use the only
        account of its machine, or the one with no label.
        """
        line = list(self.upwards(pk))
        for member in line:
            if reported := {quota.account for quota in quotas if quota.pk in member.quotas}:
                return reported
        if label := next((member.account for member in line if member.account), None):
            return {label}
        here = [quota for quota in quotas if line and line[0].source in quota.sources]
        accounts = {quota.account for quota in here or quotas}
        return accounts if len(accounts) == 1 else accounts & {""}

    def has_reported(self, pk: int, quotas: Iterable[Quota]) -> bool:
        ids = {quota.pk for quota in quotas}
        return any(ids.intersection(member.quotas) for member in self.upwards(pk))


def maker(agent: str) -> str:
    """The same for an agent and its adapters: `claude`, for `claude-code`."""
    return agent_label(agent).lower().replace("_", "-").partition("-")[0]
