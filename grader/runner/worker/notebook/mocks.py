"""Passes on what a test mocks or deletes in a module, such as `np.sort`, to the student's code."""

import builtins
import importlib
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any

_MAY_MOCK = re.compile(r"patch|setattr|delattr|\bdel\b|\w\.\w+ *=(?!=)")
_DOTTED = re.compile(r"""(["']?)\b([A-Za-z_]\w*(?:\.\w+)*)""")
# A test captures prints and warnings by replacing these, and both are passed on by other means.
_CAPTURING = (
    "sys.stdout",
    "sys.stderr",
    "sys.displayhook",
    "warnings.filters",
    "warnings.showwarning",
)
_ABSENT = object()
# By module and attribute: the mock in a tuple of one, or an empty tuple if it has been deleted.
Mocks = dict[tuple[str, str], tuple[Any, ...]]


class Watcher:
    """Notices mocks in the built-ins, and in the modules that a test's code names.

    `module_called` returns the module that one of the test's globals is, or else None.
    """

    def __init__(self, source: str, module_called: Callable[[str], ModuleType | None]) -> None:
        modules = [builtins]
        for quote, path in set(_DOTTED.findall(source)) if _MAY_MOCK.search(source) else ():
            first, *rest = path.split(".")
            found: Any = sys.modules.get(first) if quote else module_called(first)
            while type(found) is ModuleType and found.__name__ != "__main__":
                modules.append(found)
                found = getattr(found, rest.pop(0), None) if rest else None
        self._at_first = {module: dict(vars(module)) for module in modules}

    def mocks(self) -> Mocks:
        """Return what has been replaced or deleted since the test began."""
        found: Mocks = {}
        for module, at_first in self._at_first.items():
            now = vars(module)
            for name in [name for name in at_first if now.get(name, _ABSENT) is not at_first[name]]:
                if not name.startswith("_") and f"{module.__name__}.{name}" not in _CAPTURING:
                    found[module.__name__, name] = (now[name],) if name in now else ()
        return found


@contextmanager
def applied(mocks: Mocks, own_builtins: dict[str, Any]) -> Iterator[None]:
    """Put a test's mocks in place for one call. The notebook has built-ins of its own."""
    undo = []
    for (module, name), mock in mocks.items():
        with suppress(ImportError):
            names = own_builtins if module == "builtins" else vars(importlib.import_module(module))
            undo.append((names, name, names.pop(name, _ABSENT)))
            if mock:
                names[name] = mock[0]
    try:
        yield
    finally:
        for names, name, original in undo:
            names.pop(name, None)
            if original is not _ABSENT:
                names[name] = original
