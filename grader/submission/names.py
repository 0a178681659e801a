"""Which global names a statement binds, builds up and reads."""

import ast
import dis
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Import = ast.Import | ast.ImportFrom
Compound = ast.If | ast.For | ast.While | ast.With | ast.Try

_READS = {dis.opmap["LOAD_GLOBAL"], dis.opmap["LOAD_NAME"]}
_ATTRIBUTES = {dis.opmap[name] for name in ("LOAD_ATTR", "LOAD_METHOD") if name in dis.opmap}
# Any other method that is called for its effect is taken to build its object up.
_SCRIPT_METHODS = ("show", "plot", "savefig", "grade", "submit")


@dataclass
class Uses:
    names: set[str] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)
    imports: bool = False
    patches: bool = False  # It sets attributes, perhaps a library's.


def uses(code: CodeType) -> Uses:
    """Read from the bytecode, because the compiler has already told globals from locals."""
    found = Uses()
    pending = [code]
    while pending:
        code = pending.pop()
        pending += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        for instruction in dis.get_instructions(code):
            if instruction.opcode in _READS:
                found.names.add(instruction.argval)
            elif instruction.opcode in _ATTRIBUTES:
                found.attributes.add(instruction.argval)
            elif instruction.opname == "IMPORT_NAME":
                found.imports = True
            elif instruction.opname in ("STORE_ATTR", "DELETE_ATTR"):
                found.patches = True
    found.patches |= not found.names.isdisjoint(("setattr", "vars", "exec", "sys"))
    return found


def blocks(statement: Compound) -> list[list[ast.stmt]]:
    found = [getattr(statement, name, []) for name in ("body", "orelse", "finalbody")]
    return found + [handler.body for handler in getattr(statement, "handlers", [])]


def leaves(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements that run at the top level, looking inside ifs, loops and tries."""
    for statement in statements:
        yield statement
        if isinstance(statement, Compound):
            for block in blocks(statement):
                yield from leaves(block)


def bound_by_import(alias: ast.alias) -> str:
    return alias.asname or alias.name.split(".")[0]


def binds(statement: ast.stmt) -> set[str]:
    """Names given a value by the statement itself, and not by any block inside it."""
    if isinstance(statement, Definition):
        return {statement.name}
    if isinstance(statement, Import):
        return {bound_by_import(alias) for alias in statement.names}
    return {target.id for target in _targets(statement) if isinstance(target, ast.Name)}


def builds(statement: ast.stmt, functions: dict[str, ast.FunctionDef]) -> set[str]:
    """Names whose value the statement alters: `T[0] = 1`, `T.append(1)` or `fill(T)`."""
    changed = [target for target in _targets(statement) if not isinstance(target, ast.Name)]
    names = set()
    if isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call):
        if isinstance(call.func, ast.Attribute) and call.func.attr not in _SCRIPT_METHODS:
            changed.append(call.func)
            changed += call.args[:1] if call.func.attr in ("fill_diagonal", "put") else []
        elif isinstance(call.func, ast.Name) and (callee := functions.get(call.func.id)):
            body = list(leaves(callee.body))
            altered = set().union(*(builds(inner, {}) for inner in body))
            parameters = [parameter.arg for parameter in callee.args.args]
            changed += [a for p, a in zip(parameters, call.args, strict=False) if p in altered]
            names = altered.difference(parameters, *map(binds, body))
            names.update(*(inner.names for inner in body if isinstance(inner, ast.Global)))
    for node in changed:
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        if isinstance(node, ast.Name):
            names.add(node.id)
    return names


def _targets(statement: ast.stmt) -> Iterator[ast.expr]:
    pending: list[ast.expr] = []
    if isinstance(statement, ast.Assign):
        pending = list(statement.targets)
    elif isinstance(statement, ast.AugAssign | ast.AnnAssign | ast.For):
        pending = [statement.target]
    elif isinstance(statement, ast.With):
        pending = [item.optional_vars for item in statement.items if item.optional_vars]
    while pending:
        target = pending.pop()
        if isinstance(target, ast.Tuple | ast.List):
            pending += target.elts
        elif isinstance(target, ast.Starred):
            pending.append(target.value)
        else:
            yield target
