"""Notes, on each failed check, anything about the grading machine that may explain it.

Such a circumstance is a module that the machine lacks, something that it refused, or its version of
Python or of a library. No mark is changed here. A batch holds such a mark until the instructor has
decided.
"""

import ast
import difflib
import re
import sys
from collections.abc import Iterator
from functools import cached_property
from importlib.util import find_spec

from msgspec.structs import replace

from grader.checks.key import Key
from grader.grading import version_losses
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import CheckVerdict, Verdict, Verdicts
from grader.result import CheckResult, Circumstance, Result
from grader.runner import machine
from grader.runner.machine import PYTHON, Versions
from grader.runner.protocol import Raised
from grader.runner.worker.exceptions import ARRAY_AS_NUMBER
from grader.runner.worker.guards import ACTIONS
from grader.submission.dependencies import Located, library_imports, statements_behind
from grader.submission.imports import imported_modules
from grader.submission.module import Module
from grader.submission.names import Import, bound_by_import
from grader.submission.text import recorded_versions
from grader.values.tables import is_table

_OFTEN_MISSPELT = [
    *machine.USUAL_LIBRARIES,
    *("math", "random", "statistics", "itertools", "collections", "functools"),
]
# What people call the usual libraries and their parts. No machine has a module of such a name.
_NICKNAMES = (
    *("np", "pd", "plt", "sns", "scikit", "scikit_learn", "scikitlearn"),
    *("stats", "linalg", "optimize", "pyplot"),
)
_NAMED_IN_WORDS = re.compile(r"(?:No module named|[Mm]issing optional dependency) ['`]?(\w+)")


def with_circumstances(result: Result, verdicts: Verdicts, session: Session, key: Key) -> Result:
    """Return the result, noting on each failed check any way this machine may be to blame.

    The machine may lack a module, refuse an action, or have a different version of a library.
    """
    found: dict[str, tuple[Circumstance, ...]] = {}
    for verdict in verdicts.values():
        if verdict.attempt is None:
            continue
        definition = verdict.attempt.compiled.definition
        if definition.function and definition.is_empty():
            continue
        losses = _Losses(verdict, session, key)
        for judged in verdict.checks:
            if not judged.passed:
                found[judged.check.id] = losses.circumstances(judged)
    checks = tuple(_noted(check, found.get(check.id, ())) for check in result.checks)
    return replace(result, checks=checks)


def of_errors(
    errors: list[Raised], session: Session, module: Module, key: Key
) -> tuple[Circumstance, ...]:
    """Return the facts about this machine that may explain these errors in a notebook."""
    if not errors:
        return ()
    imported = [name for node in module.all_imports for name in imported_modules(node)]
    libraries = {PYTHON, "numpy", *filter(None, map(machine.library_of, imported))}
    versions = key.versions or {}, _students_versions(session, module)
    found = [_behind(raised.root(), module, libraries, *versions) for raised in errors]
    return tuple(dict.fromkeys(filter(None, found)))


def _noted(check: CheckResult, circumstances: tuple[Circumstance, ...]) -> CheckResult:
    """Return a copy of a check's result with `circumstances` attached.

    A circumstance is a possible cause of failure outside the student's code. If it is a missing
    module or a different library version, it is also mentioned in the result's message, unless the
    check is hidden or private.
    """
    sentences = [check.message]
    if not (check.hidden or check.private):
        for circumstance in circumstances:
            title, name = circumstance.title, circumstance.name
            if circumstance.kind == "version":
                sentences += [f"Another version of {title} may accept this.", circumstance.versions]
            elif circumstance.kind == "missing_module" and not check.obstacle:
                sentences.append(f"It uses the module `{name}`, which is not installed here.")
    return replace(check, message=" ".join(sentences), circumstances=circumstances)


