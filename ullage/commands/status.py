"""`ullage status`."""

import json
import os
from collections.abc import Callable

import click
from tzlocal import get_localzone_name

from ullage.client.api_client import Unanswered, ask
from ullage.client.home import Address, configured_server
from ullage.commands import board_text
from ullage.json_fields import Json


def status_command(find_board: Callable[[Address, str], Json]) -> click.Command:
    @click.command()
    @click.option("--json", "as_json", is_flag=True, help="Print what GET /api/v1/board gives.")
    def status(as_json: bool) -> None:
        """Print the board. From another machine, ULLAGE_TOKEN needs the read scope."""
        try:
            board = find_board(configured_server(), _own_zone())
        except (LookupError, Unanswered) as error:
            raise click.ClickException(f"{error}{_advice(error)}") from None
        if as_json:
            click.echo(json.dumps(board, indent=2))
        else:
            board_text.show(board)

    return status


def over_the_api(address: Address, zone: str) -> Json:
    return ask(address, "board", tz=zone)


def _advice(error: Exception) -> str:
    """For a joined machine, whose own token may only send."""
    if isinstance(error, Unanswered) and error.status == 403 and not os.environ.get("ULLAGE_TOKEN"):
        return ". Make such a token on the server's Connect page, and set ULLAGE_TOKEN."
    return ""


def _own_zone() -> str:
    try:
        return get_localzone_name() or "UTC"
    except (LookupError, ValueError):
        return "UTC"


status = status_command(over_the_api)
