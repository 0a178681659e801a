"""All that running a file might do to its global names. In doubt, it might."""

import ast
from collections import defaultdict

from grader.submission import names
from grader.submission.names import Declaration, Import

# With one of these, code can reach a name without spelling it out.
_INDIRECT = {"globals", "locals", "vars", "exec", "eval", "setattr", "__dict__", "__globals__"}
_EXITS = {"exit", "quit", "SystemExit"}
_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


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
        if is_altered and not (is_local and names.base_name(node) == "self"):
            assert isinstance(node, ast.Attribute)
            self.altered |= {node.attr, names.base_name(node) or node.attr}


def _children(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.Name | ast.Constant):
        return []
    return [child for child in ast.iter_child_nodes(node) if type(child) is not ast.Constant]


def _bound_by(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Name):
        return set() if isinstance(node.ctx, ast.Load) else {node.id}
    if isinstance(node, Declaration | Import):
        return names.binds(node)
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
