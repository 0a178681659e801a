"""Small changes to a function: one operator, constant, index, axis or argument at a time."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass

from grader.checks.source import definitions
from grader.submission.names import parameters as parameters_of

_OPERATORS: dict[type[ast.AST], tuple[type[ast.AST], ...]] = {
    ast.Add: (ast.Sub, ast.Mult),
    ast.Sub: (ast.Add, ast.Mult),
    ast.Mult: (ast.Div, ast.Add),
    ast.Div: (ast.Mult, ast.FloorDiv),
    ast.FloorDiv: (ast.Div,),
    ast.Mod: (ast.FloorDiv,),
    ast.MatMult: (ast.Mult,),
    ast.Pow: (ast.Mult,),
    ast.Lt: (ast.LtE, ast.GtE),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.LtE),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq, ast.GtE),
    ast.NotEq: (ast.Eq,),
    ast.USub: (ast.UAdd,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
}
_PAIRS = (("sum", "mean"), ("min", "max"), ("argmin", "argmax"), ("zeros", "ones"), ("std", "var"))
_TWINS = {**dict(_PAIRS), **{second: first for first, second in _PAIRS}}


@dataclass(frozen=True)
class Mutant:
    function: str
    source: str
    line: int  # in the reference
    before: str
    after: str


def mutants(source: str, functions: dict[str, str]) -> Iterator[Mutant]:
    """`functions` maps each function to be altered to the task by which it is judged."""
    module = ast.parse(source)
    original = ast.unparse(module)
    seen = {original}
    for name, function in definitions(module).items():
        if name not in functions:
            continue
        parameters = parameters_of(function)
        for node in [node for statement in function.body for node in ast.walk(statement)]:
            for field, value in ast.iter_fields(node):
                for changed in _alterations(value, parameters):
                    setattr(node, field, changed)
                    text = ast.unparse(module)
                    setattr(node, field, value)
                    if text not in seen:
                        seen.add(text)
                        pairs = zip(original.split("\n"), text.split("\n"), strict=False)
                        before, after = next(pair for pair in pairs if pair[0] != pair[1])
                        line = getattr(node, "lineno", function.lineno)
                        yield Mutant(functions[name], text, line, before, after)


def _alterations(value: object, parameters: list[str]) -> Iterator[object]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            for changed in _alterations(item, parameters):
                yield [*value[:index], changed, *value[index + 1 :]]
    elif isinstance(value, ast.AST):
        yield from (other() for other in _OPERATORS.get(type(value), ()))
        yield from _other_expressions(value, parameters)


def _other_expressions(node: ast.AST, parameters: list[str]) -> Iterator[ast.AST]:
    if isinstance(node, ast.Constant) and isinstance(node.value, bool):
        yield ast.Constant(not node.value)
    elif isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        nudged = [node.value * 1.1] if isinstance(node.value, float) else []
        yield from map(ast.Constant, [node.value + 1, node.value - 1, *nudged])
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in parameters:
        yield from (ast.Name(other, ast.Load()) for other in parameters if other != node.id)
    elif isinstance(node, ast.Attribute) and node.attr == "T":
        yield node.value
    elif isinstance(node, ast.Attribute) and node.attr in _TWINS:
        yield ast.Attribute(node.value, _TWINS[node.attr], node.ctx)
    elif isinstance(node, ast.Slice) and (node.lower or node.upper):
        yield ast.Slice()
    elif isinstance(node, ast.Call):
        for index in range(len(node.args) - 1):
            swapped = copy.copy(node)
            swapped.args = list(node.args)
            swapped.args[index : index + 2] = node.args[index + 1], node.args[index]
            yield swapped
        for keyword in node.keywords:
            yield ast.Call(node.func, node.args, [k for k in node.keywords if k is not keyword])
