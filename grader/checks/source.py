"""Finds lines and definitions in an author's own source files."""

import ast
import os
import sys
from collections.abc import Collection

from grader.submission.names import attributes_in, methods_of, variables_in

_THIS_PACKAGE = (os.path.dirname(__file__), "<string>")  # The latter is a dataclass's __init__.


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


def statement_of(module: ast.Module, task: str) -> ast.stmt | None:
    """Return the `def` for a task, or the whole `class` statement if the task is a class."""
    classes = {node.name: node for node in module.body if isinstance(node, ast.ClassDef)}
    return classes.get(task) or definitions(module).get(task)


def reached(found: dict[str, ast.FunctionDef], name: str, stop_at: Collection[str]) -> list[str]:
    """List the functions in `found` that the function `name` may call, directly or indirectly.

    Functions named in `stop_at` are not listed, and their calls are not followed.
    """
    names = [name]
    for caller in names:
        if caller not in found:
            continue
        variables, attributes = variables_in(found[caller]), attributes_in(found[caller])
        classes = variables | {known.partition(".")[0] for known in names}
        for other in found:
            owner, _, method = other.partition(".")
            is_called = owner in classes and method in attributes if method else owner in variables
            if is_called and other not in names and other not in stop_at:
                names.append(other)
    return names[1:]
