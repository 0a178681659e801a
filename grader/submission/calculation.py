"""Recognises code that only calculates, and so cannot damage the worker that it runs in.

This saves starting a worker, or waiting for one, and nothing else. In doubt, the answer is no.
"""

import ast

from grader.submission.names import Import, Uses

_LIBRARIES = ("numpy", "scipy", "math")
_REACHING = {"getattr", "setattr", "delattr", "vars", "globals", "locals", "exec", "eval", "open"}
_SETTINGS = ("_", "set", "register", "ctypes", "sys", "os")
_WRITING = ("save", "tofile", "dump", "memmap", "write")


def only_calculates(uses: Uses) -> bool:
    if uses.sets_attributes or not uses.names.isdisjoint(_REACHING):
        return False
    return not any(name.startswith(_SETTINGS + _WRITING) for name in uses.attributes | uses.names)


def remembers_nothing(statement: ast.stmt, uses: Uses) -> bool:
    """Its answers are the same in a new worker as in one that has called it before."""
    if uses.sets_globals or any("random" in name for name in uses.names | uses.attributes):
        return False
    if isinstance(statement, Import):
        return "random" not in ast.unparse(statement)
    if isinstance(statement, ast.Assign):
        return isinstance(statement.value, ast.Constant)
    if not isinstance(statement, ast.FunctionDef) or uses.imports:
        return False
    made_once = [*statement.decorator_list, *statement.args.defaults]
    made_once += filter(None, statement.args.kw_defaults)
    return all(isinstance(value, ast.Constant) for value in made_once)


def is_for_calculating(library: str, statement: Import) -> bool:
    names = [part for alias in statement.names for part in alias.name.split(".")]
    return library.split(".")[0] in _LIBRARIES and not any(n.startswith(_SETTINGS) for n in names)
