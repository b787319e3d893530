"""`POST /api/v1/events`."""

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest
from ninja import Router
from ninja.errors import HttpError
from pydantic import BaseModel

from sessions_app.db.errors import Unavailable
from sessions_app.ingest import auth
from sessions_app.ingest.frames import Envelope, OversizedFrame, UnreadableFrame, read_frame
from sessions_app.ingest.rejections import report_rejected
from sessions_app.writing.submissions import Revoked, Sender
from sessions_app.writing.writer import PATIENCE_SECONDS, STALLED, writer
from ullage import wire

router = Router(tags=["sending"])

# The body is read by hand, since validating it whole would let one bad event fail the rest.
_BODY = {
    "required": True,
    "content": {"application/json": {"schema": Envelope.model_json_schema()}},
}


class Rejection(BaseModel):
    seq: int | None
    index: int
    error: str


class Receipt(BaseModel):
    ack: int | None
    rejected: list[Rejection] = []


@router.post(
    "/events",
    auth=auth.INGEST_APART,
    response=Receipt,
    exclude_unset=True,
    openapi_extra={"requestBody": _BODY},
)
def send_events(request: HttpRequest) -> dict[str, object]:
    """Answers once the events are committed."""
    token = auth.token_of(request)
    try:
        frame = read_frame(request.body)
        stored = writer.submit(frame.submission(Sender(token)))
        rejected = frame.rejections(stored.result(PATIENCE_SECONDS))
    except RequestDataTooBig:
        limit = f"the frame is too large: the limit is {wire.MAX_FRAME_BYTES:,} bytes"
        report_rejected(Sender(token), limit)
        raise HttpError(413, limit) from None
    except UnreadableFrame as error:
        report_rejected(Sender(token), error)
        raise HttpError(413 if isinstance(error, OversizedFrame) else 400, str(error)) from None
    except TimeoutError:
        raise Unavailable(STALLED) from None
    except Revoked as error:
        raise HttpError(401, str(error)) from None
    return {"ack": frame.seq, "rejected": rejected} if rejected else {"ack": frame.seq}
