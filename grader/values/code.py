"""Turns an author's function, class or object into source that can be stored and built again."""

import __future__

import ast
import copy
import copyreg
import dis
import importlib
import inspect
import re
import sys
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

from grader.values import tree
from grader.values.special import NotPlain
from grader.values.tensors import TensorData

AUTHORS_FILE = "<the assignment's code>"
LAZY_ANNOTATIONS = __future__.annotations.compiler_flag
Built = dict[str, Any]  # for one call: its classes by source, and its shared objects by label
COURSE_PACKAGE = "_course_"  # what the names of an author's modules start with
_Node = ast.FunctionDef | ast.Lambda | ast.ClassDef


@dataclass(eq=False)
class AuthorCode:
    """An author's function or class, stored as its source and the global names that it uses.

    `source` is a `def`, a `class` or an expression. It is not run until the object is needed.
    """

    source: str
    names: dict[str, Any] = field(default_factory=dict)
    imports: dict[str, str] = field(default_factory=dict)  # name -> "module" or "module:name"

    def parts(self) -> list[Any]:
        """Return `[source, names, imports]`, which is the form in which this object is encoded."""
        return [self.source, self.names, self.imports]

    def build(self, so_far: Built) -> Any:
        """Run the source, and return the function, class or value that it makes.

        A class is put in `so_far`, so that it is built only once.
        """
        if self.source in so_far:
            return so_far[self.source]
        # A dataclass looks up its module, and every process has this one.
        names = {"__name__": "__main__", **built(self.names, so_far)}
        for name, place in self.imports.items():
            module, _, attribute = place.partition(":")
            imported = importlib.import_module(module)
            names[name] = getattr(imported, attribute) if attribute else imported
        [statement] = ast.parse(self.source).body
        if not isinstance(statement, ast.FunctionDef | ast.ClassDef):
            return eval(compile(self.source, AUTHORS_FILE, "eval", LAZY_ANNOTATIONS, True), names)
        exec(compile(self.source, AUTHORS_FILE, "exec", LAZY_ANNOTATIONS, True), names)
        if isinstance(statement, ast.ClassDef):
            so_far[self.source] = names[statement.name]
        return names[statement.name]

    @cached_property
    def _built(self) -> Any:
        """The function, class or value that running the source code creates. It is cached."""
        return copy.deepcopy(self).build({})

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._built(*arguments, **named)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._built, name)

    def __deepcopy__(self, memo: Any) -> "AuthorCode":
        return replace(self, names=copy.deepcopy(self.names, memo))


class CopiedObject(AuthorCode):
    """An author's object, stored as the class, arguments and state needed to rebuild it.

    The inherited field `source` holds only a description of the object, not code.
    """

    def build(self, so_far: Built) -> Any:
        parts = built(self.names, so_far)
        arguments, state = parts.get("arguments", ()), parts.get("state")
        if "class" in parts:
            made = parts["class"].__new__(parts["class"], *arguments)
        else:
            made = parts["maker"](*arguments)
        if state is not None and hasattr(made, "__setstate__"):
            made.__setstate__(state)
        elif state is not None:
            states = state if isinstance(state, tuple) else [state]  # A tuple has its slots too.
            for attributes in states:
                for name, value in (attributes or {}).items():
                    object.__setattr__(made, name, value)
        for item in parts.get("items", ()):
            made.append(item)
        return made


def built(value: Any, so_far: Built) -> Any:
    """Return a copy of `value`, with the author's stored code and tensors as real objects again.

    `so_far` holds what has been built for the same call, and is added to.
    """

    def real(leaf: Any) -> Any:
        return leaf.build(so_far) if isinstance(leaf, AuthorCode | TensorData) else leaf

    return tree.mapped(value, real)


def as_code(value: Any) -> AuthorCode | None:
    """Convert a function, class or object to source, or return None if it cannot be copied."""
    if isinstance(value, AuthorCode):
        return value
    if isinstance(value, partial):
        names = {"function": value.func, "arguments": value.args, "named": value.keywords}
        source = "partial(function, *arguments, **named)"
        return AuthorCode(source, names, {"partial": "functools:partial"})
    if isinstance(value, re.Pattern):
        return AuthorCode(f"re.compile({value.pattern!r}, {value.flags})", imports={"re": "re"})
    if not callable(value):
        return _from_state(value)
    if place := _library_place(value):
        name = place.partition(":")[2]
        return AuthorCode(name, imports={name: place})
    if (owner := _owner(value)) is not None:
        name = owner.__name__ if isinstance(owner, type) else "owner"
        return AuthorCode(f"{name}.{value.__name__}", {name: owner})
    if isinstance(value, FunctionType | type):
        return _from_source(value)
    return _from_state(value)


def _from_state(value: Any) -> CopiedObject | None:
    """Describe how to rebuild an object, as pickle would. Return None if that is impossible.

    The result holds the object's class, constructor arguments and state.
    """
    try:
        parts: list[Any] = [*value.__reduce_ex__(4), None, None, None]
    except TypeError:
        return None
    maker, arguments, state, items, pairs = parts[:5]
    if type(value) is object or pairs or not callable(maker):
        return None
    is_usual = maker is vars(copyreg)["__newobj__"]
    if is_usual:
        names, arguments = {"class": arguments[0]}, arguments[1:]
    else:
        names = {"maker": maker}
    if arguments:
        names["arguments"] = arguments
    if state is not None:
        names["state"] = state
    if items:
        names["items"] = list(items)
    return CopiedObject(f"an object of the class {type(value).__name__}", names)


