"""Noticing that a server's command is run on a machine that reports to another server."""

import os

import click

from ullage.client import home


def other_server() -> str | None:
    """The address that this machine's senders use, unless that is of this data folder's server."""
    if os.environ.get(home.LOCAL_ONLY):
        return None
    url = os.environ.get("ULLAGE_URL") or home.joined_url(home.data_folder())
    local = home.local_server(home.data_folder())
    own = filter(None, (local.url if local else None, os.environ.get("ULLAGE_PUBLIC_URL")))
    return None if not url or any(home.is_same_server(url, one) for one in own) else url


def is_only_a_sender() -> bool:
    """No server has run from this data folder, so any database in it is a stray one."""
    has_server = home.local_server(home.data_folder()) or os.environ.get("ULLAGE_DATABASE_URL")
    return bool(other_server()) and not has_server


def say_which_database(command: str) -> None:
    """Refuses to make a new one."""
    if not (url := other_server()):
        return
    how = "ULLAGE_URL" if os.environ.get("ULLAGE_URL") else "`ullage setup`"
    database = home.data_folder() / "ullage.sqlite3"
    where = "ULLAGE_DATABASE_URL" if os.environ.get("ULLAGE_DATABASE_URL") else str(database)
    if is_only_a_sender() and not database.exists():
        raise click.ClickException(
            f"`ullage {command}` works on the server's database, and by {how} the server is "
            f"{url}. Run it on that machine. To start a database here instead, set "
            f"{home.LOCAL_ONLY}=1."
        )
    click.echo(f"ullage: this acts on the database at {where}, not through {url} ({how})", err=True)
