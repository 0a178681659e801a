"""Tells a student what to change so that their work meets the stub, and of any bug behind that."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from grader.checks.convention import Convention
from grader.checks.proxy import FunctionProxy
from grader.grading.feedback import explanations
from grader.grading.feedback.advice import Explanation
from grader.grading.feedback.conventions.adapter import Adapter
from grader.grading.feedback.conventions.calling import ROW, Argument
from grader.grading.feedback.conventions.matching import Match, find_match
from grader.grading.feedback.experiments import Experiments, MarkedWork
from grader.grading.feedback.pointing import Pointer, with_trace
from grader.grading.feedback.search.repairs import MOST_SUSPECTS
from grader.grading.feedback.search.suspects import Suspects
from grader.grading.feedback.targets import affordable, deciding_checks, part_of, targets_of
from grader.grading.marking.checking import run_check
from grader.grading.marking.others import OtherFunctions
from grader.grading.marking.verdict import Attempt, Screening, Verdict
from grader.result import Clue, Place
from grader.submission.definition import Definition
from grader.submission.naming import split_name

_MATRIX = re.compile(r"\b(asmatrix|matrix|mat)\(")
_OTHER_ARRAYS = {
    "matrices": "expect plain arrays and not `np.matrix`: vectors are 1-D, `*` goes entry by "
    "entry, and the matrix product is `@`",
    "tables": "expect NumPy arrays and not pandas tables: they have no `.values` or `.iloc`",
}


def advise_on_convention(
    work: MarkedWork,
    verdict: Verdict,
    own: Experiments | None,
    said: Mapping[str, Explanation],
    pointer: Pointer,
) -> dict[str, Explanation]:
    """Explain failed checks by the student's use of another name, argument order or result form.

    Return explanations by check id, to replace the current ones in `said`, or {} if no such
    convention explains the failures. `own` is used to rerun the student's function, and is None if
    the student has no function with the expected name.
    """
    is_named = any(explanation.mistake for explanation in said.values())
    match = find_match(work, verdict, only_if_right=is_named)
    if match is None:
        return {}
    adapter = match.adapter
    changes = _changes(adapter, own.definition if own else None)
    if own and not own.attempt.attempted:
        own = None
    if not changes or (own and _is_only_a_slip(match, own, pointer)):
        return {}
    advice = _in_words(match, changes)
    lost = [checked.check.id for checked in verdict.checks if not (checked.passed or checked.error)]
    if match.is_right:
        return {check: _of_right_work(adapter, advice, said[check], own, pointer) for check in lost}
    # The checks themselves say when a result is missing.
    is_only_lacking = adapter.lacking and adapter.calling.is_plain
    if own and (is_only_lacking or (is_named and adapter.calling.is_in_order)):
        return {}
    adapted = _marked_through(adapter, work, verdict)
    explanation = _of_wrong_work(match, advice, adapted, own, pointer)
    return dict.fromkeys(lost, explanation) if explanation else {}


def _is_only_a_slip(match: Match, own: Experiments, pointer: Pointer) -> bool:
    """Say whether the code has an ordinary bug that passing it `np.matrix` inputs would hide.

    For example, a student writes `*` for `@`. The code then works on `np.matrix` inputs, for which
    `*` is matrix multiplication, although the student never meant to use them.
    """
    calling = match.adapter.calling
    if calling.arrays_as != "matrices" or not calling.is_in_order:
        return False
    names_matrices = any(map(_MATRIX.search, match.adapter.definition.module.source.lines))
    turns_a_vector = ROW in dict(calling.forms).values()  # as in `a * b.T`
    if names_matrices or (turns_a_vector and match.is_right):
        return False
    return not match.is_right or _suspects(own, pointer).is_whole


def _of_right_work(
    adapter: Adapter,
    advice: str,
    as_it_stands: Explanation,
    own: Experiments | None,
    pointer: Pointer,
) -> Explanation:
    """Explain a failed check when the code is right but follows another convention.

    The new explanation is the current one, `as_it_stands`, with `advice` as its message and with
    new suspect lines. `own` is used to rerun the student's function to find those lines. It is None
    if the student wrote no function with the expected name.
    """
    suspects = {}
    if own and adapter.calling.is_in_order:
        if not (adapter.lacking or adapter.second):
            suspects = _suspects(own, pointer).clues
        if not suspects and adapter.calling.is_plain:  # Only its results are amiss.
            suspects = dict.fromkeys(_return_lines(adapter.definition), Clue())
    kept = as_it_stands if own else Explanation()
    place = adapter.definition.place
    return replace(kept, message=advice, convention=True, place=place, suspects=suspects)


def _of_wrong_work(
    match: Match, advice: str, adapted: Experiments, own: Experiments | None, pointer: Pointer
) -> Explanation | None:
    """Explain a function that differs from the stub in name or form, and also has a bug.

    Return None if it is not clear that both are so. `advice` tells the student how to match the
    stub. `adapted` calls the function in the way that the student wrote it, and `own` calls it in
    the way that the stub expects.
    """
    is_plain_to_see = own is None or not match.adapter.calling.is_in_order
    if own and not is_plain_to_see:
        passes = _cases_passed(own)
        if (passes and passes >= match.passes) or _suspects(own, pointer).is_whole:
            return None
    if not adapted.lost:
        return None
    behind = explanations.of_attempt(adapted, {})[adapted.lost[0].check.id]
    found = _suspects(adapted, pointer)
    if not (is_plain_to_see or behind.mistake or found.is_whole or match.passes > 1):
        return None
    message = f"{advice} Even so, it would not be right yet. {behind.message}"
    traced = with_trace(behind, adapted)
    return replace(traced, message=message, convention=True, suspects=found.clues)


def _marked_through(adapter: Adapter, work: MarkedWork, verdict: Verdict) -> Experiments:
    """Rerun a function's checks with `adapter` converting its arguments and results.

    This shows feedback what is still wrong once the student's convention is allowed for. The mark
    does not change. Return an `Experiments`, the object through which feedback examines the rerun.
    """
    task, session, function = verdict.task, work.session, adapter.function
    checks = deciding_checks(task)
    if any(map(part_of, checks)):
        on_values = [check for check in checks if check.kind == "value"]
        checks = [check for check in on_values if part_of(check) not in adapter.lacking]
    verdicts = []
    for check in checks:
        frozen = work.key.public[check.id]
        others = OtherFunctions(session, work.verdicts, frozen.recordings)
        remote = adapter.wrap(function.remote)
        proxy = FunctionProxy(task.signature, remote, session.runner.budget(), others)
        verdicts.append(run_check(task, check, proxy, frozen, []))
    attempt = Attempt(
        function.compiled,
        function.program,
        isolated=False,
        screening=Screening(usable=True),
        checks=tuple(verdicts),
        outcomes={},
        stopped=any(checked.fault and checked.fault.stopped for checked in verdicts),
    )
    as_marked = replace(verdict, checks=attempt.checks, attempt=attempt, as_written=None)
    return Experiments(work, as_marked, attempt, adapter.wrap)


def _return_lines(definition: Definition) -> list[Place]:
    nodes = ast.walk(definition.function or definition.statement)
    lines = [node.lineno for node in nodes if isinstance(node, ast.Return)]
    return [definition.module.source.place(line) for line in lines[:MOST_SUSPECTS]]


def _suspects(experiments: Experiments, pointer: Pointer) -> Suspects:
    return pointer.suspects(experiments, experiments.lost[0])


def _cases_passed(own: Experiments) -> int:
    """Count the cases on which the student's function, called as written, gives the right result.

    Only checks that compare a result with the reference's are counted.
    """
    proxy = own.proxy(recordings=own.recordings)
    targets = affordable(targets_of(filter(part_of, own.task.checks), own.suite))
    return sum(target.judge(proxy) == "right" for target in targets)


def _in_words(match: Match, changes: list[str]) -> str:
    """Join the `changes` that the student must make to their function into one sentence.

    `match` is the result of calling the function in the way that the student wrote it. If the
    answers were then right, the sentence begins "Your mathematics is right".
    """
    listed = changes[0]
    if len(changes) > 1:
        listed = f"{'; '.join(changes[:-1])}; and {changes[-1]}"
    if not match.is_right:
        return f"To be called as the stub is, your function has to change: {listed}."
    scope = f" for {_quoted(sorted(match.right))}" if match.adapter.lacking else ""
    return f"Your mathematics is right{scope}, but the marks need this change: {listed}."


def _changes(adapter: Adapter, with_stubs_name: Definition | None) -> list[str]:
    """List, in words, the changes that the student must make for their function to match the stub.

    If the student also has a definition under the name that the stub uses, `with_stubs_name` is
    that definition.
    """
    return [
        *_of_name(adapter, with_stubs_name),
        *_of_arguments(adapter),
        *_of_results(adapter),
    ]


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
        if given.axis is not None:
            yield f"work out `{name}` inside it, from `{names[given.position]}`"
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
        source = f"your `{second.definition.title}` ({second.definition.place})"
        parts = _quoted(list(second.picks))
        yield f"have it get {parts} by calling {source}, and end with {ending}"
    elif adapter.lacking:
        yield f"have it also return {_quoted(adapter.lacking)}: {ending}"
    elif len(returned) == 1:
        if any(position is not None for position in positions):
            yield f"return `{returned[0]}` alone, with nothing beside it"
    elif any(position and position >= len(returned) for position in positions):
        yield f"return only {len(returned)} results, in this order: {ending}"
    elif positions != [returned.index(part) for part in adapter.picks]:
        yield f"return its results in the stub's order: {ending}"


def _quoted(names: list[str]) -> str:
    return " and ".join(f"`{name}`" for name in names)
