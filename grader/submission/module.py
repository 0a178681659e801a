"""One file's statements, indexed by the names that they set."""

import ast
import builtins
import copy
import marshal
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from types import CodeType

from grader.runner.protocol import Statement, TryBlock
from grader.submission import names
from grader.submission.names import Compound, Declaration, Import, SideEffects
from grader.submission.parsing import compile_statement
from grader.submission.source import Source

# These take a result, not a function: `predict = np.array(predict)` follows `predict = predict(…)`.
_RESULT_HANDLING = "array asarray round ravel reshape squeeze float int list".split()  # noqa: SIM905
_NOTEBOOK_IMPORTERS = ("ipynb.fs.full.", "ipynb.fs.defs.")


class Module:
    """A parsed script or notebook, which knows the statements that set each global name."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.path = source.path
        self.all_imports = _imports_in(source)  # those inside functions too
        self.statements = list(_flatten(source.statements, as_script=True))
        leaves = list(names.leaves(self.statements))
        self.functions = {s.name: s for s in leaves if isinstance(s, ast.FunctionDef)}
        self.imports = [statement for statement in leaves if isinstance(statement, Import)]
        self.added_to_path: list[tuple[str, bool]] = []  # each folder, and whether it goes first
        self.parents: dict[ast.stmt, ast.stmt] = {}
        for statement in leaves:
            self.added_to_path += _path_entries(statement)
            if isinstance(statement, Compound):
                self.parents.update(dict.fromkeys(names.children(statement), statement))
        self.bindings: dict[str, ast.stmt] = {}  # the last statement to bind each name
        self.setters: dict[str, list[ast.stmt]] = defaultdict(list)  # all that give it its value
        self._index(leaves)
        self._compiled: dict[ast.stmt, Statement] = {}
        self._trees: dict[int, ast.stmt] = {}  # by the id of the compiled statement
        self._recompiled: list[Statement] = []  # held, so that their ids stay their own
        self._uses: dict[ast.stmt, names.Uses] = {}

    @cached_property
    def statements_when_imported(self) -> list[ast.stmt]:
        """The top-level statements that run on import, when `__name__` is not "__main__"."""
        return list(_flatten(self.source.statements, as_script=False))

    @cached_property
    def side_effects(self) -> SideEffects:
        """A summary of which global names might be set or altered by running the whole file."""
        return SideEffects(self.statements)

    @cached_property
    def try_blocks(self) -> list[TryBlock]:
        """The stretches of the file in which exceptions are handled, by `try` or `suppress`."""
        found = []
        for statement in names.all_statements(self.source.statements):
            if isinstance(statement, ast.Try | ast.With) and (catches := _caught_by(statement)):
                last = statement.body[-1]
                found.append(TryBlock(statement.lineno, last.end_lineno or last.lineno, catches))
        return found

    def compile(self, statement: ast.stmt) -> Statement:
        """Compile a top-level statement for a worker, or return it from the cache."""
        if statement not in self._compiled:
            code = marshal.dumps(compile_statement(statement, self.path))
            bound = set().union(*map(names.binds, names.leaves([statement])))
            self._compiled[statement] = Statement(code, statement.lineno, sorted(bound))
            self._trees[id(self._compiled[statement])] = statement
        return self._compiled[statement]

    def compile_all(self, *, as_script: bool) -> list[Statement]:
        """Compile each top-level statement that runs when this module is imported.

        If `as_script` is true, compile those that run when it is the main script instead.
        """
        statements = self.statements if as_script else self.statements_when_imported
        first = statements[:1]  # It may be the docstring.
        active = [statement for statement in statements[1:] if not _is_idle(statement)]
        return [self.compile(statement) for statement in first + active]

    def with_code(self, compiled: Statement, code: CodeType) -> Statement:
        """Return a copy of a compiled statement with its bytecode replaced by `code`.

        The module remembers that the copy comes from the same source statement as the original.
        """
        other = Statement(marshal.dumps(code), compiled.line, compiled.binds)
        self._recompiled.append(other)
        self._trees[id(other)] = self.statement(compiled)
        return other

    def statement(self, compiled: Statement) -> ast.stmt:
        """Return the syntax tree from which a statement was compiled."""
        return self._trees[id(compiled)]

    def uses(self, statement: ast.stmt) -> names.Uses:
        """Return the global names and attributes that a statement reads.

        For an `if`, a loop, a `with` or a `try`, the statements inside are not counted.
        """
        if statement not in self._uses:
            if isinstance(statement, Compound):
                self._uses[statement] = names.uses_in_header(statement)
            elif isinstance(statement, Import):
                self._uses[statement] = names.Uses(imports=True)
            else:
                self._uses[statement] = names.uses(marshal.loads(self.compile(statement).code))
        return self._uses[statement]

    def is_data(self, name: str) -> bool:
        """Say whether a global name is a variable, and not a function, a class or a library."""
        setter = self.bindings.get(name)
        is_set = isinstance(setter, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.For)
        return is_set and not isinstance(getattr(setter, "value", None), ast.Lambda)

    def exports(self, name: str) -> bool:
        """Say whether `from this_file import *` may import `name`, supposing that it is defined."""
        match self.setters.get("__all__", []):
            case []:
                return not name.startswith("_")
            case [ast.Assign(value=ast.List(listed) | ast.Tuple(listed))]:
                return any(not isinstance(e, ast.Constant) or e.value == name for e in listed)
        return True

    def _index(self, leaves: list[ast.stmt]) -> None:
        """Record which of the file's statements set each global name.

        `leaves` are the file's statements, including those inside an `if`, a loop, a `with` or a
        `try`. `self.bindings` maps each name to the last statement that defines it. `self.setters`
        maps each name to every statement that defines it or alters its value.

        Both leave out a statement that replaces a function with data, such as `cost = cost(X)`.
        `self.setters` also leaves out a second assignment to a variable, if a function defined
        above that assignment uses the variable.
        """
        declared = [names.binds(s) for s in leaves if isinstance(s, Declaration | Import)]
        fixed = set().union(*declared)
        effects = cache(self.effects)
        above = _Mentions()
        for statement in leaves:
            bound = names.binds(statement)
            if bound & fixed and not _is_code(statement, fixed):
                bound -= fixed
            built = names.builds(statement, effects)
            if isinstance(statement, ast.Expr):
                built -= fixed  # np.append(a, b) does not alter np.
            reused = set()
            if isinstance(statement, ast.Assign | ast.AugAssign | ast.For):
                again = [n for n in bound - fixed if n in self.bindings or hasattr(builtins, n)]
                reused = {name for name in again if name in above}
            for name in (bound | built) - reused:
                self.setters[name].append(statement)
            self.bindings.update(dict.fromkeys(bound, statement))
            if isinstance(statement, ast.FunctionDef):
                above.add(statement)

    def effects(self, name: str) -> names.Effects | None:
        """Return what a call of this file's function alters, or None if it has no such function."""
        return names.effects_of(self.functions[name]) if name in self.functions else None


