"""Makes mutants: copies of the reference that each have one small change, as a student might make.

The changes are to an operator, a constant, an index or an argument; to how random numbers are
drawn; to a list of column names; and from making a new array to overwriting the old one. A
reference that uses PyTorch gets those of `pytorch_mutants` too.
"""

import ast
import copy
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from grader.authoring.validation import pytorch_mutants
from grader.checks import frameworks
from grader.checks.layout import Sources
from grader.checks.source import definitions
from grader.submission.names import parameters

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

# The methods of NumPy's and Python's random generators, by what they do.
_SHUFFLES = {"permutation", "permuted", "shuffle"}
_DRAWS = {
    *("random", "rand", "random_sample", "uniform", "integers", "randint", "choice"),
    *("normal", "randn", "standard_normal", "gauss", "multivariate_normal"),
    *("binomial", "multinomial", "poisson", "exponential", "beta", "gamma", "dirichlet"),
}
_GLOBAL_GENERATORS = {"np.random", "numpy.random", "random"}
_GENERATOR_NAMES = {"rng", "random_state", "seed"}  # of parameters and keywords
_SEEDED_BY_ARGUMENT = {"default_rng", "RandomState", "Random", "seed"}

# A mutant that calls one of these has its code added. Authors' waivers quote the names.
_ADDED_FUNCTIONS = {
    "_fixed_seed": """
def _fixed_seed(rng):
    import random, numpy
    if rng is random or isinstance(rng, random.Random):
        return random.Random(0)
    if rng is numpy.random or isinstance(rng, numpy.random.RandomState):
        return numpy.random.RandomState(0)
    return numpy.random.default_rng(0) if isinstance(rng, numpy.random.Generator) else 0
""",
    "_unseeded": """
def _unseeded(rng):
    import random, numpy
    if isinstance(rng, random.Random):
        return random
    if isinstance(rng, numpy.random.RandomState):
        return numpy.random
    return numpy.random.default_rng() if isinstance(rng, numpy.random.Generator) else None
""",
    "_unshuffled": """
def _unshuffled(items):
    import numpy
    return numpy.array(items) if numpy.ndim(items) else numpy.arange(items)
""",
    "_rotated": """
def _rotated(items, rng):
    import numpy
    items = numpy.array(items) if numpy.ndim(items) else numpy.arange(items)
    return numpy.roll(items, int(rng.random() * len(items)), axis=0)
""",
    "_same_along": """
def _same_along(draws, axis):
    import numpy
    if not isinstance(draws, numpy.ndarray) or not draws.ndim or not draws.size:
        return draws
    return draws.take([0], axis).repeat(draws.shape[axis], axis)
""",
    **pytorch_mutants.ADDED_FUNCTIONS,
}


@dataclass(frozen=True)
class Mutant:
    """A copy of the reference with one small change, which the checks ought to catch.

    `before` and `after` are the text of the changed line.
    """

    source: Sources
    path: str  # of the module that is changed
    name: str  # of the function that is changed
    line: int  # in the reference
    before: str
    after: str


@dataclass(frozen=True)
class _Vocabulary:
    """The names that can be swapped into a reference function to make a mutant (a faulty copy)."""

    parameters: list[str]
    generators: set[str]  # the code of each random generator or seed that it is given
    columns: list[str]  # the strings that the module uses as subscripts
    uses_pytorch: bool


def mutants(source: Sources, path: str, functions: Collection[str]) -> Iterator[Mutant]:
    """Yield each distinct mutant: a copy of `source` with one small change to one function.

    `functions` names those to change, which are in the module at `path`.
    """
    module = ast.parse(source[path])
    original = ast.unparse(module)
    seen = {original}
    generators, columns = _generators_in(module), _columns_in(module)
    uses_pytorch = "torch" in frameworks.imported_by(source.values())
    for name, function in definitions(module).items():
        if name not in functions:
            continue
        own = parameters(function)
        given = {code for code in generators if code in own or code.startswith("self.")}
        vocabulary = _Vocabulary(own, given, columns, uses_pytorch)
        for line, text in _changed_modules(module, function, vocabulary):
            if text in seen:
                continue
            seen.add(text)
            pairs = zip(original.split("\n"), text.split("\n"), strict=False)
            before, after = next(pair for pair in pairs if pair[0] != pair[1])
            added = [code for called, code in _ADDED_FUNCTIONS.items() if f"{called}(" in after]
            changed = {**source, path: "\n".join([text, *added])}
            yield Mutant(changed, path, name, line, before, after)


