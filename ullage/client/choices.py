"""What the user has chosen to send from this machine, as `ullage setup` saved it."""

import json
from dataclasses import dataclass, replace
from datetime import date

from ullage.client import choices_file
from ullage.client.choices_file import FILE as FILE
from ullage.client.choices_file import UnreadableChoices as UnreadableChoices
from ullage.client.folder import data_folder, private_folder, write_private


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
        return choices_file.excludes(self.exclude, folder)

    def save(self) -> None:
        saved = {"titles": self.titles, "exclude": self.exclude, "since": self.since}
        saved["paths"] = self.paths
        text = json.dumps(saved, indent=2, default=str)
        write_private(private_folder(data_folder()) / FILE, f"{text}\n")

    @classmethod
    def load(cls, *, titles: bool = False, paths: bool = False) -> "Choices":
        """The arguments are a command's flags, which turn those on for that run."""
        saved = cls(**choices_file.read())
        return replace(saved, titles=titles or saved.titles, paths=paths or saved.paths)
