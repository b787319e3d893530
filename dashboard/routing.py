from typing import Any

from channels.routing import URLRouter
from django.urls import path

from sessions_app.ingest.consumers import AcpSocket, IngestSocket
from sessions_app.live.consumers import (
    AlertsSocket,
    BoardSocket,
    ConnectSocket,
    ConsoleSocket,
    QuotasSocket,
    SessionSocket,
)
from sessions_app.sockets import NoSuchSocket

_ROUTES: dict[str, Any] = {
    "ws/ingest": IngestSocket,
    "ws/acp": AcpSocket,
    "ws/board": BoardSocket,
    "ws/sessions/<int:pk>": SessionSocket,
    "ws/quotas/<int:pk>": QuotasSocket,
    "ws/quotas/<int:pk>/<int:window>": QuotasSocket,
    "ws/alerts": AlertsSocket,
    "ws/connect": ConnectSocket,
    "ws/connect/<int:pk>": ConnectSocket,
    "ws/providers": ConsoleSocket,
    "ws/providers/<int:pk>": ConsoleSocket,
    "<path:anything>": NoSuchSocket,
    "": NoSuchSocket,
}
_patterns: list[Any] = [path(route, consumer.as_asgi()) for route, consumer in _ROUTES.items()]
websockets = URLRouter(_patterns)
