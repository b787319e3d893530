"""`ullage import`: finds transcripts and saved runs by their content and sends them."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from ullage import wire
from ullage.events import InvalidEvent, describe, parse_event
from ullage.link import Interrupted, Link
from ullage.loose import Json
from ullage.progress import with_progress
from ullage.saved import adk, openai_agents
from ullage.shipment import Shipment
from ullage.transcripts import files
from ullage.transcripts.places import files_in

MAX_FILE_BYTES = 256 * 1024 * 1024
_FORMATS = (openai_agents, adk)


class Unrecognised(ValueError):
    pass


@dataclass
class Harvest:
    runs: list[list[Json]] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    transcripts: list[Path] = field(default_factory=list)
    """Read only as they are sent, since they can be large."""
    requests: int = 0


def gather(paths: Iterable[Path]) -> Harvest:
    """A file that cannot be read costs only itself."""
    harvest = Harvest()
    for path, named_by_user in _files(paths):
        try:
            # A pipe can be read only once, so it can hold a saved run but not a transcript.
            if path.is_file() and files.recognise(path):
                harvest.transcripts.append(path)
            else:
                harvest.runs.append(_read(path))
        except Unrecognised as error:
            if named_by_user:
                harvest.problems.append(f"{path}: {error}")
            else:
                harvest.skipped.append(path)
        except ValidationError as error:
            harvest.problems.append(f"{path}: {describe(error)}")
        except (OSError, ValueError, RecursionError) as error:
            harvest.problems.append(f"{path}: {error}")
    # Earlier checkpoints first, so that the later ones are seen to be forks of them.
    harvest.runs.sort(key=lambda run: sum(len(event.get("requests", ())) for event in run[:2]))
    return harvest


def send(harvest: Harvest, link: Link, source: str) -> None:
    for run in harvest.runs:
        waiting = [json.dumps(event, separators=(",", ":")) for event in run]
        while waiting:
            del waiting[: link.deliver(source, waiting)]
    if harvest.transcripts:
        try:
            _send_transcripts(harvest, Shipment(link, source))
        except Interrupted as interruption:
            raise interruption.__cause__ or interruption from None


def _send_transcripts(harvest: Harvest, shipment: Shipment) -> None:
    for path in with_progress(harvest.transcripts):
        try:
            mark = files.recognise(path)
            for events in files.read_on(path, mark, harvest.problems.append) if mark else ():
                shipment.add(events)
        except OSError as error:
            harvest.problems.append(f"{path}: {error.strerror}")
    shipment.settle()
    harvest.requests = shipment.requests


def _files(paths: Iterable[Path]) -> Iterator[tuple[Path, bool]]:
    for path in paths:
        if path.is_dir():
            yield from ((found, False) for found in files_in(path))
        else:
            yield path, True


def _read(path: Path) -> list[Json]:
    status, expected = path.stat(), path.suffix.lower() == ".json"
    if status.st_size > MAX_FILE_BYTES:
        raise (ValueError if expected else Unrecognised)(f"larger than {MAX_FILE_BYTES >> 20} MiB")
    try:
        document = json.loads(path.read_bytes())
    except ValueError as error:
        raise (ValueError if expected else Unrecognised)(f"not valid JSON: {error}") from None
    kind = next(
        (f for f in _FORMATS if isinstance(document, dict) and f.recognises(document)), None
    )
    if kind is None:
        raise Unrecognised("not an OpenAI Agents run state or an ADK session, nor a transcript")

    saved_at = datetime.fromtimestamp(status.st_mtime, UTC).isoformat()
    events = []
    for event in kind.translate(document):
        text = json.dumps(event, sort_keys=True)
        # An id from its content makes a second import change nothing.
        events.append(
            {"id": hashlib.sha256(text.encode()).hexdigest()[:32], "at": saved_at, **event}
        )
        parse_event(events[-1])
        if len(text) > wire.MAX_EVENT_BYTES:
            raise InvalidEvent(f"its list of requests is over {wire.MAX_EVENT_BYTES:,} bytes")
    return events
