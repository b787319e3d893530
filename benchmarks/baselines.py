"""What the product is compared with: the consumer of a Channels tutorial, and a bare echo."""

import json
from pathlib import Path
from typing import Any

import django
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.db import connection, models, transaction

from dashboard.environment import database

# The product's own database settings, so that durability is the same.
settings.configure(
    DATABASES={"default": database("UNSET", Path.home() / "textbook.sqlite3")},
    CHANNEL_LAYERS={"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}},
)
django.setup()


class Meter(models.Model):  # noqa: DJ008
    name = models.CharField(max_length=100, unique=True)
    used = models.IntegerField()

    class Meta:
        app_label = "textbook"


class Reading(models.Model):  # noqa: DJ008
    meter = models.ForeignKey(Meter, models.CASCADE)
    used = models.IntegerField()

    class Meta:
        app_label = "textbook"


if not connection.introspection.table_names():
    with connection.schema_editor() as editor:
        editor.create_model(Meter)
        editor.create_model(Reading)


def _store(event: dict[str, Any]) -> None:
    with transaction.atomic():
        meters = Meter._default_manager
        meter, _ = meters.update_or_create(name=event["session"], defaults={"used": event["used"]})
        Reading(meter=meter, used=event["used"]).save()


class Textbook(AsyncJsonWebsocketConsumer):
    async def receive_json(self, content: Any, **kwargs: Any) -> None:
        for event in content["events"]:
            await database_sync_to_async(_store)(event)
            await self.channel_layer.group_send("board", {"type": "changed", "event": event})
        await self.send_json({"ack": content["seq"]})


textbook = Textbook.as_asgi()


async def echo(scope: Any, receive: Any, send: Any) -> None:
    while (message := await receive())["type"] != "websocket.disconnect":
        if message["type"] == "websocket.connect":
            await send({"type": "websocket.accept"})
        else:
            ack = json.dumps({"ack": json.loads(message["text"])["seq"]})
            await send({"type": "websocket.send", "text": ack})
