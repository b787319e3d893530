"""Reading the saved choices, without the cost of loading `dataclasses`."""

import json
import os
from collections.abc import Collection
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from ullage.client.folder import data_folder
from ullage.json_fields import Json

FILE = "choices.json"


class UnreadableChoices(ValueError):
    """Nothing is sent then, since an excluded project might be."""


def read() -> Json:
    """The fields of `Choices`."""
    path = data_folder() / FILE
    try:
        return _checked(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return _checked({})
    except (OSError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise UnreadableChoices(f"cannot read {path}: {error}") from None


def _checked(saved: Json) -> Json:
    titles, paths = saved.get("titles", False), saved.get("paths", False)
    if not (isinstance(titles, bool) and isinstance(paths, bool)):
        raise ValueError("titles and paths must be true or false")
    exclude, since = saved.get("exclude", []), saved.get("since")
    if not (isinstance(exclude, list) and all(isinstance(p, str) and p for p in exclude)):
        raise ValueError("exclude must be a list of folders")
    first_day = None if since is None else date.fromisoformat(since)
    return {"titles": titles, "exclude": tuple(exclude), "since": first_day, "paths": paths}


def excludes(exclude: Collection[str], folder: str | None) -> bool:
    if not (folder and exclude):
        return False
    patterns = {form for pattern in exclude for form in _spellings(pattern)}
    paths = map(PurePath, _spellings(folder))
    names = {n for path in paths for p in (path, *path.parents) for n in (p.as_posix(), p.name)}
    return bool(names & patterns) or any(fnmatchcase(n, p) for n in names for p in patterns)


def _spellings(folder: str) -> set[str]:
    """As given and past its symbolic links, in one case, as macOS and Windows compare them."""
    path = Path(os.path.expanduser(folder.replace("\\", "/").replace("\0", "")))  # noqa: PTH111
    forms = {path, Path(os.path.realpath(path))} if path.is_absolute() else {path}
    return {form.as_posix().casefold() for form in forms}
