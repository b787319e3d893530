"""`ullage import`: finds transcripts and saved runs by their content and sends them."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import click
from pydantic import ValidationError

from ullage import wire
from ullage.client.batch_sender import BatchSender
from ullage.client.choices import Choices
from ullage.client.connection import CONNECTION_ERRORS, Connection, Interrupted
from ullage.client.home import configured_server, default_source
from ullage.commands.logs import log_to_stderr
from ullage.commands.progress import with_progress
from ullage.commands.request_count import RequestCount
from ullage.events import InvalidEvent, describe, parse_event
from ullage.json_fields import Json
from ullage.json_size import CHUNK_BYTES, TooLarge, shortened
from ullage.sources.agents import files_in, start_reading
from ullage.sources.recency import newest_first
from ullage.sources.records.jsonl import SUFFIXES
from ullage.sources.records.lines import MAX_KEPT_BYTES, MAX_LINE_VALUES
from ullage.sources.saved_runs import adk, openai_agents
from ullage.sources.selection import Resumed, Selection

MAX_FILE_BYTES = 256 * 1024 * 1024
PROBLEMS_LISTED = 1_000
_FORMATS = (openai_agents, adk)
_RESTORING = {"restore": True}
"""Whoever imports a session that was deleted wants it back."""


class Unrecognised(ValueError):
    pass


@dataclass
class FoundFiles:
    runs: list[list[Json]] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    transcripts: list[Path] = field(default_factory=list)
    """Read only as they are sent, since they can be large."""
    requests: int = 0


class _Problems:
    """Of one file, which may have millions of broken lines."""

    def __init__(self, path: Path) -> None:
        self._path, self._count = path, 0
        self._first: list[str] = []

    def add(self, problem: str) -> None:
        self._count += 1
        if self._count <= PROBLEMS_LISTED:
            self._first.append(problem)

    def listed(self) -> list[str]:
        more = self._count - len(self._first)
        return self._first + [f"{self._path}: and {more:,} more problems"] * bool(more)


@click.command("import")
@click.option("--titles", is_flag=True, help="Also send each session's name and git branch.")
@click.option("--paths", "files", is_flag=True, help="Also send the names of files that tools use.")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def import_files(paths: tuple[Path, ...], titles: bool = False, files: bool = False) -> None:
    """Send the records of terminal agents, OpenAI Agents run states and ADK sessions.

    Importing twice, or on top of live reports, counts nothing twice.
    """

    log_to_stderr()
    found = gather(paths)
    try:
        selection = Selection(Choices.load(titles=titles, paths=files))
        with closing(Connection(configured_server())) as connection:
            send(found, connection, default_source(), selection)
    except CONNECTION_ERRORS as error:
        raise click.ClickException(f"cannot report ({error}); importing again is safe") from None
    finally:
        for problem in found.problems:
            click.echo(f"ullage: {problem}", err=True)
    imported = len(found.runs) + len(found.transcripts)
    click.echo(
        f"Files imported: {imported:,}. Skipped as something else: "
        f"{len(found.skipped):,}. Unreadable: {len(found.problems):,}."
    )
    if found.transcripts:
        click.echo(f"Transcripts: {len(found.transcripts):,}. Requests: {found.requests:,}.")
    if selection.left_out:
        click.echo(f"Sessions left out, as `ullage setup` was told: {len(selection.left_out):,}.")
    if found.problems or connection.rejections or not imported:
        raise SystemExit(1)


def gather(paths: Iterable[Path]) -> FoundFiles:
    """A file that cannot be read costs only itself."""
    found = FoundFiles()
    for path, named_by_user in _files(paths):
        try:
            # A pipe can be read only once, so it can hold a saved run but not a transcript.
            if path.is_file() and start_reading(path):
                found.transcripts.append(path)
            else:
                found.runs.append(_read(path))
        except Unrecognised as error:
            if named_by_user:
                found.problems.append(f"{path}: {error}")
            else:
                found.skipped.append(path)
        except ValidationError as error:
            found.problems.append(f"{path}: {describe(error)}")
        except OSError as error:
            found.problems.append(f"{path}: {error.strerror or error}")
        except MemoryError:
            found.problems.append(f"{path}: there is not enough memory to read it")
        except (ValueError, RecursionError) as error:
            found.problems.append(f"{path}: {error}")
    # Earlier checkpoints first, so that the later ones are seen to be forks of them.
    found.runs.sort(key=lambda run: sum(len(event.get("requests", ())) for event in run[:2]))
    return found


def send(
    found: FoundFiles, connection: Connection, source: str, selection: Selection | None = None
) -> None:
    for run in found.runs:
        waiting = [json.dumps(event | _RESTORING, separators=(",", ":")) for event in run]
        while waiting:
            del waiting[: connection.deliver(source, waiting)]
    if found.transcripts:
        try:
            selection = selection or Selection(Choices())
            _send_transcripts(found, BatchSender(connection, source), selection)
        except Interrupted as interruption:
            raise interruption.__cause__ or interruption from None


def _send_transcripts(found: FoundFiles, sender: BatchSender, selection: Selection) -> None:
    requests = RequestCount()
    for path in with_progress(newest_first(found.transcripts)):
        _send_transcript(path, sender, selection, requests, found.problems)
    for path in selection.wanted_after_all():
        again: list[str] = []
        _send_transcript(path, sender, selection, requests, again)
        known = set(found.problems)
        found.problems += [problem for problem in again if problem not in known]
    sender.settle()
    found.requests = len(requests)


def _send_transcript(
    path: Path, sender: BatchSender, selection: Selection, requests: RequestCount, listed: list[str]
) -> None:
    problems = _Problems(path)
    try:
        too_old, cursor = selection.too_old_in(path), start_reading(path)
        for events in selection.read(cursor, path, problems.add, too_old) if cursor else ():
            sender.add(event | _RESTORING for event in events)
            requests.add(events)
    except Resumed:
        problems.add(f"{path}: an old session went on while it was read; import it again")
    except OSError as error:
        problems.add(f"{path}: {error.strerror}")
    finally:
        listed += problems.listed()


def _files(paths: Iterable[Path]) -> Iterator[tuple[Path, bool]]:
    for path in paths:
        if path.is_dir():
            yield from ((file, False) for file in files_in(path))
        else:
            yield path, True


def _read(path: Path) -> list[Json]:
    status, expected = path.stat(), path.suffix.lower() == ".json"
    if status.st_size > MAX_FILE_BYTES:
        raise (ValueError if expected else Unrecognised)(f"larger than {MAX_FILE_BYTES >> 20} MiB")
    try:
        document = json.loads(_content(path))
    except TooLarge as error:
        raise Unrecognised(f"not a transcript, and it {error}") from None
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


def _content(path: Path) -> bytes | bytearray:
    """A file that is named like a transcript, and is none, gets no more memory than a line does."""
    if not path.name.endswith(SUFFIXES):
        return path.read_bytes()
    with path.open("rb") as file:
        chunks = iter(partial(file.read, CHUNK_BYTES), b"")
        return shortened(chunks, max_values=MAX_LINE_VALUES, max_bytes=MAX_KEPT_BYTES)
