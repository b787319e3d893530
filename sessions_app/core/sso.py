"""Who may come in by single sign-on, and as what, judged from the provider's claims."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

ANYONE = "*"


class NotAdmitted(Exception):
    """Its text is for the person who tried."""


@dataclass(frozen=True, slots=True)
class SingleSignOn:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    scopes: str = "openid email profile"
    domains: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()
    staff_groups: frozenset[str] = frozenset()
    groups_claim: str = "groups"
    teams_claim: str = ""
    team_prefix: str = ""


@dataclass(frozen=True, slots=True)
class Person:
    subject: str
    name: str
    email: str
    """Empty unless the provider has verified it."""
    is_staff: bool | None
    teams: frozenset[str] | None
    """These two are None where no claim is to decide them."""


def admit(claims: Mapping[str, Any], config: SingleSignOn) -> Person:
    """Raises `NotAdmitted`. Where both domains and groups are given, both must fit."""
    subject, address = _text(claims.get("sub")), _text(claims.get("email"))
    if not 0 < len(subject) <= 255:
        raise NotAdmitted("The provider did not say who you are.")
    # Amazon Cognito sends a string.
    is_verified = claims.get("email_verified") is True or claims.get("email_verified") == "true"
    email = address if is_verified and "@" in address and len(address) <= 254 else ""
    if config.domains and ANYONE not in config.domains:
        if not email:
            raise NotAdmitted("The provider gave no e-mail address that it has verified.")
        if (
            domain := email.rpartition("@")[2]
        ).lower() not in config.domains or not domain.isascii():
            raise NotAdmitted(f"Addresses at {domain} are not allowed here.")
    groups = _names(claims, config.groups_claim)
    if config.groups and ANYONE not in config.groups and not groups & config.groups:
        raise NotAdmitted("You are in none of the groups that are allowed here.")
    name = _text(claims.get("preferred_username")) or address or _text(claims.get("name"))
    prefix, listed = config.team_prefix, _names(claims, config.teams_claim)
    teams = frozenset(one.removeprefix(prefix) for one in listed if one.startswith(prefix)) - {""}
    return Person(
        subject,
        name.partition("@")[0],
        email,
        bool(groups & config.staff_groups) if config.staff_groups else None,
        teams if config.teams_claim else None,
    )


def _text(value: object) -> str:
    return value if isinstance(value, str) and value.isprintable() else ""


def _names(claims: Mapping[str, Any], claim: str) -> frozenset[str]:
    """A dotted name that no claim has leads into an object, as Keycloak's `realm_access.roles`."""
    value: object = claims
    for key in [claim] if claim in claims else claim.split("."):
        value = value.get(key) if isinstance(value, Mapping) else None
    return frozenset(filter(None, map(_text, value if isinstance(value, list) else [value])))
