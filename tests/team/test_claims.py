import random

import pytest

from sessions_app.core.sso import NotAdmitted, Person, SingleSignOn, admit
from tests.support.junk import mangled

CONFIG = SingleSignOn(
    "https://login.example.com",
    "ullage",
    "secret",
    domains=frozenset(["example.com"]),
    groups=frozenset(["developers"]),
    staff_groups=frozenset(["admins"]),
    groups_claim="realm_access.roles",
    teams_claim="teams",
    team_prefix="team-",
)
CLAIMS = {
    "sub": "7",
    "email": "Anna@Example.com",
    "email_verified": True,
    "realm_access": {"roles": ["developers", "testers"]},
    "teams": ["team-web", "team-", "canteen"],
}


def test_nested_groups_and_prefixed_teams():
    expected = Person("7", "Anna", "Anna@Example.com", False, frozenset(["web"]))
    assert admit(CLAIMS, CONFIG) == expected


@pytest.mark.parametrize(
    "changed",
    [
        {"email_verified": "false"},
        {"email_verified": 1},
        {"email": "anna@example.com.other.invalid"},
        {"email": "anna@example.com@other.invalid"},
        {"email": "anna@mail.example.com"},
        {"realm_access": {"roles": "developers-2"}},
        {"sub": ""},
    ],
)
def test_a_near_miss_is_refused(changed):
    with pytest.raises(NotAdmitted):
        admit(CLAIMS | changed, CONFIG)


def test_junk_in_the_claims_is_refused_or_gives_no_more_rights():
    luck, admitted = random.Random(1), 0
    for _ in range(500):
        try:
            person = admit(mangled(CLAIMS, luck, 1), CONFIG)
        except NotAdmitted:
            continue
        assert (person.is_staff, person.teams <= {"web"}) == (False, True)
        assert person.email == CLAIMS["email"]
        admitted += 1
    assert 50 < admitted < 450
