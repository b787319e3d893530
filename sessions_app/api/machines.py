from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from ninja import Router, Schema
from pydantic import Field

from sessions_app.ingest.auth import INGEST, token_of
from sessions_app.models import Machine
from ullage.events import Name

router = Router(tags=["sending"])

MOST_AGENTS = 50


class MachineIn(Schema):
    source: Name = ""
    version: Name = ""
    agents: list[Name] = Field([], max_length=MOST_AGENTS)


@router.put("/machine", auth=INGEST, response={204: None})
def describe_machine(request: HttpRequest, machine: MachineIn) -> HttpResponse:
    """For the Machines page: the sender's version, and the agents that it is connected to."""
    token = token_of(request)
    Machine.objects.update_or_create(
        user=token.user,
        source=machine.source or token.name,
        defaults={
            "token": token,
            "version": machine.version,
            "agents": machine.agents,
            "heard_at": timezone.now(),
        },
    )
    return HttpResponse(status=204)
