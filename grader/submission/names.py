"""Works out which global names a statement binds, alters and reads."""

import ast
import dis
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import CodeType
from typing import NamedTuple

Declaration = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Import = ast.Import | ast.ImportFrom
Compound = ast.If | ast.For | ast.While | ast.With | ast.Try

_READS = {dis.opmap["LOAD_GLOBAL"], dis.opmap["LOAD_NAME"]}
_ATTRIBUTES = {dis.opmap[name] for name in ("LOAD_ATTR", "LOAD_METHOD") if name in dis.opmap}
# Any other method that is called for its effect is taken to build its object up.
_SCRIPT_METHODS = ("show", "plot", "savefig", "grade", "submit")
# With one of these, code can reach a name without spelling it out.
_INDIRECT = {"globals", "locals", "vars", "exec", "eval", "setattr", "__dict__", "__globals__"}
_EXITS = {"exit", "quit", "SystemExit"}
_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


@dataclass
class Uses:
    names: set[str] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)
    imports: bool = False
    sets_attributes: bool = False
    sets_globals: bool = False  # from inside a function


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
                found.sets_attributes = True
            elif instruction.opname in ("STORE_GLOBAL", "DELETE_GLOBAL"):
                found.sets_globals = True
    return found


def uses_in_header(statement: Compound) -> Uses:
    """Of the line that opens it, and its `except` lines."""
    headers = [getattr(statement, name, None) for name in ("test", "iter")]
    headers += getattr(statement, "items", [])
    headers += [handler.type for handler in getattr(statement, "handlers", [])]
    found = Uses()
    for header in filter(None, headers):
        for node in ast.walk(header):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                found.names.add(node.id)
            elif isinstance(node, ast.Attribute):
                found.attributes.add(node.attr)
    return found


def blocks(statement: ast.stmt) -> list[list[ast.stmt]]:
    """The lists of statements directly inside it."""
    found = [getattr(statement, name, []) for name in ("body", "orelse", "finalbody")]
    for branch in (*getattr(statement, "handlers", []), *getattr(statement, "cases", [])):
        found.append(branch.body)
    return [block for block in found if block]


def leaves(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements that run at the top level, looking inside ifs, loops and tries."""
    pending = statements[::-1]
    while pending:
        yield (statement := pending.pop())
        if isinstance(statement, Compound):
            for block in reversed(blocks(statement)):
                pending += reversed(block)


def located(statement: ast.stmt, line: int) -> ast.stmt:
    """The statement, with all of it moved to this line."""
    for node in ast.walk(statement):
        if "lineno" in node._attributes:
            vars(node).update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    return statement


def bound_by_import(alias: ast.alias) -> str:
    return alias.asname or alias.name.split(".")[0]


def binds(statement: ast.stmt) -> set[str]:
    """Names given a value by the statement itself, and not by any block inside it."""
    if isinstance(statement, Declaration):
        return {statement.name}
    if isinstance(statement, Import):
        return {bound_by_import(alias) for alias in statement.names}
    return {target.id for target in _targets(statement) if isinstance(target, ast.Name)}


class Effects(NamedTuple):
    """What calling one of the file's own functions alters."""

    positions: list[int]  # of its arguments
    names: set[str]  # globals


def effects_of(function: ast.FunctionDef) -> Effects:
    body = list(leaves(function.body))
    altered = set().union(*(builds(inner, lambda _: None) for inner in body))
    parameters = [parameter.arg for parameter in function.args.args]
    outer = altered.difference(parameters, *map(binds, body))
    outer.update(*(inner.names for inner in body if isinstance(inner, ast.Global)))
    return Effects([i for i, name in enumerate(parameters) if name in altered], outer)


def builds(statement: ast.stmt, effects: Callable[[str], Effects | None]) -> set[str]:
    """Names whose value the statement alters: `T[0] = 1`, `T.append(1)` or `fill(T)`."""
    changed = [target for target in _targets(statement) if not isinstance(target, ast.Name)]
    names = set()
    if isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call):
        if isinstance(call.func, ast.Attribute) and call.func.attr not in _SCRIPT_METHODS:
            changed.append(call.func)
            changed += call.args[:1] if call.func.attr in ("fill_diagonal", "put") else []
        elif isinstance(call.func, ast.Name) and (callee := effects(call.func.id)):
            changed += [a for position, a in enumerate(call.args) if position in callee.positions]
            names.update(callee.names)
    return names | {name for name in map(base_name, changed) if name}


