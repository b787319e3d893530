import os
import sys
from typing import Any

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
http = get_asgi_application()

# These import models, which needs the line above.
from dashboard.routing import websockets  # noqa: E402
from sessions_app import runtime  # noqa: E402
from sessions_app.db import turns  # noqa: E402

# Also under plain `daphne`, which loads this before it listens.
if "daphne.server" in sys.modules:
    from dashboard import http_channel

    http_channel.install()


async def application(scope: Any, receive: Any, send: Any) -> None:
    # Daphne has no lifespan events, so under plain `daphne` the first request starts the runtime.
    runtime.start()
    if scope["type"] == "websocket":
        await websockets(scope, receive, send)
    else:
        with turns.as_request():
            await http(scope, receive, send)
