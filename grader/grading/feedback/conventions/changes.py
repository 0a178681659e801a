"""Puts into words what a student must change for their function to meet the stub."""

from collections.abc import Iterator

from grader.checks.convention import Convention
from grader.grading.feedback.conventions.adapter import Adapter
from grader.grading.feedback.conventions.calling import Argument
from grader.submission.definition import Definition
from grader.submission.naming import split_name

_OTHER_ARRAYS = {
    "matrices": "expect plain arrays and not `np.matrix`: vectors are 1-D, `*` goes entry by "
    "entry, and the matrix product is `@`",
    "tables": "expect NumPy arrays and not pandas tables: they have no `.values` or `.iloc`",
}


def changes_for(adapter: Adapter, with_stubs_name: Definition | None) -> str:
    """Join into one phrase the changes that would make the student's function match the stub.

    If the student also has a definition under the name that the stub uses, `with_stubs_name` is
    that definition. Return "" if nothing needs to change.
    """
    changes = [*_of_name(adapter, with_stubs_name), *_of_arguments(adapter), *_of_results(adapter)]
    if len(changes) < 2:
        return "".join(changes)
    return f"{'; '.join(changes[:-1])}; and {changes[-1]}"


def _of_name(adapter: Adapter, with_stubs_name: Definition | None) -> Iterator[str]:
    own, signature = adapter.definition, adapter.signature
    if with_stubs_name and with_stubs_name.statement is own.statement:
        if with_stubs_name.method == own.method:
            return
        old, new, place = own.method[0], signature.method[0], own.place
        is_taken = with_stubs_name.function is not None
    else:
        old, new = own.name, split_name(signature.owner or signature.name)[1]
        place = own.module.source.place(own.statement.lineno)
        is_taken = with_stubs_name is not None
    unwritten = f", in place of the unwritten `{new}`" if is_taken else ""
    yield f"rename `{old}` ({place}) to `{new}`{unwritten}"


def _of_arguments(adapter: Adapter) -> Iterator[str]:
    calling, module = adapter.calling, adapter.definition.module
    learners = dict(zip(calling.parameters, adapter.definition.parameters, strict=False))
    # Each of the stub's parameters, by the learner's name for it if they have one.
    names = [
        learners.get(Argument(position), name)
        for position, name in enumerate(adapter.signature.parameters)
    ]
    if not calling.is_in_order:
        stubs = set(map(Argument, range(calling.count)))
        has_the_same = set(calling.parameters) == stubs
        opening = "put its parameters in the order" if has_the_same else "give it the parameters"
        yield f"{opening} `({', '.join(names)})`"
    for given, name in learners.items():
        if given.axis is not None and name not in adapter.unread:
            yield f"work out `{name}` inside it, from `{names[given.position]}`"
        elif given.function:
            yield f"call `{given.function}` itself, in place of `{name}`"
    for name, given in calling.globals:
        setter = module.bindings.get(name)
        where = f" ({module.source.place(setter.lineno)})" if setter else ""
        verb = "use" if given.axis is None else f"work out `{name}` from"
        argument = names[given.position]
        yield f"{verb} the argument `{argument}`, instead of reading the global `{name}`{where}"
    if calling.arrays_as != "arrays":
        yield _OTHER_ARRAYS[calling.arrays_as]
        return
    by_form: dict[Convention, list[str]] = {}
    for position, form in calling.forms:
        by_form.setdefault(form, []).append(names[position])
    for form, arguments in by_form.items():
        yield form.advice_on(arguments)


def _of_results(adapter: Adapter) -> Iterator[str]:
    returned = adapter.signature.returned
    ending = f"`return {', '.join(returned)}`"
    for part, pick in adapter.picks.items():
        if pick.form:
            yield pick.form.advice_on([part])
    positions = [pick.position for pick in adapter.picks.values()]
    if second := adapter.second:
        yield from (pick.form.advice_on([part]) for part, pick in second.picks.items() if pick.form)
        source = f"your `{second.definition.title}` ({second.definition.place})"
        parts = quoted(list(second.picks))
        yield f"have it get {parts} by calling {source}, and end with {ending}"
    elif adapter.lacking:
        yield f"have it also return {quoted(adapter.lacking)}: {ending}"
    elif any(pick.more for pick in adapter.picks.values()):
        yield f"end with {ending}"
    elif len(returned) == 1:
        if any(position is not None for position in positions):
            yield f"return `{returned[0]}` alone, and not inside a list or a tuple"
    elif any(position and position >= len(returned) for position in positions):
        yield f"return only {len(returned)} results, in this order: {ending}"
    elif positions != [returned.index(part) for part in adapter.picks]:
        yield f"return its results in the stub's order: {ending}"


def quoted(names: list[str]) -> str:
    """Join names with "and", each marked as code."""
    return " and ".join(f"`{name}`" for name in names)
