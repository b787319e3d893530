"""`ullage status`. Beside the server it reads the database, since the local token may only send."""

import json
import os

from ullage.client.home import Address, data_folder, local_server
from ullage.commands.status import over_the_api, status_command
from ullage.json_fields import Json


def _board(address: Address, zone: str) -> Json:
    is_local = address == local_server(data_folder()) and not os.environ.get("ULLAGE_TOKEN")
    return _local(zone) if is_local else over_the_api(address, zone)


def _local(zone: str) -> Json:
    from dashboard import bootstrap

    bootstrap.set_up()
    from ninja.responses import NinjaJSONEncoder

    from sessions_app.api.board import BoardOut
    from sessions_app.management.base import find_user
    from sessions_app.models.viewer import Viewer

    with bootstrap.plain_errors():
        user = find_user(None)
        board = BoardOut.of(Viewer.of(user), zone, user.pk)
    return dict(json.loads(json.dumps(board, cls=NinjaJSONEncoder)))


status = status_command(_board)
