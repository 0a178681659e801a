"""Lets Python's own import system find one program's modules, and only that program's.

Programs share a worker, and each has its own copy of the student's modules. So one `Importer` at
a time is active: it is on `sys.meta_path`, and its modules are in `sys.modules`.
"""

import builtins
import importlib.util
import os
import sys
from collections.abc import Callable, Container
from functools import partial
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import FrameType, ModuleType
from typing import Any, ClassVar

from grader.runner.protocol import PRIVATE_PREFIX, RUN_PREFIX, Importable, ImportTable

RunModule = Callable[[str, ModuleType], None]  # runs the statements of a file in a module


class Importer:
    """A `sys.meta_path` finder that imports the student's modules for one program.

    If a student's module has the same name as a library, such as `random.py`, the student's code
    gets that module and all other code gets the library. `folder` contains the submission's files,
    and `run(path, module)` runs a file's statements in a module.
    """

    active: ClassVar["Importer | None"] = None

    def __init__(self, table: ImportTable, folder: str, run: RunModule) -> None:
        self.is_running_a_script = False
        self._folder = folder
        self._run = run
        self._try_blocks = table.try_blocks
        self._scripts: dict[str, ModuleType] = {}  # those that were run as `__main__`, by path
        self._put_aside: dict[str, ModuleType] = {}  # while another importer is active
        self._modules: dict[str, Importable] = {}  # by their names in sys.modules
        self._names: dict[str, str] = {}  # by path
        self._run_targets: dict[str, str] = {}  # from what follows `%run` to a path
        self._renamed = set(table.renamed)
        if Importer.active:
            Importer.active._deactivate()
        for name, module in table.modules.items():
            if name.startswith(RUN_PREFIX):
                self._run_targets[name] = module.path
                continue
            if "." not in name and name in sys.modules:
                self._renamed.add(name)
            self._modules[self._real_name(name)] = module
            self._names.setdefault(module.path, self._real_name(name))
        self.activate()

    def activate(self) -> None:
        """Put this program's modules in `sys.modules`, in place of any other program's."""
        if Importer.active is self:
            return
        if Importer.active:
            Importer.active._deactivate()
        Importer.active = self
        sys.meta_path.insert(0, self)
        sys.modules.update(self._put_aside)

    def module(self, path: str) -> ModuleType:
        """Return a file's module, importing it if that has not been done."""
        self.activate()
        return self._scripts.get(path) or importlib.import_module(self._names[path])

    def name_of(self, path: str) -> str:
        """Return the name that a file's module has in `sys.modules`."""
        return self._names[path]

    def run_as_main(self, path: str) -> ModuleType:
        """Run a file under the name `__main__`, once, and return its module."""
        if path not in self._scripts:
            name = self._names[path]
            if parent := name.rpartition(".")[0]:
                importlib.import_module(parent)
            module = importlib.util.module_from_spec(self._spec(name))
            module.__name__ = "__main__"
            self._scripts[path] = sys.modules["__main__"] = module
            sys.modules.setdefault(name, module)
            self._run(path, module)
        return self._scripts[path]

    def has(self, name: str) -> bool:
        """Say whether `name`, as used in `sys.modules`, belongs to one of the program's modules.

        The module need not have been imported yet.
        """
        return name in self._modules

    def would_be_caught(
        self, kind: type[BaseException], only_in: Container[str] | None = None
    ) -> bool:
        """Say whether the student's code is now inside a `try` that handles this kind of error.

        With `only_in`, a `try` counts only if it is in one of those files.
        """
        kinds = {base.__name__ for base in kind.__mro__}
        frame: FrameType | None = sys._getframe()
        while frame:
            path = own_path(frame) or ""
            blocks = self._try_blocks.get(path, []) if only_in is None or path in only_in else []
            for block in blocks:
                if block.first <= frame.f_lineno <= block.last and kinds & set(block.catches):
                    return True
            frame = frame.f_back
        return False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Tell Python how to load a module, if it is one of this program's."""
        return self._spec(name) if name in self._modules else None

    def student_import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Any = (),
        level: int = 0,
    ) -> Any:
        """Import a module for the student's code, which has this method as its `__import__`."""
        self.activate()
        if name in self._run_targets:
            return self._run_magic(self._run_targets[name])
        # A library's C code imports through its caller's builtins too, and passes an empty list.
        if not level and fromlist != []:
            importer = globals.get("__name__") if globals else None
            name = self._meant_by(importer, name)
        module = builtins.__import__(name, globals, locals, fromlist, level)
        if module is importlib and self._renamed:
            return self._students_importlib()
        is_own_star = fromlist == ("*",) and is_own(getattr(module, "__name__", ""))
        if is_own_star and not self.would_be_caught(AttributeError):
            return _without_missing_exports(module)
        return module

    def _real_name(self, name: str) -> str:
        """Return the `sys.modules` key for the module that the student imports as `name`.

        The key is `name` itself, or `name` with a prefix if the grader has renamed the student's
        module.
        """
        return PRIVATE_PREFIX + name if name.partition(".")[0] in self._renamed else name

    def _meant_by(self, importer: str | None, name: str) -> str:
        """Return the `sys.modules` key of the module that `import name` should load.

        `importer` is the name of the module that holds the import statement. It matters when a file
        imports its own name: inside a student's `numpy.py`, `import numpy` loads the library.
        """
        top = self._real_name(name.partition(".")[0])
        if top == importer and self._modules[top].folder is None:
            return name
        return self._real_name(name)

    def _students_importlib(self) -> ModuleType:
        """Make a copy of `importlib` whose `import_module` finds the student's renamed modules.

        A module is renamed if its name clashes with a library's, as with `random.py`.
        """

        def import_module(name: str, package: str | None = None) -> ModuleType:
            self.activate()
            package = package and self._real_name(package)
            return importlib.import_module(self._real_name(name), package)

        copy = ModuleType("importlib")
        vars(copy).update(import_module=import_module, __getattr__=partial(getattr, importlib))
        return copy

    def _run_magic(self, path: str) -> ModuleType:
        """Run a file for Jupyter's `%run`, and return a module that exports the file's globals.

        Unlike a plain `import *`, this includes names that start with one underscore.
        """
        module = self.run_as_main(path) if self.is_running_a_script else self.module(path)
        return _exporting(module, [name for name in vars(module) if not name.startswith("__")])

    def _spec(self, name: str) -> ModuleSpec:
        module = self._modules[name]
        relative = module.path if module.folder is None else f"{module.folder}__init__.py"
        file = os.path.normpath(os.path.join(self._folder, relative))
        spec = ModuleSpec(name, _Loader(name, file, module.path, self._run), origin=file)
        spec.has_location = bool(module.path)
        if module.folder is not None:
            spec.submodule_search_locations = [os.path.dirname(file)]
        return spec

    def _deactivate(self) -> None:
        Importer.active = None
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        own = [name for name in self._modules if name in sys.modules]
        if any(module.folder is not None for module in self._modules.values()):
            # Python itself loads any part of a package that the table lacks.
            own = [name for name in list(sys.modules) if name.partition(".")[0] in self._modules]
        self._put_aside = {name: sys.modules.pop(name) for name in own}


