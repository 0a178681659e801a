"""Works out which of the Python files in an author's folder make up a solution or a stub.

Such a folder may also hold scripts that are no part of the program, and must not be handed out.
"""

import ast
import os
import posixpath
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from grader.decoding import decode_code
from grader.submission.names import Import, all_statements, binds, is_main_guard, leaves
from grader.submission.naming import dotted, split_name

Sources = Mapping[str, str]  # the text of each module, by a relative path such as "kit/base.py"
DATA_FOLDERS = ("data", "files")  # of an assignment


class Imported(NamedTuple):
    """One thing that a module imports from another module of the same program."""

    alias: str  # what the importing module calls it
    path: str  # of the module that it comes from
    name: str  # in that module: "*" for everything, and "" for the module itself


def beside_the_work(path: str) -> str:
    """Return where a file of an assignment's folder lies for a student, or "" if it is not data.

    "data/train.csv" keeps its folder, and "files/train.csv" becomes "train.csv".
    """
    folder, _, inner = path.partition("/")
    if folder not in DATA_FOLDERS or not inner:
        return ""
    return path if folder == "data" else inner


def is_data(path: str) -> bool:
    """Say whether a path in a course, such as "assignments/hw/data/train.csv", is of data."""
    folders = path.split("/")[2:]
    return "data" in folders or bool(beside_the_work("/".join(folders)))


def python_files(folder: Path, without: Collection[str] = ()) -> dict[str, str]:
    """Read the .py files under a folder, but for hidden ones and the top entries in `without`."""
    found = {}
    for directory, subfolders, files in os.walk(folder):
        here = Path(directory)
        left_out = without if here == folder else ()
        subfolders[:] = [n for n in subfolders if n.isidentifier() and n not in left_out]
        if "pyvenv.cfg" in files:
            subfolders.clear()
        for name in files:
            is_module = name.endswith(".py") and not name.startswith(".") and name not in left_out
            if is_module and (here / name).is_file():
                path = (here / name).relative_to(folder).as_posix()
                found[path] = decode_code(path, (here / name).read_bytes())
    return dict(sorted(found.items()))


@lru_cache(256)
def parsed(text: str) -> ast.Module:
    """Parse a module, for reading only. One that is not Python counts as empty."""
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


def program_in(files: Sources, script: str, tasks: Collection[str]) -> list[str]:
    """List the paths of those `files` that make up the program which has these tasks.

    They are the assignment's main `script`, if there is one, the modules that hold the tasks, the
    rest of those modules' packages, and whatever any of them imports. A file that merely has
    another version of a function in the script is not among them.
    """
    from_script = with_imported(files, [script] if script in files else [])
    holders = []
    for task in tasks:
        module, name = split_name(task)
        name = name.partition(".")[0]
        near = homes_of({path: files[path] for path in from_script}, task)
        if near or (not module and any(name in _bound(files[path]) for path in from_script)):
            holders += near
        else:
            holders += modules_named(files, module) if module else homes_of(files, task)
    packages = tuple(path.partition("/")[0] + "/" for path in holders if "/" in path)
    packaged = [path for path in files if path.startswith(packages)]
    return with_imported(files, [*from_script, *holders, *packaged])


def homes_of(sources: Sources, task: str) -> list[str]:
    """List the modules that define a task's function, or its class, and do not only import it."""
    module, name = split_name(task)
    paths = modules_named(sources, module) if module else list(sources)
    return [path for path in paths if name.partition(".")[0] in defined_in(sources[path])]


def modules_named(sources: Sources, module: str) -> list[str]:
    """List the paths that a dotted name may mean. "kit.base" may be src/kit/base.py."""
    exact = [path for path in sources if dotted(path) == module]
    return exact or [path for path in sources if dotted(path).endswith(f".{module}")]


@lru_cache(256)
def defined_in(text: str) -> frozenset[str]:
    """Return the global names that a module sets by other means than an import."""
    statements = [one for one in leaves(_when_imported(text)) if not isinstance(one, Import)]
    return frozenset().union(*map(binds, statements))


def with_imported(sources: Sources, paths: Iterable[str]) -> list[str]:
    """List these modules, and every other one of `sources` that importing them may run."""
    found = list(dict.fromkeys(paths))
    for path in found:
        packages = [f"{folder}__init__.py" for folder in _folders_above(path) if folder]
        for other in (*packages, *(one.path for one in imports_of(sources, path))):
            if other in sources and other not in found:
                found.append(other)
    return found


def imports_of(sources: Sources, path: str) -> Iterator[Imported]:
    """Yield what the module at `path` imports from others in `sources`, even inside functions."""
    for statement in _imports(sources[path]):
        for alias in statement.names:
            called = alias.asname or alias.name.rpartition(".")[2]
            if isinstance(statement, ast.Import):
                if found := _find(sources, path, 0, alias.name):
                    yield Imported(called, found, "")
                continue
            module, level = statement.module or "", statement.level
            if found := _find(sources, path, level, module):
                yield Imported(called, found, alias.name)
            if found := _find(sources, path, level, f"{module}.{alias.name}".lstrip(".")):
                yield Imported(called, found, "")


def _find(sources: Sources, importer: str, level: int, module: str) -> str | None:
    """Return the path of the module that an import names, after `level` dots, or else None."""
    above = _folders_above(importer)
    for folder in above[level - 1 : level] if level else reversed(above):
        stem = folder + module.replace(".", "/")
        for path in (posixpath.join(stem, "__init__.py"), f"{stem}.py"):
            if path in sources and path != importer:
                return path
    return None


def _folders_above(path: str) -> list[str]:
    """List the folders that hold a file, innermost first, such as "a/b/", "a/" and ""."""
    parts = path.split("/")[:-1]
    return ["".join(f"{part}/" for part in parts[:end]) for end in range(len(parts), -1, -1)]


@lru_cache(256)
def _imports(text: str) -> list[Import]:
    return [one for one in all_statements(_when_imported(text)) if isinstance(one, Import)]


def _bound(text: str) -> set[str]:
    return set().union(*map(binds, leaves(_when_imported(text))))


def _when_imported(text: str) -> list[ast.stmt]:
    """List a module's statements, without any `if __name__ == "__main__"`."""
    body = parsed(text).body
    return [one for one in body if not (isinstance(one, ast.If) and is_main_guard(one.test))]
