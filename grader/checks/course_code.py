"""Imports an author's Python files, such as checks.py, always from their present source."""

import hashlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from grader.checks.misuse import blame
from grader.errors import GradeError
from grader.values.code import COURSE_PACKAGE
from grader.values.tensors import FRAMEWORKS


def import_file(file: Path) -> ModuleType:
    """Import ROOT/NAME/FILE.py with ROOT as a package, so that `from ..shared import` works."""
    root = file.resolve().parent.parent
    package = _package_for(root)
    if package not in sys.modules:
        sys.modules[package] = ModuleType(package)
        sys.modules[package].__path__ = [str(root)]
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    try:
        return importlib.import_module(f"{package}.{file.parent.name}.{file.stem}")
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name in FRAMEWORKS:
            needs = f"{file.parent.name} needs {error.name}: pip install {error.name}"
            raise GradeError(needs) from error
        raise GradeError(blame(error, root)) from error


def import_afresh(file: Path) -> ModuleType:
    """Import a second copy of a module, which can be changed without affecting the first."""
    first = import_file(file)
    assert first.__spec__ and first.__spec__.loader
    module = importlib.util.module_from_spec(first.__spec__)
    first.__spec__.loader.exec_module(module)
    return module


def forget(root: Path) -> None:
    """Drop the modules imported from the folder `root`, so that its files are read again."""
    package = _package_for(root.resolve())
    for name in list(sys.modules):
        if name.partition(".")[0] == package:
            del sys.modules[name]
    importlib.invalidate_caches()


def _package_for(root: Path) -> str:
    return COURSE_PACKAGE + hashlib.sha256(os.fsencode(root)).hexdigest()[:12]


class _Finder:
    """Finds an author's modules as Python does, and has them loaded without cached bytecode."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith(COURSE_PACKAGE):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _UncachedLoader(name, spec.loader.path)
        return spec


class _UncachedLoader(SourceFileLoader):
    """Compiles a file each time that it is imported.

    Python trusts its cache if the file's size and its time, in whole seconds, are unchanged. So it
    can miss a change from `points=4` to `points=5`, and a class would be graded by the old checks.
    """

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


_FINDER = _Finder()