class _Mentions:
    """The variable names used in the functions given to `add`. Test for one with `in`.

    A function's code is not searched until such a test is made.
    """

    def __init__(self) -> None:
        self._unread: list[ast.stmt] = []
        self._names: set[str] = set()

    def add(self, function: ast.stmt) -> None:
        self._unread.append(function)

    def __contains__(self, name: str) -> bool:
        while self._unread:
            self._names |= names.variables_in(self._unread.pop())
        return name in self._names


def _imports_in(source: Source) -> list[Import]:
    """List all of a file's import statements, rewriting imports of notebooks as ordinary ones.

    For example, `from ipynb.fs.full.hw import f` is changed in place to `from hw import f`.
    """
    found = [node for node in names.all_statements(source.statements) if isinstance(node, Import)]
    for node in found:
        if isinstance(node, ast.ImportFrom) and node.module:
            for prefix in _NOTEBOOK_IMPORTERS:
                node.module = node.module.removeprefix(prefix)
    return found


def _is_idle(statement: ast.stmt) -> bool:
    """Say whether a statement is a bare constant or name, and so does nothing."""
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant | ast.Name)


def _path_entries(statement: ast.stmt) -> list[tuple[str, bool]]:
    """List the folders that a statement such as `sys.path.append("lib")` may add to `sys.path`.

    Each folder is paired with True if it is inserted ahead of the libraries.
    """
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Attribute(ast.Name("sys"), "path"), method))):
            nodes = [node for node in ast.walk(statement) if isinstance(node, ast.Constant)]
        case _:
            return []
    nodes.sort(key=lambda node: (node.lineno, node.col_offset))
    texts = [node.value.strip("./") for node in nodes if isinstance(node.value, str)]
    parts = [text for text in texts if text]
    # Several strings may be the parts of one path, as in `os.path.join(HERE, "src", "lib")`.
    return [(entry, method == "insert") for entry in dict.fromkeys([*parts, "/".join(parts)])]


