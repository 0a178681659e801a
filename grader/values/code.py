"""An author's function, class or object, in a form that can be stored, and built again anywhere."""

import __future__

import ast
import copy
import importlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from grader.values import tree

AUTHORS_FILE = "<the assignment's code>"
LAZY_ANNOTATIONS = __future__.annotations.compiler_flag
Classes = dict[str, type]  # by source, so that the objects of one call share their class


@dataclass(eq=False)
class Code:
    """`source` is a `def`, a `class` or an expression. Nothing is run until it is used."""

    source: str
    names: dict[str, Any] = field(default_factory=dict)
    imports: dict[str, str] = field(default_factory=dict)  # name -> "module" or "module:name"

    def parts(self) -> list[Any]:
        return [self.source, self.names, self.imports]

    def build(self, classes: Classes) -> Any:
        if self.source in classes:
            return classes[self.source]
        # A dataclass looks up its module, and every process has this one.
        names = {"__name__": "__main__", **built(self.names, classes)}
        for name, place in self.imports.items():
            module, _, attribute = place.partition(":")
            imported = importlib.import_module(module)
            names[name] = getattr(imported, attribute) if attribute else imported
        [statement] = ast.parse(self.source).body
        mode = "eval" if isinstance(statement, ast.Expr) else "exec"
        value = eval(compile(self.source, AUTHORS_FILE, mode, LAZY_ANNOTATIONS, True), names)
        if isinstance(statement, ast.ClassDef):
            classes[self.source] = names[statement.name]
        return value if mode == "eval" else names[statement.name]  # type: ignore[attr-defined]

    @cached_property
    def _built(self) -> Any:
        """For a rule, which uses this as it would the real thing."""
        return copy.deepcopy(self).build({})

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._built(*arguments, **named)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._built, name)

    def __deepcopy__(self, memo: Any) -> "Code":
        return replace(self, names=copy.deepcopy(self.names, memo))


class Remade(Code):
    """An object, as `copy` would make it again. `source` only says what it is."""

    def build(self, classes: Classes) -> Any:
        parts = built(self.names, classes)
        arguments, state = parts.get("arguments", ()), parts.get("state")
        if "class" in parts:
            made = parts["class"].__new__(parts["class"], *arguments)
        else:
            made = parts["maker"](*arguments)
        if state is not None and hasattr(made, "__setstate__"):
            made.__setstate__(state)
        elif state is not None:
            for attributes in state if isinstance(state, tuple) else [state]:  # with its slots
                for name, value in (attributes or {}).items():
                    object.__setattr__(made, name, value)
        for item in parts.get("items", ()):
            made.append(item)
        return made


def built(value: Any, classes: Classes) -> Any:
    """The value, with the real thing in place of each Code."""
    return tree.mapped(value, lambda leaf: leaf.build(classes) if isinstance(leaf, Code) else leaf)
