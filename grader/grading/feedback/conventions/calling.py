"""Lists the ways in which a function might take the stub's arguments, or give its results."""

import ast
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from grader.checks.convention import Convention
from grader.checks.signature import Signature
from grader.submission.compiled import Compiled
from grader.submission.definition import Definition
from grader.submission.locate import likeness
from grader.submission.naming import squashed
from grader.values.tensors import TensorData

_MOST_PARAMETERS = 7
_MOST_GLOBALS = 3
_MOST_GUESSED = 4  # functions, for a parameter that takes one
_MOST_ORDERS = 130
_MOST_CHANGES = 3  # of form, at once
_MATRIX = re.compile(r"\b(asmatrix|matrix|mat)\(")
_TRANSPOSED_FACTOR = re.compile(r"\.T\)? *\*(?!\*)|(?<!\*)\* *\w+\.T\b")  # as in `a * b.T`
_OF_TABLES = {"values", "to_numpy", "iloc", "loc", "columns", "index", "apply", "drop", "insert"}

ArrayType = Literal["arrays", "matrices", "tables"]
Forms = tuple[tuple[int, Convention], ...]  # each with the position of its argument


def _has_dimensions(value: Any, count: int) -> bool:
    """Say whether a value is an array of real numbers, not empty, with this many dimensions."""
    is_numbers = isinstance(value, np.ndarray) and value.dtype.kind in "fiu"
    return is_numbers and value.size > 0 and value.ndim == count


