"""Which statements a result depends on."""

import ast
from collections import defaultdict
from collections.abc import Iterable

from grader.checks.signature import Signature
from grader.grading.feedback.rewriting.outline import Function, Outline, Site, Statement


class Flow:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._setters: dict[tuple[Function | None, str], list[Statement]] = defaultdict(list)
        self._by_name = {function.name: function for function in outline.functions.values()}
        for function in outline.functions.values():
            for statement in function.statements:
                for site in statement.made:
                    self._setters[_variable(site)].append(statement)

    def setters(self, site: Site) -> list[Statement]:
        """The statements that may have given this variable its value."""
        found = self._setters.get(_variable(site), [])
        return [one for one in found if _may_precede(one, site.statement)]

    def of_part(self, function: Function, signature: Signature, part: str) -> set[Statement]:
        """Those behind one of the function's results; or all, if that is not a result."""
        if part in signature.sets:
            name = (None, f"self.{part}") if signature.owner else (function, part)
            starts = self._setters.get(name) or function.statements
            return self.behind([site for one in starts for site in one.sites], starts)
        returns = [one for one in function.statements if isinstance(one.node, ast.Return)]
        if part not in signature.returns or not returns:
            returns = function.statements
        sites = []
        for statement in returns:
            whole = statement.sites[-1] if statement.sites else None
            is_split = whole and isinstance(whole.node, ast.Tuple) and part in signature.returns
            if whole and is_split and len(whole.children) == len(signature.returns):
                sites += inside(whole.children[signature.returned.index(part)])
            else:
                sites += statement.sites
        return self.behind(sites, returns)

    def behind(self, sites: Iterable[Site], holders: Iterable[Statement]) -> set[Statement]:
        found, pending = set(holders), list(sites)

        def add(statements: Iterable[Statement]) -> None:
            for statement in statements:
                if statement not in found:
                    found.add(statement)
                    pending.extend(statement.sites)
                    pending.extend([statement.target] if statement.target else [])
                    add(_controls(statement))

        for holder in list(found):
            add(_controls(holder))
        while pending:
            site = pending.pop()
            add(self.setters(site))
            if function := self.called_by(site):
                add(function.statements)
        return found

    def called_by(self, site: Site) -> Function | None:
        """Or handed on, as a cost is to an optimiser."""
        node = site.node.func if isinstance(site.node, ast.Call) else site.node
        return self._by_name.get(getattr(node, "attr", None) or getattr(node, "id", ""))


def inside(site: Site) -> list[Site]:
    return [site, *(inner for child in site.children for inner in inside(child))]


def _variable(site: Site) -> tuple[Function | None, str]:
    """An attribute belongs to no one function."""
    if not isinstance(site.node, ast.Name | ast.Attribute):
        return None, ""
    return (None if site.text.startswith("self.") else site.statement.function), site.text


def _controls(statement: Statement) -> list[Statement]:
    """The loop or the `if` around it, and whatever leaves that loop early."""
    parent = statement.parent
    if parent is None or parent.parent is None:
        return []
    exits = [
        other
        for other in statement.function.statements
        if isinstance(other.node, ast.Break | ast.Continue) and parent in _around(other)
    ]
    return [parent, *exits]


def _around(statement: Statement) -> list[Statement]:
    return [statement.parent, *_around(statement.parent)] if statement.parent else []


def _may_precede(setter: Statement, reader: Statement) -> bool:
    if setter.function is not reader.function or setter.node.lineno < reader.node.lineno:
        return True
    loops = [one for one in _around(setter) if isinstance(one.node, ast.For | ast.While)]
    return any(loop is reader or loop in _around(reader) for loop in loops)