class _Loader(SourceFileLoader):
    """An import loader that runs a program's compiled statements instead of the file's source.

    Its base class lets `importlib.resources` and `pkgutil` read data files beside the module.
    """

    def __init__(self, name: str, file: str, own_path: str, run: RunModule) -> None:
        super().__init__(name, file)
        self.own_path = own_path  # within the submission
        self._run = run

    def exec_module(self, module: ModuleType) -> None:
        self._run(self.own_path, module)


def is_own(name: str) -> bool:
    """Say whether a dotted module name refers to the student's code in the running program."""
    top = name.partition(".")[0]
    return top == "__main__" or bool(Importer.active and Importer.active.has(top))


def own_path(frame: FrameType) -> str | None:
    """Return the path of the student's file that a stack frame is running, or None for other code.

    The file is identified from the frame's globals.
    """
    loader = frame.f_globals.get("__loader__")
    return loader.own_path if isinstance(loader, _Loader) else None


def _without_missing_exports(module: ModuleType) -> ModuleType:
    """Return the module with undefined names left out of `__all__`, so that `import *` works.

    A name is undefined if the statement that should have set it failed.
    """
    listed = getattr(module, "__all__", ())
    present = [name for name in listed if hasattr(module, name)]
    return module if len(present) == len(listed) else _exporting(module, present)


def _exporting(module: ModuleType, names: list[str]) -> ModuleType:
    """Make a new module with only the listed attributes of `module`, for `import *` to read."""
    copy = ModuleType(module.__name__)
    vars(copy).update({name: getattr(module, name) for name in names}, __all__=names)
    return copy
