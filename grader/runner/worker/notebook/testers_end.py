"""The tester's end of its conversation with the student's worker."""

import inspect
import io
import os
import pickle
import sys
import types
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from grader.runner.worker.notebook import proxies, shared_state
from grader.runner.worker.notebook.mocks import Watcher
from grader.runner.worker.notebook.peer import Exchange, Peer
from grader.runner.worker.notebook.twins import Twins

_NEVER_SENT = (types.FrameType, types.CodeType, types.TracebackType, types.CellType)
_ABOUT_A_FUNCTION = ("__name__", "__doc__", "__qualname__")
_CODE_FILES = (".py", ".pyc", ".so", ".pyd", ".pth", ".dll")
_ONLY_READS = {"value_of", "module_of", "written_files", "import", "as_data", "getattr"}
_DELETED = object()


class Transcript(io.StringIO):
    """What a test prints. `own` leaves out what the student's code printed."""

    def __init__(self) -> None:
        super().__init__()
        self.own = ""

    def write(self, text: str) -> int:
        self.own += text
        return super().write(text)


class TestersEnd(Peer):
    """Asks the student's worker for values and calls, and lets it reach nothing else of the test's.

    `names` are the globals of the tests.
    """

    __test__ = False  # for pytest

    def __init__(self, exchange: Exchange, names: dict[str, Any]) -> None:
        super().__init__(exchange, Twins(step=1))
        self._names = names
        self._folder = os.getcwd()
        self._course_files = shared_state.stamps(self._folder)
        self._files_sent = dict(self._course_files)
        self._files_named: set[str] = set()
        self._watcher = Watcher("", lambda _: None)
        self._generators = shared_state.generators()
        self._shared: dict[str, Any] = {}  # as the student's worker last had them
        self._permits: Collection[str] | None = None
        self._test_that_names_files = ""
        self.refuses_calls = False
        self.uses: set[str] = set()
        self.sent_values = False
        self.called: list[Any] = []

    def begin(
        self, permits: Collection[str] | None, shared: Collection[str], watcher: Watcher
    ) -> None:
        """Prepare for a test, whose changes to the `shared` names the notebook is to see."""
        self.forget_twins()
        self._test_that_names_files = ""
        self._permits, self._watcher = permits, watcher
        self._shared = {name: self._names.get(name, _DELETED) for name in shared}
        self.uses, self.sent_values, self.called = set(), False, []

    def finish(self, left: Collection[str]) -> None:
        """Pass on the names that the test leaves for the notebook."""
        self._shared = {name: _DELETED for name in left if name in self._names} | self._shared
        if context := self._changed_names():
            self.ask("settle", context)

    def fetch_written_files(self, test: str) -> None:
        """Copy here the data files that the notebook has written, and that this test names.

        That is done again after each of the test's calls, which may write more.
        """
        self._test_that_names_files = test
        files = {}
        for path, content in self.ask("written_files", test).items():
            is_allowed = path not in self._course_files and not path.lower().endswith(_CODE_FILES)
            if is_allowed and os.path.basename(path) in test and os.path.normpath(path) == path:
                files[path] = content
        if files:
            shared_state.write_files(self._folder, files)
            now = shared_state.stamps(self._folder)
            self._files_sent |= {path: now[path] for path in files if path in now}

    def ask(self, operation: str, /, *arguments: Any, **keywords: Any) -> Any:
        given = [*arguments, *keywords.values()]
        if operation not in _ONLY_READS and any(proxies.number_of(one) is None for one in given):
            self.sent_values = True
        if operation == "call" and self.refuses_calls:
            raise KeyboardInterrupt  # as nbgrader ends a cell that runs for too long
        if operation == "call":
            self.called += [] if any(one is given[0] for one in self.called) else given[:1]
            paths = [one for one in given if issubclass(type(one), str | PurePath)]
            self._files_named = {os.path.normpath(one) for one in paths if len(str(one)) < 300}
        result = super().ask(operation, *arguments, **keywords)
        if operation == "call" and self._test_that_names_files:
            self.fetch_written_files(self._test_that_names_files)
        return result

    def altered_twins(self) -> list[Any]:
        altered = super().altered_twins()
        self.sent_values |= bool(altered)
        return altered

    def permits(self, use: str) -> bool:
        self.uses.add(use)
        return self._permits is None or use in self._permits

    def operation(self, name: str) -> Callable[..., Any]:
        if name == "getattr":
            return _get_if_public
        if name == "setattr":
            return _set_if_public
        if name == "as_data":
            return lambda value: value
        return super().operation(name)

    def pack_object(self, value: Any) -> list[Any]:
        if issubclass(type(value), _NEVER_SENT):
            raise PermissionError("a test's own code is not for the student to read")
        if type(value) is types.ModuleType:
            return ["module", value.__name__]
        if _stays_here(value):
            return super().pack_object(value)
        file, inner = io.BytesIO(), list[Any]()
        pickler = _Pickler(file)
        pickler.objects = inner
        with suppress(Exception):
            pickler.dump(value)
            return ["pickle", file.getvalue(), [Peer.pack_object(self, one) for one in inner]]
        return super().pack_object(value)

    def context_to_send(self) -> Any:
        context = self._changed_names()
        generators = shared_state.generators()
        context["generators"] = shared_state.differing(generators, self._generators)
        self._generators = generators
        now = shared_state.stamps(self._folder)
        paths = [*shared_state.differing(now, self._files_sent), *(self._files_named & now.keys())]
        context["files"], self._files_sent = shared_state.read_files(self._folder, paths), now
        context["mocks"] = self._watcher.mocks()
        self.sent_values |= any(context.values())
        return self.pack(context, as_twins=False)

    def adopt(self, context: Any) -> None:
        # A student who chose the test's random numbers could make them all zero.
        if type(context) is dict and self.permits("random numbers"):
            shared_state.set_generators(context)
            self._generators = shared_state.generators()

    def show(self, printed: str) -> None:
        if type(sys.stdout) is Transcript:
            io.StringIO.write(sys.stdout, printed)
        else:  # The test is capturing it.
            sys.stdout.write(printed)

    def replace(self, old: Any, new: Any) -> None:
        for name, value in self._names.items():
            if value is old:
                self._names[name] = new

    def note_fetched(self, name: str, value: Any) -> None:
        """Record that a name's value has just come from the student, so it need not go back."""
        if name in self._shared:
            self._shared[name] = value

    def _changed_names(self) -> dict[str, Any]:
        now = {name: self._names.get(name, _DELETED) for name in self._shared}
        changed = [name for name in now if now[name] is not self._shared[name]]
        self._shared = now
        if not changed:
            return {}
        return {
            "set": {name: now[name] for name in changed if now[name] is not _DELETED},
            "deleted": [name for name in changed if now[name] is _DELETED],
        }