def base_name(node: ast.AST) -> str | None:
    """The `a` of `a.b[0].c`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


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


class SideEffects:
    def __init__(self, statements: list[ast.stmt]) -> None:
        # By name, the top-level statements that might bind it, themselves or when they are called.
        self.binders: dict[str, list[ast.stmt]] = defaultdict(list)
        self.indirect: list[ast.stmt] = []  # those that might bind any name
        self.altered: set[str] = set()  # both the `a` and the `b` of `a.b = 1`
        self.imports: list[Import] = []  # wherever they stand
        self.declared_global: set[str] = set()
        self.exits = False
        for statement in statements:
            pending: list[tuple[ast.AST, bool]] = [(statement, False)]
            while pending:
                node, is_local = pending.pop()
                self._note(node, statement, is_local)
                is_local = is_local or isinstance(node, _Function)
                pending += [(child, is_local) for child in _children(node)]

    def is_settled(self, name: str) -> bool:
        """Whether plain definitions, imports or one constant say all there is about its value."""
        binders = self.binders.get(name, [])
        if len(binders) > 1 and self.exits and not all(isinstance(b, Import) for b in binders):
            return False
        if len(binders) == 1 and _is_constant(binders[0]):
            return True
        return all(_is_plain_declaration(binder, name) for binder in binders)

    def _note(self, node: ast.AST, statement: ast.stmt, is_local: bool) -> None:
        is_method = isinstance(statement, ast.ClassDef) and node is not statement
        bound = set() if is_local or is_method else _bound_by(node)
        if isinstance(node, ast.Global):
            bound = set(node.names)
            self.declared_global |= bound
        for name in bound:
            self.binders[name].append(statement)
        if isinstance(node, Import):
            self.imports.append(node)
        word = getattr(node, "id", None) or getattr(node, "attr", None)
        if word in _INDIRECT:
            self.indirect.append(statement)
        self.exits |= word in _EXITS
        is_altered = isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load)
        if is_altered and not (is_local and base_name(node) == "self"):
            assert isinstance(node, ast.Attribute)
            self.altered |= {node.attr, base_name(node) or node.attr}


def _children(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.Name | ast.Constant):
        return []
    return [child for child in ast.iter_child_nodes(node) if type(child) is not ast.Constant]


def _bound_by(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Name):
        return set() if isinstance(node.ctx, ast.Load) else {node.id}
    if isinstance(node, Declaration | Import):
        return binds(node)
    if isinstance(node, ast.MatchAs | ast.MatchStar | ast.ExceptHandler) and node.name:
        return {node.name}
    return set()


def _is_constant(statement: ast.stmt) -> bool:
    value = statement.value if isinstance(statement, ast.Assign | ast.AnnAssign) else None
    return isinstance(value, ast.Constant)


def _is_plain_declaration(statement: ast.stmt, name: str) -> bool:
    if isinstance(statement, ast.ClassDef):
        members = [one for one in statement.body if not isinstance(one, ast.Expr)]
        is_plain = all(_is_plain_declaration(one, getattr(one, "name", "")) for one in members)
        return is_plain and not statement.decorator_list and name == statement.name
    if not isinstance(statement, ast.FunctionDef):
        return isinstance(statement, Import)
    defaults = [*statement.args.defaults, *filter(None, statement.args.kw_defaults)]
    is_plain = not statement.decorator_list and all(isinstance(d, ast.Constant) for d in defaults)
    return is_plain and statement.name == name
