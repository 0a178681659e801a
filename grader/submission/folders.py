"""Looks up the file or package that a name means in one of a submission's folders.

A folder is written as "a/b/", and the submission's top folder as "".
"""

import posixpath
from functools import cache

from grader.runner.protocol import Importable
from grader.submission.files import Submission


class Folders:
    """A submission's folders, including the files that its `%%writefile` cells would create."""

    def __init__(self, submission: Submission) -> None:
        self.written: dict[str, str] = {}  # from such a file's path to the path of its module
        self.packages = submission.packages
        self._submission = submission
        self._listing = cache(submission.listing)

    def entries(self, folder: str) -> list[str]:
        """List the names of the files and folders in a folder."""
        try:
            names = self._listing(folder)
        except OSError:
            names = []
        for path in self.written:
            if path.startswith(folder):
                names = [*names, path.removeprefix(folder).partition("/")[0]]
        return names

    def module_in(self, folder: str, name: str) -> Importable | None:
        """Find the package with an `__init__.py`, or else the .py file, of exactly this name."""
        if inside := self.subfolder(folder, name):
            package = self.package_at(inside)
            if package.path:
                return package
        if f"{name}.py" in self.entries(folder) and (path := self.file_in(folder, f"{name}.py")):
            return Importable(path)
        return None

    def near_match_in(self, folder: str, name: str) -> Importable | None:
        """Find what `import name` probably means in `folder`, when no module matches exactly.

        Accept a subfolder with no `__init__.py`, a .py file whose name differs only in letter case,
        or a notebook. Return None if there is none of these.
        """
        inside = self.subfolder(folder, name)
        if inside and self.holds_python(inside):
            return self.package_at(inside)
        if path := self.file_in(folder, f"{name}.py"):
            return Importable(path)
        if inside:
            return self.package_at(inside)
        if path := self.file_in(folder, f"{name}.ipynb"):
            return Importable(path)
        return None

    def package_at(self, folder: str) -> Importable:
        """Return an `Importable` that treats `folder` as a package, even without `__init__.py`."""
        return Importable(self.file_in(folder, "__init__.py") or "", folder)

    def holds_python(self, folder: str) -> bool:
        """Say whether a .py file lies directly in a folder."""
        return any(entry.endswith(".py") for entry in self.entries(folder))

    def file_to_run(self, folder: str, name: str) -> str | None:
        """Find the file that `%run name` means in a folder. The `.py` may be left off."""
        *parts, file = posixpath.normpath(name).split("/")
        place = self.descend(folder, parts)
        if place is None:
            return None
        return self.file_in(place, file) or self.file_in(place, f"{file}.py")

    def descend(self, folder: str, parts: list[str]) -> str | None:
        """Return the folder reached from `folder` by a relative path, or None if there is none.

        `parts` is the path split at its slashes, such as `["..", "lib"]`.
        """
        for part in parts:
            if part == ".." and folder:
                folder = folder_of(folder)
            elif inside := self.subfolder(folder, part):
                folder = inside
            else:
                return None
        return folder

    def subfolder(self, folder: str, name: str) -> str | None:
        """Return the folder of this name inside another, if there is one."""
        if name not in self.entries(folder):
            return None
        inside = f"{folder}{name}/"
        is_written_to = any(path.startswith(inside) for path in self.written)
        return inside if is_written_to or self._submission.is_directory(folder + name) else None

    def file_in(self, folder: str, name: str) -> str | None:
        """Find a file by its name in any letter case, preferring an exact match."""
        matches = [entry for entry in self.entries(folder) if entry.lower() == name.lower()]
        if not matches:
            return None
        path = folder + (name if name in matches else matches[0])
        if path in self.written:
            return self.written[path]
        return None if self._submission.is_directory(path) else path


def folder_of(path: str) -> str:
    """Return the folder that holds a file or another folder."""
    parent = posixpath.dirname(path.rstrip("/"))
    return f"{parent}/" if parent else ""


def folders_above(path: str) -> list[str]:
    """List the folders that contain a file, innermost first, up to the submission's top folder."""
    folders = [folder_of(path)]
    while folders[-1]:
        folders.append(folder_of(folders[-1]))
    return folders
