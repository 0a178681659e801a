"""The tester: a worker that runs imported tests, unchanged, and never any student code.

A test finds its libraries and the course's helper functions here. Any other name is fetched from
the student's worker when the test first uses it.
"""

import ast
import builtins
import doctest
import inspect
import os
import re
import sys
import traceback
import types
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from typing import Any

from grader.runner.notebook_protocol import DivertedCall, Relay, RunTest, TestCode, TestOutcome
from grader.runner.protocol import Outcome
from grader.runner.worker import surroundings
from grader.runner.worker.notebook import proxies
from grader.runner.worker.notebook.mocks import Watcher
from grader.runner.worker.notebook.peer import RAISED
from grader.runner.worker.notebook.testers_end import TestersEnd, Transcript
from grader.values import codec

_FILE = "<test>"
_TYPE_OF = "__type_of__"
_PYPLOT = "matplotlib.pyplot"  # It holds the student's figures, so theirs is the one to ask.
_NUMPY_SCALAR = re.compile(r"np\.(?:(True|False)_|(?:float|u?int|str_)\d*\(([^()]*)\))")
_QUOTED_NAME = re.compile(r"""["'](?:__main__\.)?([A-Za-z_]\w*)["']""")
_NAMES_A_FILE = re.compile(r"""\w\.[A-Za-z]\w{0,7}["']""")
_LOOKS_AT_GLOBALS = {"globals", "locals", "vars", "dir", "env"}
Send = Callable[[Relay | DivertedCall], bytes]  # to the runner, and waits for its answer


class _Names(dict[str, Any]):
    """A dict that looks for a name that it lacks, with `find`."""

    find: Callable[[str], Any]

    def __missing__(self, name: str) -> Any:
        return self.find(name)


