"""Helpers for syntax trees: which global names a statement binds, alters and reads."""

import ast
import dis
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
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
_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.USub: "neg",
}


@dataclass
class Uses:
    """What some code uses: the global names and the attributes that it reads.

    It also records whether the code has an import, and whether it assigns to an attribute of
    anything but `self`.
    """

    names: set[str] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)
    imports: bool = False
    sets_attributes: bool = False


def uses(code: CodeType) -> Uses:
    """Find the globals and attributes that compiled code uses, including in nested functions.

    This reads bytecode rather than source, because bytecode already distinguishes globals from
    locals.
    """
    found = Uses()
    pending = [code]
    while pending:
        code = pending.pop()
        pending += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        is_on_self = False
        for instruction in dis.get_instructions(code):
            if instruction.opcode in _READS:
                found.names.add(instruction.argval)
            elif instruction.opcode in _ATTRIBUTES:
                found.attributes.add(instruction.argval)
            elif instruction.opname == "IMPORT_NAME":
                found.imports = True
            elif instruction.opname in ("STORE_ATTR", "DELETE_ATTR"):
                found.sets_attributes |= instruction.is_jump_target or not is_on_self
            is_on_self = instruction.opname == "LOAD_FAST" and instruction.argval == "self"
    return found


def uses_in_header(statement: Compound) -> Uses:
    """Return the names and attributes read in the opening line of an if, loop, with or try.

    The `except` lines of a `try` are included.
    """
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
    """List the blocks directly inside a statement, such as an if's body and its else."""
    found = [getattr(statement, name, []) for name in ("body", "orelse", "finalbody")]
    for branch in (*getattr(statement, "handlers", []), *getattr(statement, "cases", [])):
        found.append(branch.body)
    return [block for block in found if block]


def children(statement: ast.stmt) -> list[ast.stmt]:
    """List the statements directly inside a statement, from all of its blocks."""
    found = []
    for block in blocks(statement):
        found += block
    return found