class _Losses:
    """Looks for anything in this machine's setup that may explain one function's failed checks."""

    def __init__(self, verdict: Verdict, session: Session, key: Key) -> None:
        assert verdict.attempt
        self._verdict = verdict
        self._attempt = verdict.attempt
        self._definition = verdict.attempt.compiled.definition
        self._session = session
        self._key = key
        self._authors = key.versions or {}

    def circumstances(self, judged: CheckVerdict) -> tuple[Circumstance, ...]:
        """Return facts about this machine's setup that may explain why a check failed.

        Examples are a module that is not installed, an action that the sandbox refused, and a
        library's version.
        """
        raised = (judged.in_secret or judged).raised
        cause = raised.root() if raised else None
        if judged.forbidden or (cause and cause.type == "NotImplementedError" and not cause.origin):
            return ()
        found = [*self._in_loading(), *self._in_the_code(has_raised=cause is not None)]
        if cause and (shown := self._in_the_error(cause)):
            # Student code can put anything in a name, and nothing of a hidden case may come out.
            if (
                judged.in_secret
                and shown.kind != "refusal"
                and not self._is_named_in_code(shown.name)
            ):
                shown = Circumstance(shown.kind, "")
            found.insert(0, shown)
        if cause and not found and self._may_be_one_entry_as_a_number(cause):
            found.append(self._version("numpy"))  # It is only a guess, so any other reason wins.
        if any(outcome.chained_assignment for outcome in self._attempt.outcomes.values()):
            found.append(self._version("pandas"))
        is_a_slip = cause is not None and cause.type in ("NameError", "SyntaxError")
        if not is_a_slip and self._uses_another_major_pandas:
            found.append(self._version("pandas"))
        return tuple(dict.fromkeys(found))

    def _in_the_error(self, raised: Raised) -> Circumstance | None:
        """Return a fact about this machine that may explain the exception `raised`, or None.

        The possible facts are: a module is missing, the sandbox refused an action, or a library's
        version differs from the one that the author or the student used.
        """
        origin = raised.origin
        if origin and origin.old_habit and not self._is_always_an_old_habit(raised):
            raised = replace(raised, origin=None)
        module = self._definition.module
        return _behind(raised, module, self._libraries, self._authors, self._students)

    def _may_be_one_entry_as_a_number(self, raised: Raised) -> bool:
        """Say whether the error may come from treating a one-element array as a number.

        Older NumPy allowed that, as in `float(x[x == x.max()])`. This guesses from the source code,
        since the worker cannot inspect an array that was never stored in a variable.
        """
        if not (raised.frames and ARRAY_AS_NUMBER.match(raised.message)):
            return False
        if not version_losses.took_arrays_for_numbers(self._elsewhere):
            return False
        path, line = raised.frames[-1]
        for module, statement in self._statements:
            if module.path == path and _uses_an_unnamed_result(statement, line):
                return True
        return False

    def _is_always_an_old_habit(self, raised: Raised) -> bool:
        """Say whether every call that hit this error used a feature of older library versions.

        One such feature is treating a one-entry array as a number. A single call proves nothing: a
        student may have used a whole vector by mistake, and on a tiny case that vector has one
        entry too.
        """
        for outcome in self._attempt.outcomes.values():
            other = outcome.raised
            if other is None or (other.frames, other.message) != (raised.frames, raised.message):
                continue
            if not (other.origin and other.origin.old_habit):
                return False
        return True

    def _in_loading(self) -> Iterator[Circumstance]:
        """Yield each fact about this machine that made the student's top-level code raise.

        Examples are a missing module, an action that the grader forbids, and a different library
        version. An error in top-level code can make the graded function give wrong answers without
        raising any error itself.
        """
        errors = self._session.runner.load_errors
        if not errors:
            return
        for module, statement in self._statements:
            if isinstance(statement, ast.ImportFrom) and statement.names[0].name == "*":
                continue
            for line in range(statement.lineno, (statement.end_lineno or statement.lineno) + 1):
                raised = errors.get((module.path, line))
                if raised and (found := self._in_the_error(raised.root())):
                    yield found
                elif raised and self._may_be_one_entry_as_a_number(raised.root()):
                    yield self._version("numpy")

    def _in_the_code(self, *, has_raised: bool) -> Iterator[Circumstance]:
        """Yield each missing module or library version difference that may affect the function.

        They are found by reading the function's source. `has_raised` says whether the failing call
        raised an exception. If it did not, a missing module is ignored where it is imported with
        `*`, since using any of its names would have raised.
        """
        if "pandas" in self._libraries and self._looks_for_text_as_objects():
            yield self._version("pandas")
        for dotted, node in self._imports:
            top = dotted.partition(".")[0]
            is_star = node.names[0].name == "*"  # What a function misses of that, it raises for.
            if not _is_installed(top) and (has_raised or not is_star) and (found := _missing(top)):
                yield found
        for module, name in self._names_taken_from_modules():
            library = machine.library_of(module) or ""
            has_changed = version_losses.has_changed(library, f"{module}.{name}")
            if has_changed and name not in dir(sys.modules[module]):
                yield self._version(library)

    def _looks_for_text_as_objects(self) -> bool:
        """Say whether the student's code tests for the `object` dtype, if pandas 2 is absent.

        Such a test finds text columns in pandas 2 but misses them in pandas 3, so the version may
        explain a failure. With pandas 2 installed, always return False.
        """
        if (machine.version_of("pandas") or "").startswith("2."):
            return False
        for _, statement in self._statements:
            for node in ast.walk(statement):
                match node:
                    case ast.Compare(ast.Attribute(attr="dtype" | "dtypes"), _, [other]):
                        if ast.unparse(other) in ("object", "'object'", "'O'"):
                            return True
                    case ast.Attribute(attr="is_object_dtype") | ast.Name("is_object_dtype"):
                        return True
        return False

    def _names_taken_from_modules(self) -> Iterator[tuple[str, str]]:
        """Yield `(module, name)` for each name that the code uses from NumPy, math or itertools.

        Only those three are examined, because the grader has already imported them, and must not
        import a module just because a student's code names it.
        """
        modules = {}
        for dotted, node in self._imports:
            if dotted not in ("numpy", "math", "itertools"):
                continue
            for alias in node.names:
                if isinstance(node, ast.ImportFrom):
                    yield dotted, alias.name
                elif alias.name == dotted:
                    modules[bound_by_import(alias)] = dotted
        for _, statement in self._statements:
            for inner in ast.walk(statement):
                match inner:
                    case ast.Attribute(ast.Name(holder), name) if holder in modules:
                        yield modules[holder], name

    def _version(self, library: str) -> Circumstance:
        return _version(library, self._authors, self._students)

    def _is_named_in_code(self, name: str) -> bool:
        return name in self._libraries or any(name == dotted for dotted, _ in self._imports)

    @cached_property
    def _statements(self) -> list[Located]:
        """The top-level statements that the function depends on."""
        causes = [judged.raised.root() for judged in self._verdict.checks if judged.raised]
        lacks_a_file = any(cause.type == "FileNotFoundError" for cause in causes)
        sliced = self._session.slice(self._definition)
        return statements_behind(self._session.project, sliced, lacks_a_file=lacks_a_file)

    @cached_property
    def _imports(self) -> list[tuple[str, Import]]:
        found = library_imports(self._session.project, self._statements)
        return sorted(found, key=lambda pair: pair[0])

    @cached_property
    def _libraries(self) -> set[str]:
        """The libraries that the student's function imports, or that the assignment preloads."""
        modules = [dotted for dotted, _ in self._imports] + list(self._session.assignment.preload)
        return {PYTHON, "numpy", *filter(None, map(machine.library_of, modules))}

    @cached_property
    def _uses_another_major_pandas(self) -> bool:
        """Whether the function uses pandas, and this machine has a different major version.

        The version is compared with the author's and the student's. A major release changes so many
        results that it might explain any failure.
        """
        if not any("pandas" in versions for versions in self._elsewhere):
            return False
        is_imported = any(dotted.partition(".")[0] == "pandas" for dotted, _ in self._imports)
        is_used = is_imported or any(map(_holds_a_table, self._inputs()))
        return is_used and version_losses.has_another_major("pandas", self._elsewhere)

    def _inputs(self) -> Iterator[object]:
        for judged in self._verdict.checks:
            if frozen := self._key.public.get(judged.check.id):
                yield from frozen.inputs[:1]

    @property
    def _elsewhere(self) -> list[Versions]:
        """The library versions on two other machines: the author's, then the student's.

        The student's versions are those recorded in the submitted files.
        """
        return [self._authors, self._students]

    @cached_property
    def _students(self) -> Versions:
        return _students_versions(self._session, self._definition.module)