class Tester:
    """Runs one submission's tests, in order. nbgrader's cells share their globals."""

    __test__ = False  # for pytest

    def __init__(self, send: Send) -> None:
        self._send = send
        module = sys.modules["__main__"] = types.ModuleType("__main__")
        self._names = vars(module)
        # Python turns to the built-ins for any name that is not a global.
        self._builtins = _Names(surroundings.replacements())
        self._builtins.update({"__import__": self._import, _TYPE_OF: proxies.type_of})
        self._builtins.update(__build_class__=builtins.__build_class__)
        self._builtins.find = self._find
        self._names.update(__builtins__=self._builtins, __getattr__=self._attribute)
        self._at_first = dict(self._names)
        self._student = TestersEnd(lambda content: send(Relay(content)), self._names)
        self._code = TestCode("cell", "")
        self._given: dict[str, str] = {}
        self._star_imports: dict[str, dict[str, Any]] = {}
        self._fetched: dict[str, Any] = {}
        self._at_failure: dict[str, dict[str, Any]] = {}  # the globals, by test
        sys.path.append(os.getcwd())  # for the course's own modules
        warnings.simplefilter("always")  # for a test that records them; none is ever shown
        self._own_source_lines = inspect.getsourcelines
        vars(inspect).update(getsourcelines=self._source_lines)

    def run(self, request: RunTest) -> TestOutcome:
        """Run one test, and return what came of it."""
        code, student = request.code, self._student
        self._prepare(request)
        watcher = Watcher(code.source, self._module_called)
        student.begin(request.permits, () if request.diverted else code.shared, watcher)
        student.refuses_calls = request.is_cut_short
        try:
            if not request.diverted:
                self._fetch_ahead(code)
            with redirect_stdout(Transcript()):
                outcome = _RUNNERS[code.form](code, self._names)
        except BaseException as error:
            outcome = self._failure(error)
        with suppress(Exception):
            student.finish([name for name in code.left if not self._is_as_fetched(name)])
        if not (outcome.passed or request.diverted):
            self._at_failure[request.name] = dict(self._names)
        outcome.read = list(self._fetched)
        for name, value in self._fetched.items():
            if any(value is function for function in student.called):
                outcome.called.append(name)
        outcome.sent_values, outcome.permits = student.sent_values, sorted(student.uses)
        return outcome

    def _prepare(self, request: RunTest) -> None:
        """Leave in the globals only what this test should find there."""
        self._code = code = request.code
        self._given = {**self._given, **code.given}
        for name in filter(self._is_as_fetched, self._fetched):
            del self._names[name]
        self._fetched = {}
        for name in code.students:
            self._given.pop(name, None)
        for name in (*code.students, *code.given):
            self._names.pop(name, None)
        if request.diverted or code.form != "cell":
            self._names.clear()
            self._names.update(self._at_first)
        if request.diverted:
            self._names.update(self._at_failure[request.name])
            self._names[request.diverted] = self._diverted

    def _module_called(self, name: str) -> types.ModuleType | None:
        """Return the library that a name stands for in the test, without asking the student."""
        names: dict[str, Any] = {}
        with suppress(Exception):
            if self._given.get(name, "").startswith(("import ", "from ")):
                exec(self._given[name], names)
        found = names.get(name, self._names.get(name, sys.modules.get(name)))
        return found if type(found) is types.ModuleType else None

    def _is_as_fetched(self, name: str) -> bool:
        """Say whether a name came from the student, and the test has not set it since."""
        is_in_both = name in self._fetched and name in self._names
        return is_in_both and self._names[name] is self._fetched[name]

    def _fetch_ahead(self, code: TestCode) -> None:
        """Fetch what Python would not ask for: files, and names that are deleted or only quoted."""
        if _NAMES_A_FILE.search(code.source):
            self._student.fetch_written_files(code.source)
        wanted = [name for name in code.shared if name in code.students]
        if not _LOOKS_AT_GLOBALS.isdisjoint(re.findall(r"\w+", code.source)):
            wanted += _QUOTED_NAME.findall(code.source)
        for name in wanted:
            if name not in self._names:
                _value_or_none(self._names, name)

    def _find(self, name: str) -> Any:
        """Return the value of a name that the test has not set itself, or raise KeyError."""
        code = self._code
        if name in self._given:
            exec(_compiled(self._given[name], "<given>"), self._names)
            if name in code.to_import and not self._has_imported(name):
                del self._names[name]
            return self._names[name]
        if name not in code.students:
            for statement in reversed(code.star_imports):
                if name in (imported := self._star_import(statement)):
                    return imported[name]
            if hasattr(builtins, name):
                return getattr(builtins, name)
        try:
            value = self._student.ask("value_of", name)
        except NameError:
            raise KeyError(name) from None
        self._names[name] = self._fetched[name] = value
        self._student.note_fetched(name, value)
        return value

    def _has_imported(self, name: str) -> bool:
        """Say whether the student has this name too, and not for another module."""
        try:
            theirs = self._student.ask("module_of", name)
        except NameError:
            return False
        ours = self._names[name]
        return not isinstance(ours, types.ModuleType) or theirs == ours.__name__

    def _star_import(self, statement: str) -> dict[str, Any]:
        if statement not in self._star_imports:
            names: dict[str, Any] = {}
            self._star_imports[statement] = names
            with suppress(ImportError):  # It is of a module that only the student has.
                exec(statement, names)
        return self._star_imports[statement]

    def _attribute(self, name: str) -> Any:
        """Look up an attribute of `__main__`, as `mock.patch("__main__.f")` does."""
        with suppress(KeyError):
            if not name.startswith("__"):
                return self._find(name)
        raise AttributeError(name)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        """Import a module for a test. One that is not here may be the student's own."""
        is_pyplot = name == _PYPLOT or (name == "matplotlib" and "pyplot" in (fromlist or ()))
        if not is_pyplot:
            try:
                return builtins.__import__(name, globals, locals, fromlist, level)
            except ModuleNotFoundError as error:
                if error.name != name.partition(".")[0]:
                    raise
        self._student.ask("import", _PYPLOT if is_pyplot else name)
        return self._student.ask("import", name if fromlist else name.partition(".")[0])

    def _source_lines(self, code: Any) -> Any:
        """Return the lines of a function or a class, as `inspect` does, even of the student's."""
        if proxies.number_of(code) is None:
            return self._own_source_lines(code)
        return self._student.ask("source_lines", code)

    def _diverted(self, *arguments: Any, **keywords: Any) -> Any:
        """Have the runner make a call, which it may do with an edited copy of the function."""
        answer = self._send(DivertedCall(codec.encode([list(arguments), keywords])))
        outcome = codec.decoder(Outcome).decode(answer)
        if outcome.raised:
            kinds = [getattr(builtins, name, None) for name in outcome.raised.bases]
            raise next(filter(None, kinds), RuntimeError)(outcome.raised.message)
        self._student.show(outcome.printed)
        return outcome.value

    def _failure(self, error: BaseException) -> TestOutcome:
        stack = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in stack if frame.f_code.co_filename == _FILE]
        text = type(error).__name__
        with suppress(Exception):
            text = f"{text}: {str(error).strip()[:600]}".removesuffix(": ")
        outcome = TestOutcome(False, error=text.encode(errors="replace").decode())
        outcome.line = lines[-1] if lines else 0
        outcome.raised = getattr(error, RAISED, None)
        if type(error) is NameError and not outcome.raised:
            outcome.unset = error.name or ""
        return outcome