def _caught_by(statement: ast.Try | ast.With) -> list[str]:
    """List the names of the exceptions that a `try`, or a `with suppress(…)`, handles."""
    kinds: list[ast.expr] = []
    for handler in getattr(statement, "handlers", []):
        kind = handler.type or ast.Name("BaseException")
        kinds += kind.elts if isinstance(kind, ast.Tuple) else [kind]
    for item in getattr(statement, "items", []):
        call = item.context_expr
        if isinstance(call, ast.Call) and names.last_name(call.func) == "suppress":
            kinds += call.args
    return [names.last_name(kind) for kind in kinds]


def _flatten(statements: list[ast.stmt], *, as_script: bool) -> Iterator[ast.stmt]:
    """Yield top-level statements, with `import a, b` split into one statement for each name.

    `if __name__ == "__main__"` is replaced by its body if `as_script`, and otherwise by its `else`.
    """
    for statement in statements:
        if isinstance(statement, ast.If) and names.is_main_guard(statement.test):
            branch = statement.body if as_script else statement.orelse
            yield from _flatten(branch, as_script=as_script)
        elif isinstance(statement, Import):
            for alias in statement.names:
                single = copy.copy(statement)
                single.names = [alias]
                yield single
        else:
            # In an imported module, a decorator that fills a registry must not run twice.
            if isinstance(statement, ast.FunctionDef) and (
                as_script or not statement.decorator_list
            ):
                yield from _without_defaults(statement)
            yield statement


def _without_defaults(function: ast.FunctionDef) -> Iterator[ast.stmt]:
    """Yield a fallback copy of a `def`, with None for each default that is not a constant.

    The copy is run before the original, so that the function still exists if `def f(X=X)` fails
    because `X` is undefined. Yield nothing if all the defaults are constants.
    """
    if all(isinstance(default, ast.Constant) for default in function.args.defaults):
        return
    spare = copy.copy(function)
    spare.args = copy.copy(function.args)
    spare.args.defaults = []
    for default in function.args.defaults:
        if not isinstance(default, ast.Constant):
            default = ast.copy_location(ast.Constant(None), default)
        spare.args.defaults.append(default)
    yield spare


def _is_code(statement: ast.stmt, fixed: set[str]) -> bool:
    """Say whether a statement gives its name a function, class or module, rather than data.

    It is True for `sigmoid = np.vectorize(sigmoid)`, and False for `cost = cost(X, y)`. `fixed`
    holds the names that the file gets from `def`, `class` and `import`.
    """
    match getattr(statement, "value", None):
        case ast.Call(ast.Name(wrapper) | ast.Attribute(attr=wrapper), [wrapped, *_]):
            is_function = isinstance(wrapped, ast.Lambda) or getattr(wrapped, "id", "") in fixed
            return (
                is_function
                and wrapper not in _RESULT_HANDLING
                and wrapper not in names.binds(statement)
            )
        case ast.Lambda():
            return True
        case value:
            while isinstance(value, ast.Attribute):
                value = value.value
            return isinstance(statement, Declaration | Import) or getattr(value, "id", "") in fixed