def leaves(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield each statement, followed by those nested in it if it is an if, loop, with or try.

    The bodies of functions and classes are not entered.
    """
    pending = statements[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        if isinstance(statement, Compound):
            pending += reversed(children(statement))


def all_statements(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield these statements and every one inside them, even in functions and classes."""
    pending = statements[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        if "body" in statement._fields or isinstance(statement, ast.Match):
            pending += reversed(children(statement))


def parameters(function: ast.FunctionDef, *, keep_self: bool = False) -> list[str]:
    """List the names of a function's parameters, by default without a leading `self` or `cls`."""
    given = function.args
    names = [parameter.arg for parameter in (*given.posonlyargs, *given.args, *given.kwonlyargs)]
    if not keep_self and names[:1] in (["self"], ["cls"]):
        return names[1:]
    return names


def methods_of(statement: ast.stmt, known: Mapping[str, ast.stmt]) -> dict[str, ast.FunctionDef]:
    """Return a class's methods by name, including those inherited from the `known` classes."""
    found: dict[str, ast.FunctionDef] = {}
    classes = [statement]
    for node in classes:
        if not isinstance(node, ast.ClassDef):
            continue
        own = {member.name: member for member in node.body if isinstance(member, ast.FunctionDef)}
        found = own | found
        bases = [known.get(getattr(base, "id", "")) for base in node.bases]
        classes += [base for base in bases if base and base not in classes]
    return found


def is_main_guard(test: ast.expr) -> bool:
    """Say whether a condition is `__name__ == "__main__"`, even if "__main__" is misspelt."""
    if not isinstance(test, ast.Compare):
        return False
    sides = [test.left, *test.comparators]
    return isinstance(test.ops[0], ast.Eq) and any(
        isinstance(side, ast.Name) and side.id == "__name__" for side in sides
    )


def variables_in(tree: ast.AST) -> set[str]:
    """Return the name of every variable that some code mentions, whether local or global."""
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def attributes_in(tree: ast.AST) -> set[str]:
    """Return the name of every attribute that some code mentions."""
    return {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}


def operators_in(function: ast.AST) -> set[str]:
    """Return the methods, such as `__mul__`, that a function's operators may call on its arguments.

    In `self.data * 2`, the operand is no argument, so that is taken for plain arithmetic.
    """
    if not isinstance(function, ast.FunctionDef):
        return set()
    arguments: set[ast.AST] = set()
    given, found = parameters(function, keep_self=True), set()
    for node in reversed(list(ast.walk(function))):  # Operands then come before their operator.
        if isinstance(node, ast.Name) and node.id in given:
            arguments.add(node)
        elif isinstance(node, ast.BinOp | ast.UnaryOp) and (name := _OPERATORS.get(type(node.op))):
            sides = [node.left, node.right] if isinstance(node, ast.BinOp) else [node.operand]
            if not arguments.isdisjoint(sides):
                arguments.add(node)
                found |= {f"__{name}__"} if sides[0] in arguments else {f"__r{name}__"}
    return found


def located(statement: ast.stmt, line: int) -> ast.stmt:
    """Move a statement and everything inside it to one line number, and return it."""
    for node in ast.walk(statement):
        if "lineno" in node._attributes:
            vars(node).update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    return statement


def bound_by_import(alias: ast.alias) -> str:
    """Return the name that an import binds: `np` for `numpy as np`, and `os` for `os.path`."""
    return alias.asname or alias.name.split(".")[0]


def binds(statement: ast.stmt) -> set[str]:
    """Return the names that a statement assigns, defines or imports, ignoring nested statements."""
    if isinstance(statement, Declaration):
        return {statement.name}
    if isinstance(statement, Import):
        return {bound_by_import(alias) for alias in statement.names}
    return {target.id for target in targets(statement) if isinstance(target, ast.Name)}


class Effects(NamedTuple):
    """The arguments and globals that a function alters when it is called."""

    positions: list[int]  # of its arguments
    names: set[str]  # globals


def effects_of(function: ast.FunctionDef) -> Effects:
    """Work out which of its arguments, and which globals, a function alters."""
    body = list(leaves(function.body))
    altered = set().union(*map(builds, body))
    taken = [parameter.arg for parameter in function.args.args]
    outer = altered.difference(taken, *map(binds, body))
    outer.update(*(inner.names for inner in body if isinstance(inner, ast.Global)))
    return Effects([i for i, name in enumerate(taken) if name in altered], outer)


def builds(
    statement: ast.stmt, effects: Callable[[str], Effects | None] = lambda _: None
) -> set[str]:
    """Return the names whose value a statement alters in place, as `T[0] = 1` or `T.append(1)` do.

    A call such as `fill(T)` counts too, if `effects("fill")` says that it alters that argument.
    """
    changed = [target for target in targets(statement) if not isinstance(target, ast.Name)]
    names = set()
    if isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call):
        if isinstance(call.func, ast.Attribute) and call.func.attr not in _SCRIPT_METHODS:
            changed.append(call.func)
            if call.func.attr in ("fill_diagonal", "put"):
                changed += call.args[:1]
        elif isinstance(call.func, ast.Name) and (effect := effects(call.func.id)):
            changed += [given for i, given in enumerate(call.args) if i in effect.positions]
            names.update(effect.names)
    return names | {name for name in map(base_name, changed) if name}


def last_name(node: ast.AST) -> str:
    """Return the name that an expression ends with: `c` for `a.b.c`, and "" if there is none."""
    return str(getattr(node, "id", "") or getattr(node, "attr", ""))


def base_name(node: ast.AST) -> str | None:
    """Return the variable that an expression starts from: `a` for `a.b[0].c`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def targets(statement: ast.stmt) -> Iterator[ast.expr]:
    """Yield each expression that a statement assigns to: `a, b[0] = f()` gives `a` and `b[0]`.

    The variable of a `for` loop counts, and so does the `x` of `with ... as x`.
    """
    pending: list[ast.expr] = []
    if isinstance(statement, ast.Assign):
        pending = list(statement.targets)
    elif isinstance(statement, ast.AugAssign | ast.AnnAssign | ast.For):
        pending = [statement.target]
    elif isinstance(statement, ast.With):
        pending = [item.optional_vars for item in statement.items if item.optional_vars]
    while pending:
        target = pending.pop(0)
        if isinstance(target, ast.Tuple | ast.List):
            pending += target.elts
        elif isinstance(target, ast.Starred):
            pending.append(target.value)
        else:
            yield target


class SideEffects:
    """A record of which global names a file's statements might assign or alter when it runs."""

    def __init__(self, statements: list[ast.stmt]) -> None:
        # By name, the top-level statements that might bind it, themselves or when they are called.
        self.binders: dict[str, list[ast.stmt]] = defaultdict(list)
        self.indirect: list[ast.stmt] = []  # those that might bind any name
        self.altered: set[str] = set()  # both the `a` and the `b` of `a.b = 1`
        self.declared_global: set[str] = set()
        self.exits = False
        for statement in statements:
            pending: list[tuple[ast.AST, bool]] = [(statement, False)]
            while pending:
                node, is_local = pending.pop()
                self._note(node, statement, is_local)
                is_local = is_local or isinstance(node, _Function)
                pending += [(child, is_local) for child in _child_nodes(node)]

    def is_settled(self, name: str) -> bool:
        """Say whether a global's value can be known without running the student's code.

        That needs the name to be set only by imports, by a single assignment of a constant, or by
        `def` or `class` statements with no decorators or computed defaults. Even then, return False
        if the name is defined twice and the file may exit before its end.
        """
        binders = self.binders.get(name, [])
        if len(binders) > 1 and self.exits and not all(isinstance(b, Import) for b in binders):
            return False
        if len(binders) == 1 and _is_constant(binders[0]):
            return True
        return all(_is_plain_declaration(binder, name) for binder in binders)

    def _note(self, node: ast.AST, statement: ast.stmt, is_local: bool) -> None:
        """Record the globals that `node`, a part of the top-level `statement`, may set or change.

        `is_local` says whether the node is inside a function.
        """
        is_method = isinstance(statement, ast.ClassDef) and node is not statement
        bound = set() if is_local or is_method else _bound_by(node)
        if isinstance(node, ast.Global):
            bound = set(node.names)
            self.declared_global |= bound
        for name in bound:
            self.binders[name].append(statement)
        word = last_name(node)
        if word in _INDIRECT:
            self.indirect.append(statement)
        self.exits |= word in _EXITS
        is_altered = isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load)
        if is_altered and not (is_local and base_name(node) == "self"):
            assert isinstance(node, ast.Attribute)
            self.altered |= {node.attr, base_name(node) or node.attr}


def _child_nodes(node: ast.AST) -> list[ast.AST]:
    """List a syntax node's children, skipping constants to save time on large pasted data."""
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
    """Say whether a statement is an import, or defines `name` without running any other code."""
    if isinstance(statement, ast.ClassDef):
        members = [member for member in statement.body if not isinstance(member, ast.Expr)]
        is_plain = all(_is_plain_declaration(m, getattr(m, "name", "")) for m in members)
        return is_plain and not statement.decorator_list and name == statement.name
    if not isinstance(statement, ast.FunctionDef):
        return isinstance(statement, Import)
    defaults = [*statement.args.defaults, *filter(None, statement.args.kw_defaults)]
    is_plain = not statement.decorator_list and all(isinstance(d, ast.Constant) for d in defaults)
    return is_plain and statement.name == name
