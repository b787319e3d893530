"""What the user has chosen to send from this machine, as `ullage setup` saved it."""

import json
import os
from dataclasses import dataclass, replace
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from ullage.client.home import data_folder, private_folder, write_private

FILE = "choices.json"


class UnreadableChoices(ValueError):
    """Nothing is sent then, since an excluded project might be."""


@dataclass(frozen=True, slots=True)
class Choices:
    titles: bool = False
    """Also send each session's own name and its git branch."""
    exclude: tuple[str, ...] = ()
    """Projects that are never sent: a folder with all below it, or a folder's name. `*` works."""
    since: date | None = None
    """History before this day, in local time, is not sent."""
    paths: bool = False
    """Also send the names of the files that tools read and wrote."""

    def excludes(self, folder: str | None) -> bool:
        if not (folder and self.exclude):
            return False
        patterns = {form for pattern in self.exclude for form in _spellings(pattern)}
        paths = map(PurePath, _spellings(folder))
        names = {n for path in paths for p in (path, *path.parents) for n in (p.as_posix(), p.name)}
        return bool(names & patterns) or any(fnmatchcase(n, p) for n in names for p in patterns)

    def save(self) -> None:
        saved = {"titles": self.titles, "exclude": self.exclude, "since": self.since}
        saved["paths"] = self.paths
        text = json.dumps(saved, indent=2, default=str)
        write_private(private_folder(data_folder()) / FILE, f"{text}\n")

    @classmethod
    def load(cls, *, titles: bool = False, paths: bool = False) -> "Choices":
        """The arguments are a command's flags, which turn those on for that run."""
        saved = cls._read()
        return replace(saved, titles=titles or saved.titles, paths=paths or saved.paths)

    @classmethod
    def _read(cls) -> "Choices":
        path = data_folder() / FILE
        try:
            saved = json.loads(path.read_bytes())
            titles, exclude = saved.get("titles", False), saved.get("exclude", [])
            if not (
                isinstance(titles, bool) and isinstance(paths := saved.get("paths", False), bool)
            ):
                raise ValueError("titles and paths must be true or false")
            if not (isinstance(exclude, list) and all(isinstance(p, str) and p for p in exclude)):
                raise ValueError("exclude must be a list of folders")
            since = saved.get("since")
            first_day = None if since is None else date.fromisoformat(since)
            return cls(titles, tuple(exclude), first_day, paths)
        except FileNotFoundError:
            return cls()
        except (OSError, ValueError, TypeError, AttributeError, RecursionError) as error:
            raise UnreadableChoices(f"cannot read {path}: {error}") from None


def _spellings(folder: str) -> set[str]:
    """As given and past its symbolic links, in one case, as macOS and Windows compare them."""
    path = Path(os.path.expanduser(folder.replace("\\", "/").replace("\0", "")))  # noqa: PTH111
    forms = {path, Path(os.path.realpath(path))} if path.is_absolute() else {path}
    return {form.as_posix().casefold() for form in forms}