def _owner(method: Any) -> Any:
    """Return the object that a method is bound to, or the class of an unbound one like `str.split`.

    Return None if neither can be found.
    """
    if hasattr(method, "__self__"):
        return method.__self__
    if hasattr(method, "__objclass__"):
        return method.__objclass__
    module = sys.modules.get(getattr(method, "__module__", ""))
    owner = getattr(module, getattr(method, "__qualname__", "").partition(".")[0], None)
    return owner if isinstance(owner, type) and _library_place(owner) else None


def _library_place(value: Any) -> str | None:
    """Return where to import a library's function or class from, as "module:name".

    Return None if the value is not from a library. The shortest module name is chosen, since a
    library's inner modules move between versions.
    """
    name, module = getattr(value, "__name__", ""), getattr(value, "__module__", None)
    if module and module.startswith((COURSE_PACKAGE, "__main__")):
        return None
    parts = (module or "").split(".")
    homes = [".".join(parts[:length]) for length in range(1, len(parts) + 1)]
    # A ufunc, or a method of a global generator, may not know its module.
    for home in (*homes, "numpy", "scipy.special", "numpy.random", "random"):
        if getattr(sys.modules.get(home), name, None) is value:
            return f"{home}:{name}"
    return None


def _from_source(value: Any) -> AuthorCode:
    """Package an author's function or class as source code, with the non-local names it uses."""
    node = copy.copy(_node_of(value))
    outside = dict(vars(sys.modules[value.__module__]) if value.__module__ in sys.modules else {})
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        if isinstance(node, ast.FunctionDef):
            node.decorator_list = []  # This is the function underneath them.
        outside = {**value.__globals__, **_closure(value), **_with_named_defaults(node, value)}
    code = AuthorCode(ast.unparse(node))
    for name in _outside_names(code.source):
        if name not in outside or name == getattr(node, "name", None):
            continue
        if isinstance(outside[name], ModuleType):
            code.imports[name] = _library(outside[name], name)
        else:
            code.names[name] = outside[name]
    return code


def _library(module: ModuleType, name: str) -> str:
    if module.__name__.startswith(COURSE_PACKAGE):
        raise NotPlain(
            f"a function that uses the course's module `{name}`. Import what it needs by name, "
            f"with `from … import …`"
        )
    return module.__name__


def _closure(function: FunctionType) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It has no value yet.
            found[name] = cell.cell_contents
    return found


def _with_named_defaults(node: ast.FunctionDef | ast.Lambda, function: Any) -> dict[str, Any]:
    """Replace each default in the syntax tree `node` by a name, and return each name's value.

    For example, `def f(a=g())` becomes `def f(a=a_)`, and the value of `a_` is read from
    `function`. The default then need not be evaluated again when the source is run elsewhere.
    """
    arguments = node.args = copy.copy(node.args)
    positional = [a.arg for a in (*arguments.posonlyargs, *arguments.args)]
    values = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
    arguments.defaults = [ast.Name(f"{name}_", ast.Load()) for name in reversed(values)]
    named = function.__kwdefaults__ or {}
    arguments.kw_defaults = [
        ast.Name(f"{a.arg}_", ast.Load()) if a.arg in named else None for a in arguments.kwonlyargs
    ]
    return {f"{name}_": value for name, value in {**values, **named}.items()}


@lru_cache(256)
def _outside_names(source: str) -> list[str]:
    """List the global names that the Python code in `source` reads."""
    names: set[str] = set()
    pending = [compile(source, "", "exec", LAZY_ANNOTATIONS, True)]
    for code in pending:
        pending += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        reads = (i for i in dis.get_instructions(code) if i.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
        names.update(instruction.argval for instruction in reads)
    return sorted(name for name in names if not name.startswith("__"))


def _node_of(value: Any) -> _Node:
    """Find the definition of a function or a class in the syntax tree of its file."""
    try:
        lines, index = inspect.findsource(value)
    except (OSError, TypeError) as error:
        raise NotPlain(f"`{value.__name__}`, whose source cannot be found") from error
    nodes = _definitions("".join(lines))
    found: list[_Node]
    if isinstance(value, type):
        found = [n for n in nodes.get(index + 1, []) if isinstance(n, ast.ClassDef)]
    else:
        code = value.__code__
        found = [n for n in nodes.get(code.co_firstlineno, []) if _could_be(n, code)]
    if len(found) != 1 and not (found and hasattr(value.__code__, "co_positions")):
        raise NotPlain("a lambda that shares its line. Give each a line of its own, or use `def`")
    return found[-1]  # the innermost


def _could_be(node: _Node, code: Any) -> bool:
    """Say whether the code object `code` may have been compiled from this node's source."""
    if not isinstance(node, ast.Lambda):
        return bool(node.name == code.co_name)
    if code.co_name != "<lambda>":
        return False
    body = node.body
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    if not hasattr(code, "co_positions"):  # before Python 3.11
        return True
    spans = [
        ((line, column), (last, past))
        for line, last, column, past in code.co_positions()
        if past and (line, column) != (last, past)
    ]
    # The instruction that returns may be placed at the whole lambda, and not in its body.
    whole = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
    return all(span == whole or (start <= span[0] and span[1] <= end) for span in spans)


@lru_cache(32)
def _definitions(text: str) -> dict[int, list[_Node]]:
    """Map line numbers in the source `text` to the `def`, `class` and `lambda` nodes there.

    Each node is listed under its first line, counting decorators. Outer nodes come before inner
    ones.
    """
    found: dict[int, list[_Node]] = {}
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, _Node):
            first = [*getattr(node, "decorator_list", []), node][0].lineno
            found.setdefault(first, []).append(node)
    return found