def _changed_modules(
    module: ast.Module, function: ast.FunctionDef, vocabulary: _Vocabulary
) -> Iterator[tuple[int, str]]:
    """Yield `(line number, module source)` for each small bug that can be put into `function`.

    Each source has just one of the bugs, on that line.
    """
    places: list[tuple[ast.AST, str]] = [(function, "body")]
    for statement in function.body:
        for node in ast.walk(statement):
            places += [(node, field) for field in node._fields]
    for node, field in places:
        value = getattr(node, field, None)
        for replaced, changed in _changes(value, vocabulary):
            setattr(node, field, changed)
            text = ast.unparse(module)
            setattr(node, field, value)
            # An operator has no line of its own.
            yield getattr(replaced, "lineno", getattr(node, "lineno", function.lineno)), text


def _changes(value: object, vocabulary: _Vocabulary) -> Iterator[tuple[ast.AST, object]]:
    """Yield mutations of `value`, which is a syntax tree node or a list of nodes.

    Each is a pair: the original node that was changed, and the mutated version of `value`.
    """
    if isinstance(value, list):
        for index, item in enumerate(value):
            for replaced, changed in _changes(item, vocabulary):
                yield replaced, [*value[:index], changed, *value[index + 1 :]]
    elif isinstance(value, ast.AST):
        for changed in (
            *(other() for other in _OPERATORS.get(type(value), ())),
            *_other_values(value, vocabulary),
            *_other_arguments(value),
            *_other_generators(value, vocabulary),
            *_weaker_draws(value, vocabulary),
            *_weaker_shuffles(value),
            *_other_columns(value, vocabulary),
            *_in_place(value),
            *(pytorch_mutants.changes(value) if vocabulary.uses_pytorch else ()),
        ):
            yield value, changed


def _other_values(node: ast.AST, vocabulary: _Vocabulary) -> Iterator[ast.AST]:
    """Yield slightly wrong replacements for one node of a syntax tree.

    For example, `2` becomes `3`, `X.T` becomes `X`, `1:` becomes `:`, and one of the function's
    parameters becomes another.
    """
    match node:
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(number)):
            yield from map(ast.Constant, [number + 1, number - 1])
        case ast.Constant(float(real)):
            yield from map(ast.Constant, [real + 1, real - 1, real * 1.1])
        case ast.Name(name, ast.Load()) if name in vocabulary.parameters:
            yield from (ast.Name(other) for other in vocabulary.parameters if other != name)
        case ast.Attribute(array, "T"):
            yield array
        case ast.Attribute(owner, name) if name in _TWINS:
            yield ast.Attribute(owner, _TWINS[name], node.ctx)
        case ast.Slice(lower, upper) if lower or upper:
            yield ast.Slice()


def _other_arguments(node: ast.AST) -> Iterator[ast.AST]:
    """Yield copies of a call with two neighbouring arguments swapped, or one keyword dropped."""
    if not isinstance(node, ast.Call):
        return
    for index in range(len(node.args) - 1):
        swapped = copy.copy(node)
        swapped.args = list(node.args)
        swapped.args[index : index + 2] = node.args[index + 1], node.args[index]
        yield swapped
    for dropped in node.keywords:
        kept = [keyword for keyword in node.keywords if keyword is not dropped]
        yield ast.Call(node.func, node.args, kept)


def _other_generators(node: ast.AST, vocabulary: _Vocabulary) -> Iterator[ast.AST]:
    """Yield changed versions of a node, in which random numbers use a fixed seed or no seed."""
    match node:
        case ast.Name(ctx=ast.Load()) | ast.Attribute(ctx=ast.Load()) if (
            ast.unparse(node) in vocabulary.generators
        ):
            yield _expression("_fixed_seed({})", node)
            yield _expression("_unseeded({})", node)
        case ast.Attribute(owner, method) if method in _DRAWS | _SHUFFLES:
            if ast.unparse(owner) in _GLOBAL_GENERATORS:
                yield ast.Attribute(_expression("_fixed_seed({})", owner), method)
        case ast.Call(ast.Attribute(attr="default_rng" | "RandomState"), [], []):
            yield ast.Call(node.func, [ast.Constant(0)], [])