def _behind(
    raised: Raised, module: Module, libraries: set[str], authors: Versions, students: Versions
) -> Circumstance | None:
    """Return a missing module, a refusal or a version that may explain an error in `module`."""
    origin = raised.origin
    if raised.kind == "forbidden":
        action = raised.refused if raised.refused in ACTIONS else ""  # It is not trusted.
        return Circumstance("refusal", action)
    if origin and origin.lacks == "module":
        return _missing(origin.module)
    named = _NAMED_IN_WORDS.search(raised.message)
    if raised.kind == "import" and named and not (origin and origin.lacks):
        return _missing(named[1])
    defined = [name for name, binder in module.bindings.items() if not isinstance(binder, Import)]
    if library := version_losses.library_behind(raised, libraries, [authors, students], defined):
        return _version(library, authors, students)
    if raised.kind == "import" and origin and not origin.lacks:
        return _missing(origin.module.partition(".")[0])  # It is there, and is broken.
    return None


def _version(library: str, authors: Versions, students: Versions) -> Circumstance:
    here = machine.version_of(library) or ""
    others = authors.get(library, ""), students.get(library, "")
    author, student = ("" if machine.without_build(one) == here else one for one in others)
    return Circumstance("version", library, here, author, student)


def _students_versions(session: Session, module: Module) -> Versions:
    recorded = recorded_versions(session.submission, module.path)
    return {machine.normalised(name): version for name, version in recorded.items()}