class _WithTypeOf(ast.NodeTransformer):
    """Makes `type(x)` see through a proxy, as `isinstance` does by itself."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and node.func.id == "type" and len(node.args) == 1:
            node.func.id = _TYPE_OF
        return self.generic_visit(node)


def _parsed(source: str) -> list[ast.stmt]:
    module: ast.Module = _WithTypeOf().visit(ast.parse(source))
    return module.body


def _compiled(source: str, file: str) -> types.CodeType:
    return compile(ast.Module(_parsed(source), []), file, "exec")


def _run_doctest(code: TestCode, names: dict[str, Any]) -> TestOutcome:
    """Run one of Otter's OK tests, whose statements must print what the master's cell did."""
    sys.displayhook = sys.__displayhook__
    for statement in _parsed(code.source):
        exec(compile(ast.Interactive([statement]), _FILE, "single"), names)
    vars(builtins).pop("_", None)
    transcript = sys.stdout
    assert isinstance(transcript, Transcript)
    # A print that the student left in for debugging is no fault.
    if _is_like(transcript.getvalue(), code.output) or _is_like(transcript.own, code.output):
        return TestOutcome(True)
    return TestOutcome(
        False, printed=transcript.getvalue()[:2000].encode(errors="replace").decode()
    )


def _is_like(printed: str, expected: str) -> bool:
    """Compare two outputs as doctest does, but take `np.float64(2.0)` and `2.0` for the same."""
    want, got = (_NUMPY_SCALAR.sub(lambda m: m[1] or m[2], text) for text in (expected, printed))
    want, got = (f"{text.rstrip()}\n" for text in (want, got))
    return doctest.OutputChecker().check_output(want, got, 0)


def _run_function(code: TestCode, names: dict[str, Any]) -> TestOutcome:
    """Run one of Otter's exception tests, whose parameters name the globals that it needs."""
    [definition] = _parsed(code.source)
    assert isinstance(definition, ast.FunctionDef)
    own: dict[str, Any] = {}
    exec(_compiled(code.source, _FILE), names, own)
    function = own[definition.name]
    arguments = {}
    for name in inspect.signature(function).parameters:
        arguments[name] = _environment(names) if name == "env" else _value_or_none(names, name)
    function(**arguments)
    return TestOutcome(True)


def _value_or_none(names: dict[str, Any], name: str) -> Any:
    with suppress(KeyError):
        return names[name] if name in names else names["__builtins__"][name]
    return None


def _environment(names: dict[str, Any]) -> dict[str, Any]:
    environment = _Names(names)
    environment.find = names["__builtins__"].find
    return environment


def _run_cell(code: TestCode, names: dict[str, Any]) -> TestOutcome:
    """Run one of nbgrader's test cells. A number that it ends with is a partial mark."""
    statements = _parsed(code.source)
    last = statements.pop() if statements and isinstance(statements[-1], ast.Expr) else None
    exec(compile(ast.Module(statements, []), _FILE, "exec"), names)
    if not isinstance(last, ast.Expr):
        return TestOutcome(True)
    value = eval(compile(ast.Expression(last.value), _FILE, "eval"), names)
    is_a_number = proxies.number_of(value) is None and not code.source.rstrip().endswith(";")
    with suppress(ValueError):
        return TestOutcome(True, number=float(repr(value)) if is_a_number else None)
    return TestOutcome(True)


_RUNNERS = {"doctest": _run_doctest, "function": _run_function, "cell": _run_cell}
