"""`ullage status`. Beside the server it reads the database, since the local token may only send."""

import json
import os

import click
from tzlocal import get_localzone_name

from ullage.client.api_client import Unanswered, ask
from ullage.client.home import configured_server
from ullage.commands import board_text
from ullage.json_fields import Json


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print what GET /api/v1/board gives.")
def status(as_json: bool) -> None:
    """Print the board. From another machine, ULLAGE_TOKEN needs the read scope."""
    try:
        address, zone = configured_server(), _own_zone()
        board = ask(address, "board", tz=zone) if os.environ.get("ULLAGE_TOKEN") else _local(zone)
    except (LookupError, Unanswered) as error:
        raise click.ClickException(str(error)) from None
    if as_json:
        click.echo(json.dumps(board, indent=2))
    else:
        board_text.show(board)


def _own_zone() -> str:
    try:
        return get_localzone_name() or "UTC"
    except (LookupError, ValueError):
        return "UTC"


def _local(zone: str) -> Json:
    from dashboard import bootstrap

    bootstrap.set_up()
    from ninja.responses import NinjaJSONEncoder

    from sessions_app.api.board import BoardOut
    from sessions_app.management.base import find_user
    from sessions_app.models.viewer import Viewer

    with bootstrap.plain_errors():
        board = BoardOut.of(Viewer.of(find_user(None)), zone)
    return dict(json.loads(json.dumps(board, cls=NinjaJSONEncoder)))
