"""The student's worker: runs a notebook statement by statement, and answers the tester."""

import importlib
import inspect
import io
import linecache
import numbers
import os
import pickle
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from grader.runner.notebook_protocol import RunStatement
from grader.runner.protocol import Load, Raised
from grader.runner.worker import surroundings
from grader.runner.worker.exceptions import Undefined
from grader.runner.worker.loader import LoadedProgram
from grader.runner.worker.notebook import mocks, shared_state
from grader.runner.worker.notebook.peer import Exchange, Peer
from grader.runner.worker.notebook.twins import Twins
from grader.values import tables, tensors

_NUMBERS = (bool, int, float, complex)
_DATA_TYPES: tuple[Any, ...] = (*_NUMBERS, str, bytes, list, tuple, dict, set, frozenset)


class LoadedNotebook(LoadedProgram):
    """A notebook or a script whose statements are run one at a time, as the runner sends them."""

    def __init__(self, load: Load, exchange: Exchange) -> None:
        self.folder = os.getcwd()
        self.known_files = shared_state.stamps(self.folder)
        path = load.program.path
        # With no time, Python never looks for the file again, even after a `%cd`.
        linecache.cache[path] = 0, None, Path(path).read_text("utf-8").splitlines(True), path
        super().__init__(load, lambda *_: None, lambda _: None)
        self.importer.is_running_a_script = True
        self._exchange = exchange
        self._peer = _StudentsEnd(self, self._call_back)
        self._is_in_a_test = False

    def serve(self, content: bytes) -> bytes:
        """Do what a message from the tester asks, and return the message that answers it."""
        self._is_in_a_test = True
        try:
            return self._peer.serve(content)
        finally:
            self._is_in_a_test = False

    def run_step(self, request: RunStatement) -> Raised | None:
        """Run one statement, and return what it raised, if anything."""
        if request.starts_a_cell:
            self._start_a_cell(request)
        error = self._run(request.statement, self.names)
        if error is None:
            for name in request.statement.binds:
                self._failures.pop(name, None)
        return None if error is None else self.describe(error)

    def value_of(self, name: str) -> Any:
        """Return one of the notebook's globals, or raise Undefined."""
        if name not in self.names:
            raise Undefined(f"name '{name}' is not defined")
        return self.names[name]

    def function(self, task: str) -> Callable[..., Any]:
        """Return a function that gives the variable called `task`, for a check to call."""
        return lambda: self.value_of(task)

    @contextmanager
    def around_calls(self) -> Iterator[None]:
        """Undo what a check's calls do to the global generators, which later cells draw from."""
        states = shared_state.generators()
        try:
            yield
        finally:
            shared_state.set_generators(states)

    def _call_back(self, content: bytes) -> bytes:
        if not self._is_in_a_test:
            raise RuntimeError("an object that a test made can be used only during a test")
        return self._exchange(content)

    def _start_a_cell(self, request: RunStatement) -> None:
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            with suppress(Exception):  # Or each cell would draw on the last one's plot.
                pyplot.close("all")
        if request.seed_variable:
            self.names[request.seed_variable] = request.seed
        elif request.seed is not None:
            surroundings.seed(request.seed)


class _StudentsEnd(Peer):
    """Gives the tester the notebook's values, and calls the notebook's functions for it."""

    sends_views = True

    def __init__(self, notebook: LoadedNotebook, exchange: Exchange) -> None:
        super().__init__(exchange, Twins(step=-1))
        self._notebook = notebook
        self._generators: dict[str, Any] = {}  # as they were when the latest call began
        self._mocks: mocks.Mocks = {}
        self._copies: dict[int, Any] = {}  # of a library's objects that the test made, by id

    def operation(self, name: str) -> Callable[..., Any]:
        own: dict[str, Callable[..., Any]] = {
            "value_of": self._notebook.value_of,
            "module_of": self._module_of,
            "import": importlib.import_module,
            "as_data": _as_data,
            "source_lines": inspect.getsourcelines,
            "settle": self._settle,
            "written_files": self._written_files,
        }
        return own.get(name) or super().operation(name)

    def unpack_object(self, packed: list[Any]) -> Any:
        if packed[0] == "module":
            return importlib.import_module(packed[1])
        if packed[0] != "pickle":
            return super().unpack_object(packed)
        unpickler = _Unpickler(io.BytesIO(packed[1]))
        unpickler.objects = [self.unpack_object(one) for one in packed[2]]
        copy = unpickler.load()
        self._copies[id(copy)] = copy
        return copy

    def state_of(self, argument: Any) -> bytes:
        if id(argument) not in self._copies:
            return super().state_of(argument)
        with suppress(Exception):
            return pickle.dumps(argument)
        return b"unknown"

    def adopt(self, context: Any) -> None:
        if context is not None:
            self._settle(self.unpack(context))
        self._generators = shared_state.generators()

    def around_a_call(self) -> AbstractContextManager[None]:
        return mocks.applied(self._mocks, self._notebook.names["__builtins__"])

    def context_to_send(self) -> Any:
        return shared_state.differing(shared_state.generators(), self._generators) or None

    def describe_error(self, error: BaseException) -> Raised | None:
        return self._notebook.describe(error)

    def _settle(self, context: dict[str, Any]) -> None:
        """Make the changes that the test has made to the names, files and generators it shares."""
        names = self._notebook.names
        names.update(context.get("set", {}))
        for name in context.get("deleted", ()):
            names.pop(name, None)
        shared_state.set_generators(context.get("generators", {}))
        shared_state.write_files(self._notebook.folder, context.get("files", {}))
        self._mocks = context.get("mocks", {})

    def _module_of(self, name: str) -> str:
        """Return the name of the module that a global is, or "" if it is anything else."""
        value = self._notebook.value_of(name)
        return value.__name__ if isinstance(value, type(sys)) else ""

    def _written_files(self, test: str) -> dict[str, bytes]:
        """Return the files that the test's code names, if written since they were last sent."""
        notebook = self._notebook
        written = shared_state.differing(shared_state.stamps(notebook.folder), notebook.known_files)
        named = {path: stamp for path, stamp in written.items() if os.path.basename(path) in test}
        notebook.known_files |= named
        return shared_state.read_files(notebook.folder, named)


class _Unpickler(pickle.Unpickler):
    """Reads a pickle from the tester, which names by number the objects that it could not hold."""

    objects: list[Any]

    def persistent_load(self, number: int) -> Any:
        return self.objects[number]


def _as_data(value: Any) -> Any:
    """Return an object as the plain data that it holds, or else unchanged."""
    for kind in _DATA_TYPES:
        if isinstance(value, kind):
            return kind(value)
    if tables.is_table(value):
        pd = sys.modules["pandas"]
        return pd.DataFrame(value) if value.ndim == 2 else pd.Series(value)
    if tensors.framework_of(value):
        return tensors.entries_of(value)
    if type(value).__module__.startswith("scipy.sparse"):
        return value.toarray()
    if hasattr(type(value), "__array__"):
        return np.asarray(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    return float(value) if hasattr(type(value), "__float__") else value
