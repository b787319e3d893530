"""Lets a module or a name be imported from where an earlier release had it."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

_modules: dict[str, str] = {}
_names: dict[str, Mapping[str, str]] = {}


def install(
    package: str, modules: Mapping[str, str], names: Mapping[str, Mapping[str, str]]
) -> None:
    """`modules` gives each old module's new path, and `names` the `module:name` of the rest."""
    _modules.update(modules)
    _names.update(names)
    sys.modules[package].__class__ = _Forwarding
    if _Finder not in sys.meta_path:
        # First, since a checkout keeps a moved package's folder for as long as it holds bytecode.
        sys.meta_path.insert(0, _Finder)


class _Forwarding(ModuleType):
    """Looks for what it lacks in the place to which that has moved."""

    def __getattr__(self, name: str) -> Any:
        moved, home = _names.get(self.__name__, {}), _modules.get(self.__name__)
        if name in moved:
            return resolve_name(moved[name])
        if (submodule := f"{self.__name__}.{name}") in _modules.keys() | _names.keys():
            return import_module(submodule)
        if home and name == "__all__":
            return [n for n in (*vars(import_module(home)), *moved) if not n.startswith("_")]
        if home and not name.startswith("__"):
            with suppress(AttributeError):
                return getattr(import_module(home), name)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")

    def __setattr__(self, name: str, value: object) -> None:
        # A program that sets a constant means the one that the code reads.
        home = _modules.get(self.__name__)
        if home and name.isupper():
            setattr(import_module(home), name, value)
        else:
            super().__setattr__(name, value)


class _Loader(SourceFileLoader):
    """With no path, the module is gone and has no code of its own."""

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Forwarding(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if self.path:
            super().exec_module(module)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _modules and name not in _names:
            return None
        spec = PathFinder.find_spec(name, path)
        if not (spec and spec.origin):
            spec = ModuleSpec(name, None, is_package=True)
        spec.loader = _Loader(name, spec.origin or "")
        return spec
