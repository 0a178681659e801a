"""The ways in which a function might be handed the stub's arguments."""

import ast
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from grader.checks.signature import Signature
from grader.grading.feedback.conventions.forms import Form, forms_of, given_as
from grader.submission.compiled import Compiled
from grader.submission.naming import squashed

_MOST_PARAMETERS = 7
_MOST_GLOBALS = 3
_MOST_MATCHINGS = 130
_MOST_CHANGES = 3  # of form, at once
_OF_TABLES = {"values", "to_numpy", "iloc", "loc", "columns", "index", "apply", "drop", "insert"}


class Source(NamedTuple):
    """One of the stub's arguments, by position; or its length along an axis."""

    argument: int
    axis: int | None = None


@dataclass(frozen=True)
class Calling:
    count: int  # of the stub's arguments that go by position; the rest are passed as they are
    parameters: tuple[Source, ...]
    globals: tuple[tuple[str, Source], ...] = ()
    forms: tuple[tuple[int, Form], ...] = ()  # by argument
    arrays_as: Literal["arrays", "matrices", "tables"] = "arrays"

    @property
    def is_in_order(self) -> bool:
        return self.parameters == tuple(map(Source, range(self.count)))

    @property
    def changes(self) -> int:
        return len(self.globals) + len(self.forms) + (self.arrays_as != "arrays")

    @property
    def is_far_fetched(self) -> bool:
        """Nearly any code can be made to run so. Only right answers speak for it."""
        sources = [*self.parameters, *(source for _, source in self.globals)]
        return self.arrays_as == "matrices" or any(one.axis is not None for one in sources)

    def arguments(self, given: list[Any]) -> list[Any]:
        """With the values for the globals last."""
        forms = dict(self.forms)

        def value(source: Source) -> Any:
            argument = given[source.argument]
            if source.axis is not None:
                return np.shape(argument)[source.axis]
            return given_as(forms.get(source.argument, Form.AS_IS), argument)

        by_name = given[self.count :]
        return [*map(value, self.parameters), *by_name, *(value(s) for _, s in self.globals)]


def callings(signature: Signature, compiled: Compiled, example: Sequence[Any]) -> Iterator[Calling]:
    """Those that change the least come first. `example` holds one case's arguments."""
    by_name = [
        p in signature.keywords or t in signature.optional
        for p, t in zip(signature.parameters, signature.takes, strict=True)
    ]
    count = by_name.index(True) if any(by_name) else len(by_name)
    ours, example = list(signature.parameters[:count]), example[:count]
    sizes = _sizes(example)
    matchings = list(
        itertools.islice(
            _matchings(ours, _positional(compiled, signature, count), sizes), _MOST_MATCHINGS
        )
    )
    plain = [
        Calling(count, matching, from_globals)
        for matching in matchings
        for from_globals in _from_globals(ours, compiled, matching, sizes)
    ]
    plain.sort(key=lambda calling: calling.changes)
    yield from plain
    for forms, arrays_as in _other_forms(example):
        with_ones = [form for _, form in forms if form in (Form.WITH_ONES, Form.WITHOUT_ONES)]
        if len(with_ones) < 2 and (arrays_as != "tables" or compiled.attributes & _OF_TABLES):
            yield from (replace(calling, forms=forms, arrays_as=arrays_as) for calling in plain)


def _positional(compiled: Compiled, signature: Signature, count: int) -> list[str]:
    """The parameters that have to be given something."""
    definition = compiled.definition
    function = definition.function or getattr(definition.statement, "value", None)
    if not isinstance(function, ast.FunctionDef | ast.Lambda) or function.args.vararg:
        return list(signature.parameters[:count])
    names = [one.arg for one in (*function.args.posonlyargs, *function.args.args)]
    required = len(names) - len(function.args.defaults)
    if definition.method:
        names, required = names[1:], required - 1
    return [
        name for name in names[: max(required, count)] if name not in signature.parameters[count:]
    ]


def _matchings(
    ours: list[str], theirs: list[str], sizes: list[Source]
) -> Iterator[tuple[Source, ...]]:
    """A parameter that has the name of one of the stub's is taken to be that one."""
    if len(theirs) > _MOST_PARAMETERS:
        return
    fixed: dict[int, Source] = {}
    for position, name in enumerate(theirs):
        source = _named(name, ours)
        if source and source not in fixed.values():
            fixed[position] = source
    free = [position for position in range(len(theirs)) if position not in fixed]
    left = [source for source in map(Source, range(len(ours))) if source not in fixed.values()]
    spare = max(0, len(free) - len(left))
    for extra in itertools.combinations(sizes, spare):
        for chosen in itertools.permutations([*left, *extra], len(free)):
            sources = fixed | dict(zip(free, chosen, strict=True))
            yield tuple(sources[position] for position in range(len(theirs)))


def _from_globals(
    ours: list[str], compiled: Compiled, matching: tuple[Source, ...], sizes: list[Source]
) -> Iterator[tuple[tuple[str, Source], ...]]:
    module, options = compiled.definition.module, []
    unused = [source for source in map(Source, range(len(ours))) if source not in matching]
    for name in _globals_read(compiled):
        named = _named(name, ours)
        if module.is_data(name):
            sources = [named] if named else [*unused, *sizes, *map(Source, range(len(ours)))]
        else:  # Otherwise it is more likely misspelt.
            sources = [named] if named in unused and name not in module.bindings else []
        if sources:
            options.append([None, *((name, source) for source in dict.fromkeys(sources) if source)])
    for chosen in itertools.islice(itertools.product(*options[:_MOST_GLOBALS]), _MOST_MATCHINGS):
        yield tuple(filter(None, chosen))


def _globals_read(compiled: Compiled) -> list[str]:
    """By its functions, and not only by the statements that work those globals out."""
    module, found = compiled.definition.module, set()
    for name in compiled.names.get(module.path, ()):
        statement = module.bindings.get(name)
        if statement and not module.is_data(name):
            found |= module.uses(statement).names
    return sorted(found)


def _named(name: str, ours: list[str]) -> Source | None:
    if name in ours:
        return Source(ours.index(name))
    alike = [position for position, one in enumerate(ours) if squashed(one) == squashed(name)]
    return Source(alike[0]) if len(alike) == 1 else None


def _sizes(example: Sequence[Any]) -> list[Source]:
    sizes: dict[int, Source] = {}
    arrays = [(i, value) for i, value in enumerate(example) if isinstance(value, np.ndarray)]
    for position, array in sorted(arrays, key=lambda pair: -pair[1].ndim):
        for axis, length in enumerate(array.shape):
            sizes.setdefault(length, Source(position, axis))
    return list(sizes.values())[:3]


def _other_forms(example: Sequence[Any]) -> Iterator[tuple[tuple[tuple[int, Form], ...], Any]]:
    options = [
        [(position, form) for form in forms_of(value)] for position, value in enumerate(example)
    ]
    arrays = [one for one in options if one]
    vectors = [one[:2] for one in arrays if one[0][1] is Form.COLUMN]
    if not arrays:
        return
    yield from (((change,), "arrays") for one in arrays for change in one)
    if len(vectors) > 1:
        yield tuple(one[0] for one in vectors), "arrays"
    yield (), "tables"
    yield from ((forms, "matrices") for forms in itertools.product(*vectors[:_MOST_CHANGES]))
    for count in range(2, _MOST_CHANGES + 1):
        for chosen in itertools.combinations(arrays, count):
            yield from ((forms, "arrays") for forms in itertools.product(*chosen))
