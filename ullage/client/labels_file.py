"""Reading and applying accounts' labels, without the cost of loading `dataclasses`."""

import json
import os
from contextlib import suppress
from pathlib import Path

from ullage.client.choices_file import UnreadableChoices
from ullage.client.folder import data_folder
from ullage.json_fields import Json
from ullage.wire import MAX_NAME_LENGTH

FILE = "accounts.json"
VARIABLE = "ULLAGE_ACCOUNT"


class UnreadableLabels(UnreadableChoices):
    """Nothing is sent then, since a guess would mix two accounts' figures."""


def labelled(events: list[Json], account: str | None) -> list[Json]:
    if not account:
        return events
    return [e | {"account": account} if e["type"] in ("open", "quota") else e for e in events]


def from_environment() -> str | None:
    return tidied(os.environ.get(VARIABLE, "")) or None


def tidied(label: str) -> str:
    return "".join(filter(str.isprintable, label)).strip()[:MAX_NAME_LENGTH]


def read() -> dict[str, str]:
    path = data_folder() / FILE
    try:
        saved = json.loads(path.read_bytes())
        if not (isinstance(saved, dict) and all(isinstance(v, str) for v in saved.values())):
            raise ValueError("it must give each folder a label")
        return {str(whole(Path(folder))): label for folder, label in saved.items()}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise UnreadableLabels(f"cannot read {path}: {error}") from None


def label_of(path: Path, by_folder: dict[str, str]) -> str | None:
    """The label of the nearest folder that holds this path, else the environment's."""
    # Folder by folder, since two of them may link to one store of transcripts.
    places = (str(whole(place)) for place in (path, *path.absolute().parents))
    labels = (tidied(by_folder[place]) for place in places if place in by_folder)
    with suppress(ValueError):  # No folder has such a name.
        if by_folder and (label := next(labels, None)):
            return label
    return from_environment()


def whole(path: Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111
