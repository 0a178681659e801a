"""Finds lines and definitions in an author's own source files."""

import ast
import os
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache

from grader.checks.layout import Sources, defined_in, homes_of, imports_of, modules_named, parsed
from grader.submission.names import attributes_in, last_name, methods_of, variables_in
from grader.submission.naming import split_name

_THIS_PACKAGE = (os.path.dirname(__file__), "<string>")  # The latter is a dataclass's __init__.

Global = tuple[str, str]  # a module's path, and a name that it defines


def authors_line() -> str:
    """Return the file and line of the author's code that is calling the API."""
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_THIS_PACKAGE):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}, line {frame.f_lineno}"


def definitions(module: ast.Module) -> dict[str, ast.FunctionDef]:
    """Return a file's functions and methods, each under the name that its task would have.

    A method's name is "Class.method", except that `__init__` goes by its class's name.
    """
    found = {}
    classes: dict[str, ast.ClassDef] = {}
    for node in module.body:
        if isinstance(node, ast.FunctionDef):
            found[node.name] = node
        elif isinstance(node, ast.ClassDef):
            for name, method in methods_of(node, classes).items():
                found[node.name if name == "__init__" else f"{node.name}.{name}"] = method
            classes[node.name] = node
    return found


@dataclass(frozen=True)
class Written:
    """A function, a method or a class in one of an author's modules."""

    path: str
    name: str  # as `definitions` gives it
    node: ast.FunctionDef | ast.ClassDef

    @property
    def lines(self) -> range:
        return range(self.node.lineno, (self.node.end_lineno or 0) + 1)


class Code:
    """The functions and classes in the modules of a solution or a stub, and which calls which."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.functions: dict[Global, Written] = {}
        self._classes: dict[Global, ast.ClassDef] = {}
        self._imports = {path: list(imports_of(sources, path)) for path in sources}
        self._mentioned = cache(self._globals_in)
        for path, text in sources.items():
            for name, node in definitions(parsed(text)).items():
                self.functions[path, name] = Written(path, name, node)
            for statement in parsed(text).body:
                if isinstance(statement, ast.ClassDef):
                    self._classes[path, statement.name] = statement

    def home(self, name: str) -> Global | None:
        """Find where the function or class is defined that a name such as a task's refers to."""
        module, own = split_name(name)
        own = own.partition(".")[0]
        paths = modules_named(self.sources, module) if module else homes_of(self.sources, name)
        return next(filter(None, (self._origin(path, own) for path in paths)), None)

    def function(self, name: str) -> Written | None:
        """Return the `def` that a name such as a task's refers to. A class has its `__init__`."""
        home, method = self.home(name), split_name(name)[1].partition(".")[2]
        for path, owner in self._with_bases([home] if home else []):
            own = owner if method in ("", "__init__") else f"{owner}.{method}"
            if found := self.functions.get((path, own)):
                return found
        return None

    def whole_class(self, name: str) -> Written | None:
        """Return the `class` statement for the name of a class or of one of its methods."""
        home = self.home(name)
        return Written(*home, self._classes[home]) if home and home in self._classes else None

    def methods(self, name: str) -> list[Written]:
        """List the methods of the class that a name refers to, with those that it inherits."""
        home = self.home(name)
        owners = self._with_bases([home] if home and home in self._classes else [])
        return [one for one in self.functions.values() if _owner(one) in owners]

    def reached(
        self, start: Written, stop_at: Collection[Written] = (), *, every_method: bool = False
    ) -> list[Written]:
        """List the functions that `start` may call, directly or indirectly.

        Those in `stop_at` are not listed, and their calls are not followed. A method counts if its
        name is mentioned. With `every_method` it is enough that its class is, since an operator or
        a library may call it.
        """
        found = [start]
        for caller in found:
            mentioned, attributes = self._mentioned(caller), attributes_in(caller.node)
            classes = self._with_bases([*mentioned, *map(_owner, found)])
            for other in self.functions.values():
                if method := other.name.partition(".")[2]:
                    is_called = _owner(other) in classes and (every_method or method in attributes)
                else:
                    is_called = _owner(other) in mentioned
                if is_called and other not in found and other not in stop_at:
                    found.append(other)
        return found[1:]

    def _globals_in(self, function: Written) -> list[Global]:
        """List the program's functions and classes that some code names, as `f` or `module.f`."""
        path = function.path
        found = [self._origin(path, name) for name in sorted(variables_in(function.node))]
        for node in ast.walk(function.node):
            if isinstance(node, ast.Attribute):
                found += self._attribute(path, node)
        return [one for one in found if one]

    def _attribute(self, path: str, node: ast.Attribute) -> Iterator[Global | None]:
        """Yield what `module.name` may mean in the module at `path`."""
        owner, imports = last_name(node.value), self._imports[path]
        modules = [one.path for one in imports if one.alias == owner and not one.name]
        if not modules and imports and isinstance(node.value, ast.Attribute):
            modules = modules_named(self.sources, owner)  # as in `kit.base.double`
        for module in modules:
            yield self._origin(module, node.attr)

    def _origin(self, path: str, name: str, seen: tuple[Global, ...] = ()) -> Global | None:
        """Follow a module's global name back, through any imports, to where it is defined."""
        if name in defined_in(self.sources[path]):
            return path, name
        if (path, name) in seen:
            return None
        for one in self._imports[path]:
            if one.name == "*" or (one.name and one.alias == name):
                theirs = name if one.name == "*" else one.name
                if found := self._origin(one.path, theirs, (*seen, (path, name))):
                    return found
        return None

    def _with_bases(self, names: list[Global]) -> list[Global]:
        """List these names, and then the program's classes that any of them inherits from."""
        found = list(dict.fromkeys(names))
        for path, name in found:
            node = self._classes.get((path, name))
            for base in node.bases if node else ():
                if isinstance(base, ast.Attribute):
                    origins = list(self._attribute(path, base))
                else:
                    origins = [self._origin(path, last_name(base))]
                found += [one for one in origins if one and one not in found]
        return found


def _owner(function: Written) -> Global:
    """Return the class that a method belongs to, or else the function itself."""
    return function.path, function.name.partition(".")[0]
