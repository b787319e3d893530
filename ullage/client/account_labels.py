"""Which account a plan's quota belongs to. Agents name none, so the user gives each a label."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from ullage.client import labels_file
from ullage.client.folder import data_folder, private_folder, write_private


@dataclass(frozen=True, slots=True)
class AccountLabels:
    by_folder: dict[str, str] = field(default_factory=dict)
    """Each agent's config folder that has a label of its own."""

    def of(self, path: Path) -> str | None:
        return labels_file.label_of(path, self.by_folder)

    def save(self) -> None:
        text = json.dumps(self.by_folder, indent=2)
        write_private(private_folder(data_folder()) / labels_file.FILE, f"{text}\n")

    @classmethod
    def load(cls) -> "AccountLabels":
        return cls(labels_file.read())