def _holds_a_table(value: object) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    return any(map(_holds_a_table, value)) if isinstance(value, list | tuple) else is_table(value)


def _uses_an_unnamed_result(statement: ast.stmt, line: int) -> bool:
    """Say whether a line uses the result of a call or of indexing directly, not via a variable.

    Three uses count: as an argument, as in `float(x[i])`; as an item's new value, as in `a[i] =
    f(x)`; and in `%` formatting.
    """
    for node in ast.walk(statement):
        match node:
            case ast.Call(args=values):
                pass
            case ast.Assign([ast.Subscript()], value) | ast.AugAssign(ast.Subscript(), _, value):
                values = [value]
            case ast.BinOp(ast.Constant(), ast.Mod(), value):
                values = [value]
            case _:
                continue
        if node.lineno <= line <= (node.end_lineno or 0):
            for value in values:
                if any(isinstance(inner, ast.Call | ast.Subscript) for inner in ast.walk(value)):
                    return True
    return False


def _is_installed(module: str) -> bool:
    return module in sys.modules or find_spec(module) is not None


def _missing(module: str) -> Circumstance | None:
    """Return a record that `module` is not installed, or None if it is a typo like `nump`."""
    if not module.isidentifier() or module in _NICKNAMES:
        return None
    for meant in difflib.get_close_matches(module.lower(), _OFTEN_MISSPELT, 1, 0.8):
        if module != meant and abs(len(meant) - len(module)) <= 1:
            return None
    return Circumstance("missing_module", module[:80])
