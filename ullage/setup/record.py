"""What `ullage setup` has touched, so that `--undo` can give back the very bytes."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from ullage.client.home import data_folder, private_folder, write_private
from ullage.setup.agent_settings import Originals

FILE = "setup.json"


class Touched(BaseModel):
    agent: str
    created: bool = False
    originals: Originals = {}


class Record(BaseModel):
    """Without it, `--undo` still finds what was added, by its commands."""

    settings: dict[Path, Touched] = {}
    made_folders: list[Path] = []

    @classmethod
    def load(cls) -> "Record":
        try:
            return cls.model_validate_json((data_folder() / FILE).read_bytes())
        except (OSError, ValueError):
            return cls()

    def save(self) -> None:
        write_private(private_folder(data_folder()) / FILE, self.model_dump_json(indent=2))

    def make_folder(self, folder: Path) -> None:
        missing = [one for one in (*reversed(folder.parents), folder) if not one.exists()]
        if missing:
            private_folder(folder)
            self.made_folders += missing
            self.save()

    def discard(self) -> None:
        """With the folders that were made, where nothing else has been put in them."""
        (data_folder() / FILE).unlink(missing_ok=True)
        for folder in sorted(self.made_folders, reverse=True):
            with suppress(OSError):
                folder.rmdir()