def _weaker_draws(node: ast.AST, vocabulary: _Vocabulary) -> Iterator[ast.AST]:
    """Yield faulty versions of a call that draws a random array, to test the checks with.

    In one version every row repeats the first row, and in the other every column repeats the first
    column. Yield nothing if `node` is not such a call.
    """
    if not isinstance(node, ast.Call):
        return
    arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
    if isinstance(node.func, ast.Attribute):
        is_random = node.func.attr in _DRAWS
    else:  # It may be one of the author's functions, which draws with the generator it is passed.
        is_random = any(ast.unparse(argument) in vocabulary.generators for argument in arguments)
    if is_random and arguments:
        yield _expression("_same_along({}, axis=0)", node)
        yield _expression("_same_along({}, axis=-1)", node)


def _weaker_shuffles(node: ast.AST) -> Iterator[ast.AST]:
    """Yield faulty versions of code that shuffles: one does nothing, and one only rotates.

    Yield nothing if `node` is not a shuffle.
    """
    match node:
        case ast.Call(ast.Attribute(rng, "permutation" | "permuted"), [items]):
            yield _expression("_unshuffled({})", items)
            yield _expression("_rotated({}, {})", items, rng)
        case ast.Expr(ast.Call(ast.Attribute(rng, "shuffle"), [items])):
            yield ast.Pass()
            code = ast.unparse(items)
            yield ast.parse(f"{code}[:] = _rotated({code}, {ast.unparse(rng)})").body[0]


def _other_columns(node: ast.AST, vocabulary: _Vocabulary) -> Iterator[ast.AST]:
    """Yield copies of a list of strings, such as `["age", "mass"]`, with one added or removed.

    The added strings are the column names in `vocabulary`. Yield nothing if `node` is not a list of
    strings.
    """
    if not isinstance(node, ast.List):
        return
    names = [item.value if isinstance(item, ast.Constant) else None for item in node.elts]
    if not names or not all(isinstance(name, str) for name in names):
        return
    for column in vocabulary.columns:
        if column not in names:
            yield ast.List([*node.elts, ast.Constant(column)])
    if len(names) > 1:
        for dropped in node.elts:
            yield ast.List([item for item in node.elts if item is not dropped])


def _in_place(node: ast.AST) -> Iterator[ast.AST]:
    """Yield faulty versions of `node` that change an array in place instead of making a new one.

    For example, `x.copy()` becomes `x`, and `x = x - step` becomes `x -= step`.
    """
    match node:
        case ast.Assign([ast.Name(name) as target], ast.BinOp(ast.Name(left), operator, right)):
            if name == left:
                yield ast.AugAssign(target, operator, right)
        case ast.Call(ast.Attribute(original, "copy"), []):
            yield original
        case ast.Call(ast.Attribute(attr="copy" | "deepcopy"), [original]):
            yield original
        case ast.Call(ast.Attribute(numpy, "array"), [ast.Name(), *_]):
            yield ast.Call(ast.Attribute(numpy, "asarray"), node.args, node.keywords)


def _generators_in(module: ast.Module) -> set[str]:
    """Return the text of each expression that the module uses as a random generator or a seed.

    The names "rng", "random_state" and "seed" are always included.
    """
    found = set(_GENERATOR_NAMES)
    for node in ast.walk(module):
        match node:
            case ast.Call(ast.Attribute(owner, method)) if method in _DRAWS | _SHUFFLES:
                found.add(ast.unparse(owner))
            case ast.Call(ast.Attribute(attr=maker), [seed]) if maker in _SEEDED_BY_ARGUMENT:
                found.add(ast.unparse(seed))
            case ast.keyword(name, value) if name in _GENERATOR_NAMES:
                found.add(ast.unparse(value))
    return found


def _columns_in(module: ast.Module) -> list[str]:
    """List the strings that a module uses as subscripts, as in `table["mass"]`."""
    found = set()
    for node in ast.walk(module):
        match node:
            case ast.Subscript(slice=ast.Constant(str(name))):
                found.add(name)
    return sorted(found)


def _expression(template: str, *parts: ast.AST) -> ast.expr:
    """Parse `template` as an expression, with each `{}` replaced by the next node in `parts`."""
    return ast.parse(template.format(*map(ast.unparse, parts)), mode="eval").body
