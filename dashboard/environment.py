"""Reading settings from the environment. A bad value stops start-up with one clear line."""

import os
import re
import secrets
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit
from zoneinfo import available_timezones

import environ
from django.core.exceptions import ImproperlyConfigured

from sessions_app.core.sso import SingleSignOn
from ullage.client.home import data_folder, private_folder, write_private
from ullage.client.loopback import is_loopback
from ullage.urls import has_host


def text(name: str) -> str:
    return os.environ.get(name, "").strip()


def names(name: str) -> list[str]:
    return list(filter(None, environ.Env.parse_value(text(name), [str.strip])))


def whole_number(name: str, example: int, *, least: int = 0, most: int) -> int | None:
    if not text(name):
        return None
    with suppress(ValueError):
        if least <= (number := environ.Env.parse_value(text(name), int)) <= most:
            return cast(int, number)
    raise ImproperlyConfigured(
        f"{name} must be a whole number, such as {example}, not {text(name)!r}"
    )


def one_of(name: str, default: str, *others: str) -> str:
    if (value := text(name).lower() or default) in (default, *others):
        return value
    allowed = " or ".join((default, *others))
    raise ImproperlyConfigured(f"{name} must be {allowed}, not {text(name)!r}")


def time_zone(name: str) -> str:
    if text(name) and text(name) not in available_timezones():
        raise ImproperlyConfigured(
            f"{name} must be a time zone such as Europe/Paris, not {text(name)!r}"
        )
    return text(name) or "UTC"


def destinations(name: str) -> list[str]:
    """`service` or `service://host[:port]`, with commas between."""
    entries = [entry.lower().removesuffix("/") for entry in names(name)]
    for entry in entries:
        if not re.fullmatch(r"[a-z0-9]+(://(\[[0-9a-f:]+\]|[a-z0-9.-]+)(:[0-9]{1,5})?)?", entry):
            raise ImproperlyConfigured(
                f"{name} must look like slack,pover,ntfys://ntfy.example.com, not {entry!r}"
            )
    return entries


def single_sign_on() -> SingleSignOn | None:
    if not (issuer := text("ULLAGE_OIDC_ISSUER")):
        if others := [n for n in os.environ if n.startswith("ULLAGE_OIDC_") and text(n)]:
            raise ImproperlyConfigured(f"{others[0]} needs ULLAGE_OIDC_ISSUER")
        return None
    if not (has_host(issuer, "https") or (has_host(issuer, "http") and is_loopback(issuer))):
        raise ImproperlyConfigured(
            f"ULLAGE_OIDC_ISSUER must look like https://login.example.com, not {issuer!r}"
        )
    for name in ("ULLAGE_OIDC_CLIENT_ID", "ULLAGE_OIDC_CLIENT_SECRET"):
        if not text(name):
            raise ImproperlyConfigured(f"ULLAGE_OIDC_ISSUER needs {name}")
    domains, groups = names("ULLAGE_OIDC_ALLOWED_DOMAINS"), names("ULLAGE_OIDC_ALLOWED_GROUPS")
    if not (domains or groups):  # Some providers sign in anyone in the world.
        raise ImproperlyConfigured(
            "say who may sign in, with ULLAGE_OIDC_ALLOWED_DOMAINS or ULLAGE_OIDC_ALLOWED_GROUPS; "
            "* allows everyone whom the provider knows"
        )
    return SingleSignOn(
        issuer=issuer,
        client_id=text("ULLAGE_OIDC_CLIENT_ID"),
        client_secret=text("ULLAGE_OIDC_CLIENT_SECRET"),
        scopes=" ".join(dict.fromkeys(["openid", *_scopes("ULLAGE_OIDC_SCOPES")])),
        domains=frozenset(domain.lower().removeprefix("@") for domain in domains),
        groups=frozenset(groups),
        staff_groups=frozenset(names("ULLAGE_OIDC_STAFF_GROUPS")),
        groups_claim=text("ULLAGE_OIDC_GROUPS_CLAIM") or "groups",
        teams_claim=text("ULLAGE_OIDC_TEAMS_CLAIM"),
        team_prefix=text("ULLAGE_OIDC_TEAM_PREFIX"),
    )


def _scopes(name: str) -> list[str]:
    return (text(name) or "email profile").replace(",", " ").split()


def redis_url(name: str) -> str:
    if url := text(name):
        if not (url.startswith("unix://") or has_host(url, "redis", "rediss")):
            raise ImproperlyConfigured(f"{name} must look like redis://127.0.0.1:6379")
        _require("redis", name)
    return url


def _require(module: str, setting: str) -> None:
    if find_spec(module) is None:
        raise ImproperlyConfigured(f"{setting} needs Ullage's extra: pip install '.[cluster]'")


def origin(name: str) -> str:
    url = text(name).rstrip("/").lower()
    if url and not (has_host(url, "http", "https") and not any(urlsplit(url)[2:])):
        raise ImproperlyConfigured(f"{name} must look like https://ullage.example.com, not {url!r}")
    return url


def import_paths(name: str) -> dict[str, str]:
    """`kind=package.module.Class`, with commas between."""
    with suppress(ValueError):
        pairs = environ.Env.parse_value(",".join(names(name)), dict)
        if all(kind and path for kind, path in pairs.items()):
            return {kind.strip(): path.strip() for kind, path in pairs.items()}
    raise ImproperlyConfigured(f"{name} must look like mykind=my_package.probes.MyProbe")


def home_and_secret() -> tuple[Path, str]:
    home = data_folder()
    try:
        # A folder that already holds other things is not ours to lock; our files are private.
        if not any(private_folder(home).iterdir()) and home.stat().st_uid == os.getuid():
            home.chmod(0o700)
        secret_file = home / "secret-key"
        if not text("ULLAGE_SECRET_KEY") and not secret_file.exists():
            write_private(secret_file, secrets.token_urlsafe(50))
        return home, text("ULLAGE_SECRET_KEY") or secret_file.read_text().strip()
    except OSError as error:
        raise ImproperlyConfigured(
            f"cannot use {home} as the data folder ({error.strerror}); set ULLAGE_HOME to another"
        ) from None


def database(name: str, default_file: Path) -> dict[str, Any]:
    url = text(name)
    if url.startswith(("postgres://", "postgresql://")):
        _require("psycopg", name)
        try:
            config: dict[str, Any] = environ.Env.db_url_config(url)
        except ValueError:
            config = {}
        if config.get("NAME"):
            # A lock that is not released gives senders "try again" instead of silence.
            patience = {
                "connect_timeout": 5,
                "keepalives_idle": 10,
                "tcp_user_timeout": 15_000,
                "options": "-c lock_timeout=5s",
            }
            options = patience | config.get("OPTIONS", {})
            return {**config, "ENGINE": "sessions_app.db.postgresql", "OPTIONS": options}
    if url and not url.startswith("sqlite:///"):
        raise ImproperlyConfigured(
            f"{name} must look like postgres://user:password@host/ullage or sqlite:////path/to/file"
        )
    path = Path(environ.Env.db_url_config(url)["NAME"]) if url else default_file
    try:
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise ImproperlyConfigured(
            f"cannot create the database {path} ({error.strerror})"
        ) from None
    return {
        "ENGINE": "sessions_app.db.sqlite",
        "NAME": path,
        "OPTIONS": {
            # FULL, because an acknowledged event must survive a power cut.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
            "PRAGMA cache_size=-8000; PRAGMA wal_autocheckpoint=8000",
            "transaction_mode": "IMMEDIATE",
            "timeout": 5,
        },
    }
