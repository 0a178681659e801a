"""Places in an author's own files."""

import ast
import os
import sys
from collections.abc import Collection

_THIS_PACKAGE = (os.path.dirname(__file__), "<string>")  # The latter is a dataclass's __init__.


def authors_line() -> str:
    """The one from which the API is being called."""
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_THIS_PACKAGE):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}, line {frame.f_lineno}"


def definitions(module: ast.Module) -> dict[str, ast.FunctionDef]:
    """By their tasks' names: a method as "Class.method", and `__init__` as its class."""
    found = {}
    classes: dict[str, dict[str, ast.FunctionDef]] = {}
    for node in module.body:
        if isinstance(node, ast.FunctionDef):
            found[node.name] = node
        elif isinstance(node, ast.ClassDef):
            methods = classes[node.name] = {}
            for base in reversed(node.bases):
                methods.update(classes.get(getattr(base, "id", ""), {}))
            methods.update({one.name: one for one in node.body if isinstance(one, ast.FunctionDef)})
            for name, method in methods.items():
                found[node.name if name == "__init__" else f"{node.name}.{name}"] = method
    return found


def statement_of(module: ast.Module, task: str) -> ast.stmt | None:
    """For a class, the whole of it."""
    classes = {node.name: node for node in module.body if isinstance(node, ast.ClassDef)}
    return classes.get(task) or definitions(module).get(task)


def parameters(function: ast.FunctionDef) -> list[str]:
    """Without a method's `self`."""
    given = function.args
    names = [one.arg for one in (*given.posonlyargs, *given.args, *given.kwonlyargs)]
    return names[1:] if names[:1] in (["self"], ["cls"]) else names


def reached(found: dict[str, ast.FunctionDef], name: str, stop_at: Collection[str]) -> list[str]:
    """The `definitions` that this one may call, itself or through others."""
    names = [name]
    for one in names:
        nodes = list(ast.walk(found[one])) if one in found else []
        globals_ = {node.id for node in nodes if isinstance(node, ast.Name)}
        attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        classes = globals_ | {known.partition(".")[0] for known in names}
        for other in found:
            owner, _, method = other.partition(".")
            is_called = (owner in classes and method in attributes) if method else owner in globals_
            if is_called and other not in names and other not in stop_at:
                names.append(other)
    return names[1:]
