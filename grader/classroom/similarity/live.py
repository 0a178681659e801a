"""Which of a function's statements bear on its result."""

import ast
from collections.abc import Iterator, Sequence

from grader.submission import names

_ENDINGS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_ASSIGNMENTS = (ast.Assign, ast.AugAssign, ast.AnnAssign)
_MOST_PASSES = 4


def live_statements(function: ast.FunctionDef) -> set[ast.stmt]:
    """Not prints, unused variables, `if False`, or what follows a `return`."""
    statements = list(_reachable(function.body, ()))
    parameters = {parameter.arg for parameter in function.args.args}
    live: set[ast.stmt] = set()
    needed: set[str] = set()
    for _ in range(_MOST_PASSES):  # A loop's last line may be needed by its first.
        count = len(live)
        for statement, around in reversed(statements):
            if statement not in live and _matters(statement, needed, parameters):
                for one in {statement, *around} - live:
                    live.add(one)
                    needed.update(_read_by(one))
        if len(live) == count:
            break
    return live


def _reachable(
    block: Sequence[ast.stmt], around: tuple[ast.stmt, ...]
) -> Iterator[tuple[ast.stmt, tuple[ast.stmt, ...]]]:
    for statement in block:
        match statement:
            case ast.If(ast.Constant(is_taken), body, otherwise):
                yield from _reachable(body if is_taken else otherwise, around)
            case ast.While(ast.Constant(is_taken)) if not is_taken:
                continue
            case _ if isinstance(statement, names.Compound):
                for inner in names.blocks(statement):
                    yield from _reachable(inner, (*around, statement))
            case _:
                yield statement, around
        if isinstance(statement, _ENDINGS):
            return


def _matters(statement: ast.stmt, needed: set[str], parameters: set[str]) -> bool:
    if isinstance(statement, _ASSIGNMENTS):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        flat = [one for target in targets for one in getattr(target, "elts", [target])]
        is_rebinding = all(isinstance(one, ast.Name) for one in flat)
        bases = {base_name(one) for one in flat}
        return bool(bases & needed or (bases & parameters and not is_rebinding))
    match statement:
        case ast.Expr(ast.Call(ast.Name("print"))):
            return False
        case ast.Expr(ast.Call(function, arguments)):
            altered = {base_name(one) for one in (function, *arguments[:1])}
            return bool(altered & needed or base_name(function) in parameters)
        case ast.Expr(ast.Yield() | ast.YieldFrom()):
            return True
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return name in needed
    return isinstance(statement, _ENDINGS)


def _read_by(statement: ast.stmt) -> Iterator[str]:
    for part in header(statement) if isinstance(statement, names.Compound) else [statement]:
        for node in ast.walk(part):
            if type(node) is ast.Name and type(node.ctx) is ast.Load:
                yield node.id


def header(statement: ast.stmt) -> list[ast.expr]:
    """What an `if`, a loop or a `with` evaluates before its block."""
    parts = [getattr(statement, name, None) for name in ("test", "iter", "subject")]
    parts += [item.context_expr for item in getattr(statement, "items", ())]
    return [part for part in parts if part]


def base_name(node: ast.expr) -> str:
    """The `a` of `a.b[0].c`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
