"""Says exactly what to change, so that work under another convention meets the stub's."""

from collections.abc import Iterator

from grader.grading.feedback.conventions.calling import Source
from grader.grading.feedback.conventions.convention import Convention
from grader.grading.feedback.conventions.forms import Form
from grader.grading.feedback.conventions.matching import Match
from grader.submission.definition import Definition

_OTHER_ARRAYS = {
    "matrices": "expect plain arrays and not `np.matrix`: vectors are 1-D, `*` goes entry by "
    "entry, and the matrix product is `@`",
    "tables": "expect NumPy arrays and not pandas tables: they have no `.values` or `.iloc`",
}


def changes(match: Match, expected: Definition | None) -> list[str]:
    """`expected` is what has the stub's name, if anything has."""
    convention = match.convention
    return [*_of_name(convention, expected), *_of_arguments(convention), *_of_results(match)]


def is_only_lacking(match: Match) -> bool:
    """The checks themselves say when a result is missing."""
    calling = match.convention.calling
    return bool(match.lacking) and calling.is_in_order and not calling.changes


def advice(match: Match, to_change: list[str]) -> str:
    listed = "; ".join([*to_change[:-1], "and " * (len(to_change) > 1) + to_change[-1]])
    if not match.is_right:
        return f"To be called as the stub is, your function has to change: {listed}."
    scope = (
        " for " + " and ".join(f"`{part}`" for part in sorted(match.right)) if match.lacking else ""
    )
    return f"Your mathematics is right{scope}, but the marks need this change: {listed}."


def _of_name(convention: Convention, expected: Definition | None) -> Iterator[str]:
    own, signature = convention.compiled.definition, convention.signature
    if expected and expected.statement is own.statement and expected.method == own.method:
        return
    is_method = expected and expected.statement is own.statement
    old, new = (
        (own.method[0], signature.method[0])
        if is_method
        else (own.name, signature.owner or signature.name)
    )
    place = own.place if is_method else own.module.source.place(own.statement.lineno)
    unwritten = (
        f", in place of the unwritten `{new}`"
        if expected and (expected.function or not is_method)
        else ""
    )
    yield f"rename `{old}` ({place}) to `{new}`{unwritten}"


def _of_arguments(convention: Convention) -> Iterator[str]:
    calling, ours, own = (
        convention.calling,
        convention.signature.parameters,
        convention.compiled.definition,
    )
    theirs = dict(zip(calling.parameters, own.parameters, strict=False))
    names = [theirs.get(Source(position), name) for position, name in enumerate(ours)]
    if not calling.is_in_order:
        is_complete = sorted(calling.parameters, key=str) == sorted(
            map(Source, range(calling.count)), key=str
        )
        opening = "put its parameters in the order" if is_complete else "give it the parameters"
        yield f"{opening} `({', '.join(names)})`"
    for source, name in theirs.items():
        if source.axis is not None:
            yield f"work out `{name}` inside it, from `{names[source.argument]}`"
    for name, source in calling.globals:
        setter = own.module.bindings.get(name)
        where = f" ({own.module.source.place(setter.lineno)})" if setter else ""
        verb = "use" if source.axis is None else f"work out `{name}` from"
        argument = names[source.argument]
        yield f"{verb} the argument `{argument}`, instead of reading the global `{name}`{where}"
    if calling.arrays_as != "arrays":
        yield _OTHER_ARRAYS[calling.arrays_as]
        return
    by_form: dict[Form, list[str]] = {}
    for position, form in calling.forms:
        by_form.setdefault(form, []).append(f"`{names[position]}`")
    yield from (form.value.format(" and ".join(some)) for form, some in by_form.items())


def _of_results(match: Match) -> Iterator[str]:
    convention, returned = match.convention, match.convention.signature.returned
    ending = f"`return {', '.join(returned)}`"
    for part, pick in convention.picks.items():
        if pick.form is Form.FROM_ONE:
            yield f"count the `{part}` that it returns from 0, and not from 1"
        elif pick.form is Form.TRANSPOSED:
            yield f"return `{part}` transposed, with its rows as its columns"
    if second := convention.second:
        parts, other = (
            " and ".join(f"`{part}`" for part in second.picks),
            second.compiled.definition,
        )
        source = f"your `{other.title}` ({other.place})"
        yield f"have it get {parts} by calling {source}, and end with {ending}"
    elif match.lacking:
        yield f"have it also return {' and '.join(f'`{part}`' for part in match.lacking)}: {ending}"
    elif len(returned) == 1 and any(pick.index is not None for pick in convention.picks.values()):
        yield f"return `{returned[0]}` alone, with nothing beside it"
    elif any((pick.index or 0) >= len(returned) for pick in convention.picks.values()):
        yield f"return only {len(returned)} results, in this order: {ending}"
    elif len(returned) > 1 and any(
        pick.index != returned.index(part) for part, pick in convention.picks.items()
    ):
        yield f"return its results in the stub's order: {ending}"
