"""Packs the repository's `ullage/`, so that the sender has no copy of its own."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SharedCode(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        is_unpacked_sdist = (root / "PKG-INFO").exists()
        code = (root if is_unpacked_sdist else root.parent) / "ullage"
        build_data["force_include"][str(code)] = "ullage"
