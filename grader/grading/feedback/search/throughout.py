"""Slips that touch several places in one expression."""

import ast
import copy
import itertools
from collections.abc import Callable, Iterator

from grader.grading.feedback.rewriting.outline import Site
from grader.grading.feedback.search.edits import Rewrite, Slip
from grader.grading.feedback.search.flow import inside
from grader.grading.feedback.search.scope import Scope

_MOST_NAMES = 6


def throughout(site: Site, scope: Scope) -> Iterator[Rewrite]:
    parts = inside(site)[1:]
    shape = scope.shape(site.node)
    for part in parts:  # All that is wrapped around this part may be too much.
        if part.parent is not site and scope.shape(part.node) == shape and part.children:
            yield Slip.EXTRA, part.text
    if site.parent or not parts:
        return
    names = [part.text for part in parts if isinstance(part.node, ast.Name)]
    distinct = list(dict.fromkeys(names))[:_MOST_NAMES]
    for one, other in itertools.combinations(distinct, 2):
        yield Slip.ORDER, _renamed(site, {one: other, other: one})
    for name in (name for name in distinct if names.count(name) > 1):
        yield from ((Slip.NAME, _renamed(site, {name: other})) for other in scope.variables)
    if sum(isinstance(part.node, ast.Subscript) for part in parts) > 1:
        yield Slip.INDEX, _changed(site, _without_index)
    if sum(isinstance(getattr(part.node, "op", None), ast.Mult) for part in (site, *parts)) > 1:
        yield Slip.OPERATOR, site.text.replace(" * ", " @ ")


def _renamed(site: Site, names: dict[str, str]) -> str:
    def rename(node: ast.AST) -> ast.AST:
        return (
            ast.Name(names.get(node.id, node.id), node.ctx) if isinstance(node, ast.Name) else node
        )

    return _changed(site, rename)


def _without_index(node: ast.AST) -> ast.AST:
    is_of_data = isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name)
    return node.value if is_of_data else node  # type: ignore[attr-defined]


def _changed(site: Site, change: Callable[[ast.AST], ast.AST]) -> str:
    class Changer(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            return change(self.generic_visit(node))

    return ast.unparse(Changer().visit(copy.deepcopy(site.node)))
