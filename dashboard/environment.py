"""Reading settings from the environment. A bad value stops start-up with one clear line."""

import os
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from ullage import wire
from ullage.home import data_folder, private_folder, write_private


def text(name: str) -> str:
    return os.environ.get(name, "").strip()


def names(name: str) -> list[str]:
    return [item.strip() for item in text(name).split(",") if item.strip()]


def token_count(name: str) -> int | None:
    if not text(name):
        return None
    if not (text(name).isdecimal() and 0 < int(text(name)) <= wire.MAX_TOKENS):
        raise ImproperlyConfigured(
            f"{name} must be a whole number of tokens, such as 128000, not {text(name)!r}"
        )
    return int(text(name))


def origin(name: str) -> str:
    url = text(name).rstrip("/").lower()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and not parts.path
    except ValueError:
        valid = False
    if url and not valid:
        raise ImproperlyConfigured(f"{name} must look like https://ullage.example.com, not {url!r}")
    return url


def import_paths(name: str) -> dict[str, str]:
    """`kind=package.module.Class`, with commas between."""
    pairs = [item.partition("=") for item in names(name)]
    if not all(kind and path for kind, _, path in pairs):
        raise ImproperlyConfigured(f"{name} must look like mykind=my_package.probes.MyProbe")
    return {kind.strip(): path.strip() for kind, _, path in pairs}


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
    if url and not url.startswith("sqlite:///"):
        raise ImproperlyConfigured(
            f"{name} must look like sqlite:////var/lib/ullage/ullage.sqlite3"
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
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": path,
        "OPTIONS": {
            # FULL, because an acknowledged event must survive a power cut.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            "transaction_mode": "IMMEDIATE",
            "timeout": 5,
        },
    }