def _for_arrays(change: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Return a version of `change` that alters only non-empty arrays, and no other value."""

    def changed(value: Any) -> Any:
        is_array = isinstance(value, np.ndarray) and value.ndim and value.size
        return change(value) if is_array else value

    return changed


def _counted_from_zero(value: Any) -> Any:
    """Convert an array or list of labels that start at 1 to an array of labels that start at 0.

    Return None unless every entry is a whole number of at least 1.
    """
    if isinstance(value, list) and all(type(item) is int for item in value):
        value = np.array(value)
    if not (isinstance(value, np.ndarray) and value.dtype.kind in "fiu" and value.ndim):
        return None
    return value - 1 if (value >= 1).all() and (value % 1 == 0).all() else None


# These are habits from other languages' arrays, which a learner may bring to any course.
COLUMN = Convention(
    "expect {} to be 1-D, and not a 2-D array of one column",
    argument=_for_arrays(lambda vector: vector.reshape(-1, 1)),
    when=lambda value: _has_dimensions(value, 1),
)
ROW = Convention(
    "expect {} to be 1-D, and not a 2-D array of one row",
    argument=_for_arrays(lambda vector: vector.reshape(1, -1)),
    when=lambda value: _has_dimensions(value, 1),
)
_FROM_ONE = (
    Convention(
        "count the labels in {} from 0, and not from 1",
        argument=_for_arrays(lambda vector: vector + 1),
        when=lambda value: (
            _has_dimensions(value, 1) and value.dtype.kind != "f" and not value.min()
        ),
    ),
    Convention("count the {} that it returns from 0, and not from 1", result=_counted_from_zero),
)
_TRANSPOSED = (
    Convention(
        "expect {} the other way round: its rows are what you take for its columns",
        argument=_for_arrays(lambda matrix: matrix.T.copy()),
        when=lambda value: _has_dimensions(value, 2),
    ),
    Convention(
        "return {} transposed, with its rows as its columns",
        result=lambda matrix: matrix.T,
        when=lambda value: _has_dimensions(value, 2),
    ),
)


def with_built_in(declared: Sequence[Convention]) -> list[Convention]:
    """Return the built-in conventions and the assignment's `declared` ones, in the order to try."""
    return [COLUMN, ROW, *_FROM_ONE, *declared, *_TRANSPOSED]


class Argument(NamedTuple):
    """Says which value to pass for one parameter of a student's function.

    The student's parameters may differ from the stub's. If the stub's function would get the
    arguments `args`, pass `args[position]`. If `axis` is set, pass `args[position].shape[axis]`
    instead. If `piece` is set, pass that piece of what a convention makes of the argument. If
    `function` is set, pass the student's own function of that name.
    """

    position: int
    axis: int | None = None
    piece: int | None = None
    function: str = ""


Globals = tuple[tuple[str, Argument], ...]  # each with the name of the global that is set to it


@dataclass(frozen=True)
class Calling:
    """One way to pass arguments to a student's function whose parameters are not the stub's.

    For example, the arguments may be reordered, converted, or assigned to global variables.
    """

    count: int  # of the stub's arguments that go by position; the rest are passed as they are
    parameters: tuple[Argument, ...]  # what each of the learner's parameters is given
    globals: Globals = ()
    forms: Forms = ()
    arrays_as: ArrayType = "arrays"

    @property
    def is_in_order(self) -> bool:
        """Whether the student's function takes the stub's parameters, in the same order."""
        return self.parameters == _first(self.count)

    @property
    def changes(self) -> int:
        """The number of adjustments that this way of calling makes to the stub's usual call.

        Count one for each global that it sets, one for each conversion of an argument's form, and
        one if it passes arrays as another type. Reordering the arguments does not count.
        """
        count = len(self.globals) + len(self.forms)
        return count if self.arrays_as == "arrays" else count + 1

    @property
    def is_plain(self) -> bool:
        """Whether the student's function gets the stub's arguments, unchanged and in order."""
        return self.is_in_order and not self.changes

    @property
    def is_far_fetched(self) -> bool:
        """Whether this way of calling the function is a guess that only right answers can confirm.

        That is so if it passes arrays as `np.matrix`, or supplies an array's length or a function.
        Such a call often runs without error even when the student did not intend it.
        """
        makes_one_up = any(given.axis is not None or given.function for given in self.parameters)
        return self.arrays_as == "matrices" or makes_one_up or bool(self.size_globals)

    @property
    def passed_on(self) -> set[int]:
        """The positions of the stub's arguments that reach the function in some form."""
        given = [*self.parameters, *(argument for _, argument in self.globals)]
        return {one.position for one in given if one.axis is None and not one.function}

    @property
    def own_functions(self) -> tuple[tuple[int, str], ...]:
        """The student's own functions that are passed as arguments, each with its position."""
        return tuple(
            (i, given.function) for i, given in enumerate(self.parameters) if given.function
        )

    @property
    def size_globals(self) -> set[str]:
        """The names of the student's globals that are set to an array's length for the call.

        For example, a global `m` may be set to the number of rows of the argument `X`.
        """
        return {name for name, given in self.globals if given.axis is not None}

    def arguments(self, stubs: list[Any]) -> list[Any]:
        """Convert a call's arguments from the stub's order and form to the student's.

        `stubs` holds the argument values in the stub's order. The returned list ends with any
        values that are to be assigned to the student's global variables.
        """
        changes = {position: convention.argument for position, convention in self.forms}

        def value(given: Argument) -> Any:
            if given.function:  # The worker puts it in.
                return None
            argument = stubs[given.position]
            if given.axis is not None:
                return np.shape(argument)[given.axis]
            change = changes.get(given.position)
            changed = change(argument) if change else argument
            return changed if given.piece is None else changed[given.piece]

        for_globals = [value(given) for _, given in self.globals]
        return [*map(value, self.parameters), *stubs[self.count :], *for_globals]


def callings(
    signature: Signature, compiled: Compiled, example: Sequence[Any], declared: Sequence[Convention]
) -> Iterator[Calling]:
    """Yield ways to call a student's function, in case its parameters differ from the stub's.

    Each way may reorder or convert the arguments, and the smallest changes come first. `example`
    holds one case's arguments, and `declared` holds the conventions that the author declared.
    """
    count = _count_by_position(signature)
    stubs, example = list(signature.parameters[:count]), example[:count]
    sizes = _sizes(example)
    learners = _parameters_to_fill(compiled, signature, count, count)
    orders = _orders(
        stubs, learners, [*_first(count)], sizes, functions_passed(compiled.definition)
    )
    plain = []
    for order in itertools.islice(orders, _MOST_ORDERS):
        for from_globals in _globals_to_set(stubs, compiled, order, sizes):
            plain.append(Calling(count, order, from_globals))
    plain.sort(key=lambda calling: calling.changes)
    yield from (calling for calling in plain if not calling.is_far_fetched)
    yield from _in_pieces(signature, compiled, example, declared)
    yield from (calling for calling in plain if calling.is_far_fetched)
    # Tensors have one layout that everybody is taught. Code that suits another has a wrong `dim`.
    has_tensors = any(isinstance(value, TensorData) for value in example)
    forms_to_try = declared if has_tensors else with_built_in(declared)
    for forms, arrays_as in _other_forms(example, forms_to_try):
        if has_tensors and (arrays_as != "arrays" or any(f not in declared for _, f in forms)):
            continue
        # The same change to two arguments may cancel out, and make wrong work look right.
        authors = [convention for _, convention in forms if convention in declared]
        if len(set(authors)) < len(authors):
            continue
        if _is_written_for(arrays_as, compiled):
            for calling in plain:
                yield replace(calling, forms=forms, arrays_as=arrays_as)


def _is_written_for(arrays_as: ArrayType, compiled: Compiled) -> bool:
    """Say whether a student's code shows any sign of being written for this type of array.

    Without one, code that `np.matrix` would put right has an ordinary slip, such as `*` for `@`.
    """
    if arrays_as == "tables":
        return bool(compiled.attributes & _OF_TABLES)
    if arrays_as == "matrices":
        lines = compiled.definition.module.source.lines
        return any(map(_TRANSPOSED_FACTOR.search, lines)) or names_matrices(compiled.definition)
    return True


def names_matrices(definition: Definition) -> bool:
    """Say whether the file that holds a function makes an `np.matrix` anywhere."""
    return any(map(_MATRIX.search, definition.module.source.lines))


def _in_pieces(
    signature: Signature, compiled: Compiled, example: Sequence[Any], declared: Sequence[Convention]
) -> Iterator[Calling]:
    """Yield the ways to call a function that takes one of the stub's arguments in pieces.

    Another argument may be in a declared form as well.
    """
    count, functions = len(example), functions_passed(compiled.definition)
    stubs = list(signature.parameters[:count])
    applying = []
    for (position, value), form in itertools.product(enumerate(example), declared):
        if form.argument and form.applies_to(value):
            applying.append((position, form))
    for position, form in applying:
        wanted = count + form.pieces - 1 + len(functions)
        learners = _parameters_to_fill(compiled, signature, count, wanted)
        is_taken_whole = Argument(position) in [_named(name, stubs) for name in learners]
        if form.pieces == 1 or is_taken_whole or len(learners) < wanted:
            continue
        arguments = list(_first(count))
        arguments[position : position + 1] = [
            Argument(position, piece=i) for i in range(form.pieces)
        ]
        others = [(one,) for one in applying if one[0] != position and one[1].pieces == 1]
        for order in itertools.islice(
            _orders(stubs, learners, arguments, [], functions), _MOST_ORDERS
        ):
            if sum(given.piece is not None for given in order) == form.pieces:
                for other in (*others, ()):
                    yield Calling(count, order, forms=((position, form), *other))


def functions_passed(definition: Definition) -> dict[str, list[str]]:
    """Map each parameter that a function calls to the student's own functions that it may be given.

    If the file calls the function, that is what its last call passes. Otherwise it is the few
    functions whose names are most like the parameter's.
    """
    function, module = definition.function, definition.module
    if function is None or definition.method:
        return {}
    called = {ast.unparse(node.func) for node in ast.walk(function) if isinstance(node, ast.Call)}
    others = [name for name in module.functions if name != definition.name]
    found = {}
    for name in definition.parameters:
        if name in called and others:
            found[name] = sorted(others, key=lambda other: -likeness(other, [name]))[:_MOST_GUESSED]
    for statement in module.statements if found else ():
        for node in ast.walk(statement):
            if isinstance(node, ast.Call) and ast.unparse(node.func) == definition.name:
                for name, given in zip(definition.parameters, node.args, strict=False):
                    if name in found and ast.unparse(given) in others:
                        found[name] = [ast.unparse(given)]
    return found


def _first(count: int) -> tuple[Argument, ...]:
    return tuple(map(Argument, range(count)))


def _count_by_position(signature: Signature) -> int:
    """Count the stub's leading parameters, stopping at the first optional or keyword one."""
    for position, name in enumerate(signature.parameters):
        if name in signature.keywords or signature.takes[position] in signature.optional:
            return position
    return len(signature.parameters)


def _parameters_to_fill(
    compiled: Compiled, signature: Signature, count: int, wanted: int
) -> list[str]:
    """List the parameters of the student's function that must be given positional arguments.

    `count` is the number of positional arguments that the task normally passes. Parameters with
    defaults are listed too, until there are `wanted` in all.
    """
    definition = compiled.definition
    function = definition.function or getattr(definition.statement, "value", None)
    if not isinstance(function, ast.FunctionDef | ast.Lambda):
        return list(signature.parameters[:count])
    names = [parameter.arg for parameter in (*function.args.posonlyargs, *function.args.args)]
    if function.args.vararg and len(names) <= count:
        return list(signature.parameters[:count])
    required = len(names) - len(function.args.defaults)
    if definition.method:
        names, required = names[1:], required - 1
    by_name = signature.parameters[count:]
    for position, name in enumerate(names):  # One with the stub's name is meant to be given.
        if name in signature.parameters[:count]:
            wanted = max(wanted, position + 1)
    return [name for name in names[: max(required, wanted)] if name not in by_name]


def _orders(
    stubs: list[str],
    learners: list[str],
    arguments: list[Argument],
    sizes: list[Argument],
    functions: dict[str, list[str]],
) -> Iterator[tuple[Argument, ...]]:
    """Yield each way to fill the student's parameters, as a tuple of one Argument for each.

    `stubs` are the stub's parameter names, and `learners` are the student's. A name that is in both
    lists always gets the argument of that name, and the other `arguments` are tried in every order.
    If the student has more parameters than that, those in `functions` get the student's own
    functions, and array lengths from `sizes` make up the number.
    """
    if len(learners) <= len(arguments):
        functions = {}
    if len(learners) - len(functions) > _MOST_PARAMETERS:
        return
    fixed: dict[int, Argument] = {}
    for position, name in enumerate(learners):
        named = _named(name, stubs)
        if named and named not in fixed.values():
            fixed[position] = named
    called = [position for position, name in enumerate(learners) if name in functions]
    free = [position for position in range(len(learners)) if position not in (*fixed, *called)]
    left = [argument for argument in arguments if argument not in fixed.values()]
    for extra in itertools.combinations(sizes, max(0, len(free) - len(left))):
        for chosen in itertools.permutations([*left, *extra], len(free)):
            given = fixed | dict(zip(free, chosen, strict=True))
            for names in itertools.product(*(functions[learners[one]] for one in called)):
                for position, name in zip(called, names, strict=True):
                    given[position] = Argument(0, function=name)
                if len(set(names)) == len(names):
                    yield tuple(given[position] for position in range(len(learners)))


def _globals_to_set(
    stubs: list[str], compiled: Compiled, order: tuple[Argument, ...], sizes: list[Argument]
) -> Iterator[Globals]:
    """Yield trial settings for the globals that a student's function reads in place of parameters.

    Each setting is a tuple of (global's name, argument) pairs, where the argument is one of the
    call's own or an array length from `sizes`. `stubs` are the stub's parameter names. `order`
    lists the arguments that the student's function already takes as parameters.
    """
    module, every = compiled.definition.module, _first(len(stubs))
    unused = [argument for argument in every if argument not in order]
    options = []
    for name in _globals_read(compiled):
        named = _named(name, stubs)
        if module.is_data(name):
            possible = [named] if named else [*unused, *sizes, *every]
        elif named and named in unused and name not in module.bindings:
            possible = [named]
        else:  # An undefined name is more likely misspelt.
            possible = []
        if possible:
            options.append([None, *((name, given) for given in dict.fromkeys(possible))])
    for chosen in itertools.islice(itertools.product(*options[:_MOST_GLOBALS]), _MOST_ORDERS):
        yield tuple(filter(None, chosen))


def _globals_read(compiled: Compiled) -> list[str]:
    """List the global names that are read inside a program's functions and classes."""
    module, found = compiled.definition.module, set()
    for name in compiled.names.get(module.path, ()):
        statement = module.bindings.get(name)
        if statement and not module.is_data(name):
            found |= module.uses(statement).names
    return sorted(found)


def _named(name: str, stubs: list[str]) -> Argument | None:
    """Return an `Argument` holding the position of `name` in `stubs`, or None if it is absent.

    `stubs` lists the stub's parameter names. If none is exactly `name`, accept one that differs
    only in letter case or underscores, provided that there is just one.
    """
    if name in stubs:
        return Argument(stubs.index(name))
    alike = [position for position, stub in enumerate(stubs) if squashed(stub) == squashed(name)]
    return Argument(alike[0]) if len(alike) == 1 else None


def _sizes(example: Sequence[Any]) -> list[Argument]:
    """List up to three axes of the arrays in `example`, each with a different length.

    `example` holds one case's arguments. Each axis is given as `Argument(position, axis)`, where
    `position` is the array's index in `example`.
    """
    sizes: dict[int, Argument] = {}
    arrays = [(i, value) for i, value in enumerate(example) if isinstance(value, np.ndarray)]
    for position, array in sorted(arrays, key=lambda pair: -pair[1].ndim):
        for axis, length in enumerate(array.shape):
            sizes.setdefault(length, Argument(position, axis))
    return list(sizes.values())[:3]


def _other_forms(
    example: Sequence[Any], conventions: Sequence[Convention]
) -> Iterator[tuple[Forms, ArrayType]]:
    """Yield other forms in which a student's function might expect the arguments in `example`.

    Each item is a pair. Its first half lists conversions as `(argument position, conversion)`, such
    as turning argument 0 from a vector into a column. Its second half is the type to give all
    arrays: "arrays", "tables" or "matrices". Simpler forms come first.
    """
    by_argument = []
    for position, value in enumerate(example):
        whole = [form for form in conventions if form.argument and form.pieces == 1]
        applying = [form for form in whole if form.applies_to(value)]
        if applying:
            by_argument.append([(position, form) for form in applying])
    if not by_argument:
        return
    vectors = [position for position, value in enumerate(example) if COLUMN.applies_to(value)]
    for change in itertools.chain(*by_argument):
        yield (change,), "arrays"
    if len(vectors) > 1:
        yield tuple((position, COLUMN) for position in vectors), "arrays"
    yield (), "tables"
    either_way = [[(position, COLUMN), (position, ROW)] for position in vectors[:_MOST_CHANGES]]
    for forms in itertools.product(*either_way):
        yield forms, "matrices"
    for count in range(2, _MOST_CHANGES + 1):
        for chosen in itertools.combinations(by_argument, count):
            for forms in itertools.product(*chosen):
                yield forms, "arrays"
