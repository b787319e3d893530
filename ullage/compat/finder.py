"""Lets a module or a name be imported from where an earlier release had it."""

import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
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


def _resolve(path: str) -> Any:
    module, _, name = path.partition(":")
    return getattr(import_module(module), name)


class _Forwarding(ModuleType):
    """Finds the names and submodules that it has lost, when they are first asked for."""

    def __getattr__(self, name: str) -> Any:
        if path := _names.get(self.__name__, {}).get(name):
            return _resolve(path)
        if (submodule := f"{self.__name__}.{name}") in _modules or submodule in _names:
            return import_module(submodule)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")


class _Loader(SourceFileLoader):
    """With no path, the module is gone and has no code of its own."""

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Forwarding(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if self.name in _modules:
            # The very same module, so that a program that sets a constant in it is obeyed.
            sys.modules[self.name] = successor = import_module(_modules[self.name])
            for name, path in _names.get(self.name, {}).items():
                setattr(successor, name, _resolve(path))
        elif self.path:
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