class _Pickler(pickle.Pickler):
    """Pickles a library's object, and lists in `objects` the parts of it that must stay behind."""

    objects: list[Any]

    def persistent_id(self, value: Any) -> int | None:
        if not _stays_here(value):
            return None
        self.objects.append(value)
        return len(self.objects) - 1


def _stays_here(value: Any) -> bool:
    """Say whether something is a proxy, or is the test's own, such as a callback or a mock."""
    if proxies.number_of(value) is not None or isinstance(value, io.IOBase):
        return True
    # Some methods of files have a subclass of the built-in type.
    if issubclass(type(value), types.MethodType | types.BuiltinMethodType):
        return _stays_here(value.__self__)
    is_code = isinstance(value, type | types.FunctionType)
    return (value if is_code else type(value)).__module__ in ("__main__", "unittest.mock")


def _get_if_public(holder: Any, name: str) -> Any:
    """Return an attribute for student code, but nothing like `__globals__`."""
    if name == "__signature__" and inspect.isroutine(holder):  # SciPy's `curve_fit` needs it.
        return inspect.signature(holder)
    if name == "__dict__" and type(holder).__module__ == "__main__":
        return vars(holder)
    if not (_is_public(holder, name) or name in _ABOUT_A_FUNCTION):
        raise AttributeError(name)
    return getattr(holder, name)


def _set_if_public(holder: Any, name: str, value: Any) -> None:
    if not _is_public(holder, name):
        raise AttributeError(name)
    setattr(holder, name, value)


def _is_public(holder: Any, name: str) -> bool:
    """Say whether a name is for anybody, or is just `_private` to one of the test's own classes."""
    return not name.startswith("__" if type(holder).__module__ == "__main__" else "_")
