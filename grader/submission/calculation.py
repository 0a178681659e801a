"""Recognises code that only calculates, and so cannot damage the worker that it runs in.

This saves starting a worker, or waiting for one, and nothing else. In doubt, the answer is no.
"""

from grader.submission.names import Import, Uses

_LIBRARIES = ("numpy", "scipy", "math")
_REACHING = {"getattr", "setattr", "delattr", "vars", "globals", "locals", "exec", "eval", "open"}
_SETTINGS = ("_", "set", "register", "ctypes", "sys", "os")
_WRITING = ("save", "tofile", "dump", "memmap", "write")


def only_calculates(uses: Uses) -> bool:
    if uses.sets_attributes or not uses.names.isdisjoint(_REACHING):
        return False
    return not any(name.startswith(_SETTINGS + _WRITING) for name in uses.attributes | uses.names)


def is_for_calculating(library: str, statement: Import) -> bool:
    names = [part for alias in statement.names for part in alias.name.split(".")]
    return library.split(".")[0] in _LIBRARIES and not any(n.startswith(_SETTINGS) for n in names)
