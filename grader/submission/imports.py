"""Works out which of the student's files each module name means when one script is run.

Python's own rules come first. Only a name that Python would not find is looked for more widely:
in another letter case, as a notebook, and in the importing file's folder and those above it.
"""

import ast
import os
import re
import sys
from collections.abc import Callable, Collection, Sequence
from functools import cache
from importlib.machinery import FrozenImporter, PathFinder
from pathlib import PurePosixPath

from grader.runner.protocol import PRIVATE_PREFIX, RUN_PREFIX, Importable, ImportTable
from grader.submission.folders import Folders, folder_of, folders_above
from grader.submission.module import Module
from grader.submission.names import Import

# With one of these, code can import a module whose name is in a string.
DYNAMIC_IMPORTERS = ("importlib", "pkgutil", "__import__")
_QUOTED_NAME = re.compile(r"""["']([A-Za-z_]\w*(?:\.\w+)*)""")
_MAX_PACKAGE_DEPTH = 6


class Imports:
    """Works out which of the student's modules a script may import, and under what names.

    `read(path)` returns a file's parsed module. `others` are further files to make importable, even
    if the script never imports them.
    """

    def __init__(
        self,
        folders: Folders,
        read: Callable[[str], Module],
        script: Module,
        others: Sequence[Module] = (),
    ) -> None:
        self.script = script
        self.files: dict[str, Module] = {}  # by path, the script first
        self.packaged: set[str] = set()  # the files that are imported as parts of packages
        self.run_by_magic: set[str] = set()  # the files that `%run` runs
        self.dynamic: dict[str, list[Importable]] = {}  # what each file may import by a string
        self._folders = folders
        self._read = read
        self._modules: dict[str, Importable] = {}  # by dotted name
        self._unread: list[str] = []
        self._made_up: set[str] = set()  # the names of loose files, by which nothing imports them
        self._routes: dict[tuple[str, int, str], list[Importable]] = {}
        self._submodules: dict[tuple[Importable, str], Importable] = {}
        # Together these stand for sys.path, on which the libraries lie between the two.
        self._before_libraries = [folder_of(script.path)]
        self._after_libraries: list[str] = []
        if packages := self._packages_around(script):
            self._before_libraries = [folder_of(packages[0])]
        for module in (script, *others):
            if module.path not in self.files:
                self._add_unimported(module)
            while self._unread:
                self._follow_imports_of(self._unread.pop(0))
        self._keep_one_copy_of_each()

    def route(self, importer: str, statement: Import, dotted: str) -> list[Importable]:
        """List the student's modules that an import loads: for `import a.b`, `a` and then `a.b`.

        `importer` is the path of the file that has the statement, and `dotted` is one module name
        in the statement. The list is empty if that module is a library.
        """
        return self._routes.get((importer, getattr(statement, "level", 0), dotted), [])

    def submodule(self, package: Importable, name: str) -> Importable | None:
        """Return the submodule `package.name`, or None if the student's code never imports it."""
        return self._submodules.get((package, name))

    def origin(self, path: str, name: str, seen: set[str] | None = None) -> Module | None:
        """Return the module that defines a file's global `name`, following `from` imports back.

        Return None if the name is not defined. `seen` holds the paths visited so far, to stop
        cycles.
        """
        seen = set() if seen is None else seen
        if not path or path in seen:
            return None
        seen.add(path)
        module = self._read(path)
        binding = module.bindings.get(name)
        for statement in reversed(module.imports):
            if binding and statement.lineno < binding.lineno:
                break
            source = self._source_of(name, module, statement)
            if source and (found := self.origin(source, name, seen)):
                return found
        return module if binding else None

    def packages_of(self, path: str) -> list[str]:
        """List the `__init__.py` files that Python runs before it imports a file."""
        name = next(name for name, module in self._modules.items() if module.path == path)
        found = []
        while name := name.rpartition(".")[0]:
            found.append(self._modules[name].path)
        return found

    def is_in_a_package(self, path: str) -> bool:
        """Say whether a file is inside the folder of a package that is imported.

        The file itself need not be imported.
        """
        folders = [module.folder for module in self._modules.values() if module.folder]
        return path != self.script.path and path.startswith(tuple(folders))

    def table(self, paths: Collection[str]) -> ImportTable:
        """Make the table that tells a worker the module names of the files in `paths`."""
        modules = {}
        for name, module in self._modules.items():
            if not module.path or module.path in paths:
                modules[name] = module
        packaged = sorted(self.packaged.intersection(paths))
        try_blocks = {path: self._read(path).try_blocks for path in paths} if packaged else {}
        clashing = [name for name in modules if name.isidentifier() and is_library(name)]
        return ImportTable(modules, clashing, packaged, try_blocks)

    def _source_of(self, name: str, module: Module, statement: Import) -> str | None:
        """Return the path of the student's file from which `statement` imports `name`, or None.

        Only `from ... import name` and `from ... import *` count, and not `import name as other`.
        `module` is the file that contains the statement.
        """
        if not isinstance(statement, ast.ImportFrom):
            return None
        route = self.route(module.path, statement, statement.module or "")
        if not (route and route[-1].path):
            return None
        for alias in statement.names:
            is_named = alias.name == name and alias.asname in (None, name)
            if is_named or (alias.name == "*" and self._read(route[-1].path).exports(name)):
                return route[-1].path
        return None

    def _packages_around(self, module: Module) -> list[str]:
        """List the folders of the packages that contain a file, outermost first.

        A file is in a package if it uses a relative import, or if it lies in a subfolder whose
        `__init__.py` imports something. Enclosing subfolders count too, as long as each has an
        `__init__.py`.
        """
        if known := self._known_packages_around(module):
            return known
        folders = folders_above(module.path)
        depth = max((getattr(node, "level", 0) for node in module.all_imports), default=0)
        if not depth and folders[0]:
            # Editors leave an __init__.py beside ordinary scripts, perhaps with a docstring.
            init = self._folders.package_at(folders[0]).path
            depth = 1 if init and self._read(init).all_imports else 0
        while 0 < depth < len(folders) - 1 and self._folders.package_at(folders[depth]).path:
            depth += 1
        return folders[:depth][::-1]

    def _known_packages_around(self, module: Module) -> list[str]:
        """List a file's folders, outermost first, from one that the stub has as a package."""
        folders = folders_above(module.path)
        for depth, folder in enumerate(folders, 1):
            if PurePosixPath(folder).name in self._folders.packages:
                return folders[:depth][::-1]
        return []

    def _add_unimported(self, module: Module) -> None:
        """Make a student's file importable, although no other file imports it.

        The file is registered under a module name, and so is each package that contains it.
        """
        chain = [self._folders.package_at(folder) for folder in self._packages_around(module)]
        if not chain or chain[-1].path != module.path:
            chain.append(Importable(module.path))
        self.files[module.path] = module
        name = _name_for(chain[0])
        meant = self._modules.get(name) or self._find("", name)
        if meant != chain[0]:  # An import of that name would lead somewhere else.
            name = PRIVATE_PREFIX + (chain[0].folder or chain[0].path).replace(".", "_")
        if chain[0].folder is None and name not in self._modules:
            self._made_up.add(name)
        self._add(name, chain[0])
        for part in chain[1:]:
            name = f"{name}.{_name_for(part)}"
            self._add(name, part)
        self.packaged.update(part.path for part in chain if part.path and part.folder is not None)
        if self._known_packages_around(module):
            self.packaged.add(module.path)

    def _keep_one_copy_of_each(self) -> None:
        """Forget the name made up for a file that an import turned out to reach in a package.

        In a circle, kit/a.py would otherwise run both as `a` and as `kit.a`, and each of its
        classes would exist twice.
        """
        for name in self._made_up:
            module = self._modules[name]
            in_packages = [
                m for other, m in self._modules.items() if "." in other and other != name
            ]
            if module.path in self.packaged and module in in_packages:
                del self._modules[name]

    def _add(self, name: str, module: Importable) -> None:
        if name not in self._modules:
            self._modules[name] = module
            if module.path:
                self.files[module.path] = self._read(module.path)
                self._unread.append(name)

    def _follow_imports_of(self, name: str) -> None:
        """Find and register each of the student's modules that the module `name` imports.

        Imports inside functions count too.
        """
        importer = self._modules[name]
        module = self.files[importer.path]
        package = name.rpartition(".")[0] if importer.folder is None else name
        self._extend_search_path(module)
        for statement in module.all_imports:
            level = getattr(statement, "level", 0)
            for dotted in imported_modules(statement):
                route = self._resolve(module.path, package, level, dotted)
                if not route:
                    continue
                self._routes[module.path, level, dotted] = [self._modules[part] for part in route]
                if isinstance(statement, ast.ImportFrom):
                    self._add_named_submodules(route[-1], [a.name for a in statement.names])
        code = "\n".join(module.source.lines)
        if any(word in code for word in DYNAMIC_IMPORTERS):
            self._add_dynamic(module.path, code)

    def _extend_search_path(self, module: Module) -> None:
        for entry, comes_first in module.added_to_path:
            for start in folders_above(module.path):
                folder = self._folders.descend(start, entry.split("/"))
                if folder is None or folder in (*self._before_libraries, *self._after_libraries):
                    continue
                if comes_first:
                    self._before_libraries.insert(0, folder)
                else:
                    self._after_libraries.append(folder)
                break

    def _resolve(self, importer: str, package: str, level: int, dotted: str) -> list[str]:
        """Find and record the student's modules that one import loads, and return their names.

        For `import a.b`, the names are "a" and "a.b". The import is in the file `importer`, within
        `package`. It names the module `dotted`, and `level` is its number of leading dots.
        """
        if dotted.startswith(RUN_PREFIX):
            return self._resolve_run(importer, dotted)
        parts = dotted.split(".") if dotted else []
        if level:
            around = package.split(".") if package else []
            if level > len(around):
                return []
            parts = around[: len(around) - level + 1] + parts
        elif not parts:
            return []
        top = self._modules.get(parts[0]) or self._find(importer, parts[0])
        if top is None or top == Importable(importer):
            return []
        self._add(parts[0], top)
        self._made_up.discard(parts[0])
        if top.folder and top.path:
            self.packaged.add(top.path)
        route = parts[:1]
        for part in parts[1:]:
            if not self._add_submodule(route[-1], part):
                break
            route.append(f"{route[-1]}.{part}")
        return route

    def _resolve_run(self, importer: str, target: str) -> list[str]:
        path = self._folders.file_to_run(folder_of(importer), target)
        if path is None:
            return []
        if path not in self.files:
            self._add_unimported(self._read(path))
        self.run_by_magic.add(path)
        self._modules.setdefault(target, Importable(path))
        return [target]

    def _find(self, importer: str, name: str) -> Importable | None:
        """Return the student's module that `import name` loads in the file at the path `importer`.

        Return None if the import loads a library, or finds nothing.
        """
        for folder in self._before_libraries:
            found = self._folders.module_in(folder, name)
            if found and found != Importable(importer):
                return None if _is_built_in(name) else found
        on_path = [*self._before_libraries, *self._after_libraries]
        matches = [self._folders.module_in(folder, name) for folder in self._after_libraries]
        for folder in dict.fromkeys([*on_path, *folders_above(importer)]):
            matches.append(self._folders.module_in(folder, name))
            matches.append(self._folders.near_match_in(folder, name))
        for found in matches:
            if found and found != Importable(importer):
                return None if is_library(name) else found
        return None

    def _add_submodule(self, package: str, name: str, *, exact: bool = False) -> bool:
        """Register the submodule `package.name` if it exists, and say whether it does.

        Unless `exact` is true, also accept a notebook of that name, or a file whose name matches
        `name` when upper and lower case are treated alike.
        """
        parent = self._modules[package]
        if parent.folder is None:
            return False
        found = self._modules.get(f"{package}.{name}")
        found = found or self._folders.module_in(parent.folder, name)
        if found is None and (not exact or self._folders.subfolder(parent.folder, name)):
            found = self._folders.near_match_in(parent.folder, name)
        if found is None:
            return False
        self._add(f"{package}.{name}", found)
        self._submodules[parent, name] = found
        # Files in the top folder are loose scripts, even if they import each other with a dot.
        if found.path and (parent.folder or found.folder):
            self.packaged.add(found.path)
        return True

    def _add_named_submodules(self, package: str, names: list[str]) -> None:
        """Register each name in `from package import names` that is a submodule of the package."""
        path = self._modules[package].path
        bindings = self.files[path].bindings if path else {}
        for name in names:
            if name != "*":
                # The class `Model` must not be taken for model.py in another letter case.
                self._add_submodule(package, name, exact=name in bindings or "*" in bindings)
            elif "__all__" in bindings:
                self._add_all_submodules(package, only=self.files[path].exports)

    def _add_dynamic(self, importer: str, code: str) -> None:
        """Register the modules that the file `importer` might load with `importlib` or similar.

        `code` is that file's text. Register each of the student's modules whose name appears there
        in quotes. Also register every submodule of any student's package that has been imported.
        """
        named = []
        for text in dict.fromkeys(_QUOTED_NAME.findall(code)):
            named += self._resolve(importer, "", 0, text)
        for name in list(self._modules):
            if "." not in name:
                self._add_all_submodules(name)
        named += [name for name, module in self._modules.items() if module.path in self.packaged]
        self.dynamic[importer] = [self._modules[name] for name in named]

    def _add_all_submodules(
        self, package: str, only: Callable[[str], bool] = str.isidentifier
    ) -> None:
        folder = self._modules[package].folder
        if not folder or package.count(".") >= _MAX_PACKAGE_DEPTH:
            return
        for entry in self._folders.entries(folder):
            name = entry.removesuffix(".py")
            if name.startswith("__") or not (name.isidentifier() and only(name)):
                continue
            inside = self._folders.subfolder(folder, entry)
            is_code = self._folders.holds_python(inside) if inside else name != entry
            if is_code and self._add_submodule(package, name):
                self._add_all_submodules(f"{package}.{name}")


def imported_modules(statement: Import) -> list[str]:
    """List the dotted names of the modules in an import, without any leading dots."""
    if isinstance(statement, ast.ImportFrom):
        return [statement.module or ""]
    return [alias.name for alias in statement.names]


@cache
def is_library(name: str) -> bool:
    """Say whether the standard library or an installed package has this top-level name."""
    if name in sys.stdlib_module_names:
        return True
    # The working folder is often on sys.path, and is often the student's own.
    places = [entry for entry in sys.path if os.path.isabs(entry) and entry != os.getcwd()]
    spec = PathFinder.find_spec(name, places)
    return bool(spec and spec.origin)


def _is_built_in(name: str) -> bool:
    """Say whether Python finds this module inside itself, before it looks at any folder."""
    return name in sys.builtin_module_names or FrozenImporter.find_spec(name) is not None


def _name_for(module: Importable) -> str:
    """Return the name by which to import a module: that of its folder, or else of its file.

    For example, "src/utils.py" gives "utils". Any dot within the name becomes an underscore.
    """
    if module.folder is not None:
        return PurePosixPath(module.folder).name.replace(".", "_")
    return PurePosixPath(module.path).stem.replace(".", "_")
