"""Compiles a program again for library rules, so that its worker sees every function it calls.

`f(g, 1)` becomes `__calling__(f, site)(__passing__(g, site), 1)`, where the site is its place.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from types import CodeType

from msgspec.structs import replace

from grader.runner.protocol import Hook, Program
from grader.submission.names import last_name
from grader.submission.parsing import compile_statement
from grader.submission.project import Project

# Arguments bring these in, so code can use them without naming them.
_ALWAYS_AT_HAND = {"builtins", "numpy", "pandas"}
_METHODS_OF_TENSORS = re.compile(r"(torch|jax)($|\.(Tensor|Array)\b)")
_WAYS_TO_ANY_LIBRARY = ("importlib", "__import__", "modules", "pickle", "joblib", "exec", "eval")


def watching(project: Project, program: Program, names: Sequence[str]) -> Program | None:
    """Return a copy of a program that records its calls to the libraries or functions in `names`.

    Return None if the program cannot call any of them, which is usual.
    """
    is_at_hand = any(map(_METHODS_OF_TENSORS.match, names))
    if not (is_at_hand or _may_reach(project, program, {name.partition(".")[0] for name in names})):
        return None
    modules = {}
    for path, statements in program.modules.items():
        module = project.module(path)
        text = "\n".join(module.source.lines)
        jit_is_of_jax = "jax" in text and "numba" not in text
        codes = [_with_hooks(module.statement(one), path, jit_is_of_jax) for one in statements]
        modules[path] = list(map(module.with_code, statements, codes))
    return replace(program, modules=modules, watched=tuple(names))


def _may_reach(project: Project, program: Program, libraries: set[str]) -> bool:
    """Say whether a program's code might import or otherwise use any of these libraries."""
    if not libraries or libraries & _ALWAYS_AT_HAND:
        return bool(libraries)
    mention = re.compile(rf"\b(?:{'|'.join([*libraries, *_WAYS_TO_ANY_LIBRARY])})\b")
    texts = ("\n".join(project.module(path).source.lines) for path in program.modules)
    if not any(map(mention.search, texts)):
        return False
    # The file names one. A slice leaves out what its function does not use, such as that import.
    for path, statements in program.modules.items():
        for compiled in statements:
            if any(map(mention.search, _words(project.module(path).statement(compiled)))):
                return True
    return False


def _words(statement: ast.stmt) -> Iterator[str]:
    """Yield every name and string in a statement."""
    for node in ast.walk(statement):
        yield from (value for _, value in ast.iter_fields(node) if isinstance(value, str))


def _with_hooks(statement: ast.stmt, path: str, jit_is_of_jax: bool) -> CodeType:
    """Compile a statement with added code that lets the worker record its calls to libraries.

    Each function that is called, and each argument, is wrapped in a call to a recording hook. The
    syntax tree is changed in place and then restored, since it may be too deep to copy.
    """
    found = _calls(statement, jit_is_of_jax)
    calls = [(call, call.func, call.args, call.keywords) for call in found]
    for call, function, arguments, keywords in calls:
        site = hash((path, call.lineno, call.col_offset, call.end_lineno, call.end_col_offset))
        call.func = _through(Hook.CALLING, function, site)
        call.args = [_passed(argument, site) for argument in arguments]
        call.keywords = [
            ast.copy_location(ast.keyword(keyword.arg, _passed(keyword.value, site)), keyword)
            for keyword in keywords
        ]
    try:
        return compile_statement(statement, path)
    finally:
        for call, function, arguments, keywords in calls:
            call.func, call.args, call.keywords = function, arguments, keywords


def _calls(statement: ast.stmt, jit_is_of_jax: bool) -> Iterator[ast.Call]:
    """Yield every call in a statement, except those in functions that have a `jit` decorator.

    Code will be added to each call to record it, and a JIT compiler would reject that code.
    JAX's does not, since it compiles a function by running it.
    """
    pending: list[ast.AST] = [statement]
    for node in pending:
        if isinstance(node, ast.Call):
            yield node
        if jit_is_of_jax or not any(map(_is_jit, getattr(node, "decorator_list", ()))):
            pending += ast.iter_child_nodes(node)


def _is_jit(decorator: ast.expr) -> bool:
    named = decorator.func if isinstance(decorator, ast.Call) else decorator
    return last_name(named).endswith("jit")


def _passed(argument: ast.expr, site: int) -> ast.expr:
    """Rewrite an argument so that the worker is told if its value is a library function.

    This detects the use of `np.mean` in `map(np.mean, rows)`, for example. The items of a tuple,
    list or dict are rewritten too. `site` is a number that identifies the call that takes the
    argument.
    """
    match argument:
        case ast.Name() | ast.Attribute() | ast.IfExp() | ast.Call(ast.Name("getattr")):
            return _through(Hook.PASSING, argument, site)
        case ast.Tuple(parts) | ast.List(parts):
            inside = [_passed(part, site) for part in parts]
            return ast.copy_location(type(argument)(inside, ast.Load()), argument)
        case ast.Dict(keys, parts):
            return ast.copy_location(ast.Dict(keys, [_passed(p, site) for p in parts]), argument)
    return argument


def _through(hook: str, value: ast.expr, site: int) -> ast.expr:
    """Build the syntax tree of `hook(value, site)`, which lets the worker see `value` in use.

    `site` is a number that identifies the call in the student's code where `value` appears.
    """
    number = ast.copy_location(ast.Constant(site), value)
    name = ast.copy_location(ast.Name(hook, ast.Load()), value)
    return ast.copy_location(ast.Call(name, [value, number], []), value)
