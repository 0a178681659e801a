"""Decides which lines to point at. Start reading here."""

import ast
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from grader.checks.failure import CallFault
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.outline import Site, SourceStatement
from grader.grading.feedback.search.candidates import Candidates
from grader.grading.feedback.search.edits import Edit, Slip
from grader.grading.feedback.search.pytorch import signs
from grader.grading.feedback.search.repairs import MOST_SUSPECTS, Repairer
from grader.grading.feedback.search.tactics import FOR_PYTORCH, tactics_for
from grader.grading.feedback.search.trials import Effort, weight_of
from grader.grading.feedback.targets import AnyTarget
from grader.grading.feedback.tracing import Trace
from grader.result import Clue, Place
from grader.values import tables

_FEEDS = Clue(kind="What goes wrong further on may begin here.")
_STRAY = Clue(kind="A key or a column may have the wrong name.")
_ENDLESS = Clue(kind="The loop's condition never becomes false.")
_MOST_ITEMS_READ = 1000  # of one list, for the keys inside it


@dataclass(frozen=True)
class Suspects:
    """The lines that a student should look at, each with a clue."""

    clues: dict[Place, Clue] = field(default_factory=dict)  # the best first
    is_whole: bool = False  # One edit there puts the whole function right.


def find_suspects(
    experiments: Experiments, trace: Trace, target: AnyTarget, effort: Effort
) -> Suspects:
    """Return the lines on which a small edit makes the failing case, `target`, pass.

    If no edit works, fall back on other evidence, such as the line that raised an exception.
    """
    tactics = tactics_for(trace, target.case, experiments.work.key.frameworks or [])
    is_pytorch = tactics is FOR_PYTORCH
    candidates = Candidates(experiments, trace, target, is_pytorch=is_pytorch)
    if is_pytorch and (clues := signs.layers_made_afresh(candidates.in_order())):
        return Suspects(_first_few(clues))
    effort.weight, effort.of_a_call = weight_of(trace), tactics.cost_of_a_call(target)
    effort.seconds *= tactics.share_of_the_time
    repairs = Repairer(experiments, trace, target, effort, tactics).repairs(candidates)
    if repairs.whole:
        clues = _of_repairs(repairs.whole, candidates, is_whole=True)
        if is_pytorch:
            for place, clue in _of_columns([repairs.whole[0].statement], trace, candidates).items():
                clues.setdefault(place, clue)
        return Suspects(_first_few(clues), is_whole=True)
    # Where one check can be met from many lines, that says little of any of them.
    # Nor does it say much that some value will do for a name that is not defined.
    is_undefined = trace.outcome.raised and trace.outcome.raised.type == "NameError"
    if 0 < len(repairs.partial) <= MOST_SUSPECTS and not is_undefined:
        return Suspects(_of_repairs(repairs.partial, candidates, is_whole=False))
    if not experiments.attempt.attempted:
        return Suspects()
    if is_pytorch:
        possible = candidates.possible()
        if clues := signs.mixed_axes(possible, trace) or _of_columns(possible, trace, candidates):
            return Suspects(_first_few(clues))
    return _without_a_repair(experiments, trace, target, candidates)


def _without_a_repair(
    experiments: Experiments, trace: Trace, target: AnyTarget, candidates: Candidates
) -> Suspects:
    """Return the lines that the failing call itself casts doubt on, if they are few."""
    # A sound loop over a large case may turn more often than a trace allows.
    may_be_endless = experiments.attempt.stopped or not target.is_large
    if may_be_endless and (clues := _of_a_loop(trace)):
        return Suspects(clues)
    if clues := _of_a_crash(trace, candidates):
        return Suspects(clues)
    if clues := _of_stray_keys(experiments, target, candidates):
        return Suspects(clues)
    if target.is_large and trace.was_stopped:  # The statements that never ran may all be sound.
        return Suspects()
    return Suspects(_by_elimination(candidates))


def _of_repairs(edits: list[Edit], candidates: Candidates, *, is_whole: bool) -> dict[Place, Clue]:
    """Return the lines to point the student to, each with a clue about what is wrong there.

    `edits` are trial changes to the student's code that fixed a failure. The lines that they change
    come first, then lines whose bug they may merely cancel out. `is_whole` says that the changes
    fix the whole function, and not just one check.
    """
    clues: dict[Place, Clue] = {}
    for edit in edits:
        clues.setdefault(edit.line, _clue(edit))
    for edit in edits:
        if edit.site:  # The expression may run over several lines.
            for place in _lines_of(edit.site):
                clues.setdefault(place, Clue(kind=edit.slip.value))
    for edit in edits:
        for statement in _made_up_for(edit, candidates, is_whole=is_whole):
            clues.setdefault(statement.place, _FEEDS)
    return _first_few(clues)


def _first_few(clues: dict[Place, Clue]) -> dict[Place, Clue]:
    return dict(islice(clues.items(), MOST_SUSPECTS))


def _of_columns(
    statements: list[SourceStatement], trace: Trace, candidates: Candidates
) -> dict[Place, Clue]:
    """Return the lines among these where a column meets a row, and those that made the column."""
    clues = {}
    for column in signs.columns_against_rows(statements, trace):
        clues[column.place] = Clue(column.written, Slip.SHAPE.value)
        for source in candidates.sources([column]):
            clues.setdefault(source.place, _FEEDS)
    return clues


def _clue(edit: Edit) -> Clue:
    if edit.site is None:
        return Clue(kind=edit.slip.value)
    part, code = edit.site.written, edit.line.code
    column = len(code.encode()[: edit.site.node.col_offset].decode(errors="ignore"))
    return Clue(part, edit.slip.value, column if code.startswith(part, column) else None)


def _lines_of(site: Site) -> list[Place]:
    first = site.statement.function.place(site.node.lineno)
    return [first, *(inner.place for inner in site.walk()), site.statement.place]


def _made_up_for(edit: Edit, candidates: Candidates, *, is_whole: bool) -> list[SourceStatement]:
    """List other statements that may hold the bug which the trial fix `edit` made up for.

    For example, changing `x` to `-x` where `x` is used may only cancel a wrong sign where `x` was
    set. `is_whole` is true if `edit` fixes the whole function, and not just one check.
    """
    site, statement = edit.site, edit.statement
    if isinstance(statement.node, ast.If):  # The edit may steer around a faulty branch.
        branches = [other for other in candidates.possible() if other.parent is statement]
        return branches if len(branches) < MOST_SUSPECTS else []
    if site is None or not isinstance(site.node, ast.Name | ast.Attribute):
        return []
    if is_whole and site.text not in edit.expression:
        return []
    # An edit to a variable could as well be made where that is set, or where it is handed on.
    found = []
    if isinstance(statement.node, ast.Return) and statement.function is not candidates.own:
        found += candidates.callers(statement.function)[:1]
    setters = candidates.sources([site])
    found += setters
    read_by_setters: list[Site] = []
    for setter in setters:
        read_by_setters += setter.sites
    further = candidates.sources(read_by_setters)
    if len(further) == 1:
        found += further
    return found


def _of_a_loop(trace: Trace) -> dict[Place, Clue]:
    """Return the suspect lines for a `while` loop that never ended.

    They are the `while` line, and later lines that assign the variables in the loop's condition.
    """
    loop = trace.endless_loop
    if loop is None:
        return {}
    tested = {site.text for site in loop.sites}
    setters = []
    for statement in loop.function.statements:
        is_below = statement.node.lineno > loop.node.lineno
        if is_below and any(site.text in tested for site in statement.made):
            setters.append(statement.place)
    return {loop.place: _ENDLESS} | dict.fromkeys(setters[: MOST_SUSPECTS - 1], _FEEDS)


def _of_a_crash(trace: Trace, candidates: Candidates) -> dict[Place, Clue]:
    """Return as suspects the line that raised and the lines that computed its operands.

    Return an empty dict if that would be more than `MOST_SUSPECTS` lines.
    """
    raised, statement = trace.outcome.raised, trace.raising
    if not (raised and statement) or statement not in candidates.in_order():
        return {}
    line = statement.function.place(raised.frames[-1][1])
    is_not_in_a_library = raised.type == "AttributeError" and raised.message.startswith("module")
    if raised.type == "NameError" or is_not_in_a_library:
        return {line: Clue()}
    operands: list[Site] = []
    for operand in trace.operands():
        operands += operand.walk()
    places = [line]
    if len(statement.lines) <= MOST_SUSPECTS:
        places += statement.lines
    places += [site.place for site in operands]
    for source in candidates.sources(operands):
        places += source.lines
    clues = dict.fromkeys(places, Clue())
    return clues if len(clues) <= MOST_SUSPECTS else {}


def _of_stray_keys(
    experiments: Experiments, target: AnyTarget, candidates: Candidates
) -> dict[Place, Clue]:
    """Find the lines of code that may have put an unwanted key or column in the result.

    The student's function is called on the case `target`. A key is unwanted if it is in the result,
    but not in the inputs or the expected answer. Each line that mentions such a key is mapped to a
    hint.
    """
    if not target.part:
        return {}
    try:
        proxy = experiments.proxy(recordings=experiments.recordings)
        answer = proxy.outcomes([target.case])[0].value
    except CallFault:
        return {}
    stray = _keys_in(answer) - _keys_in([target.expected, vars(target.case)])
    clues = {}
    for statement in candidates.possible():
        for text, line in _strings_and_keywords(statement):
            if text in stray:
                clues[statement.function.place(line)] = _STRAY
    return clues if len(clues) <= MOST_SUSPECTS else {}


def _strings_and_keywords(statement: SourceStatement) -> list[tuple[str, int]]:
    """List each string and each keyword argument's name in a statement, with its line."""
    found = []
    for site in statement.sites:
        if isinstance(site.node, ast.Constant) and isinstance(site.node.value, str):
            found.append((site.node.value, site.node.lineno))
        elif isinstance(site.node, ast.Call):
            found += [(named.arg, named.lineno) for named in site.node.keywords if named.arg]
    return found


def _keys_in(value: Any) -> set[Any]:
    """Collect the keys of the dicts in a value, and the columns of its tables."""
    if tables.is_table(value):
        return set(value.keys())
    keys: set[Any] = set()
    if isinstance(value, dict):
        keys.update(value)
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in islice(value, _MOST_ITEMS_READ):
            keys |= _keys_in(item)
    return keys


def _by_elimination(candidates: Candidates) -> dict[Place, Clue]:
    """Return as suspects the lines that help to compute the wrong result, if they are few.

    If there are more than `MOST_SUSPECTS`, leave out those that also help to compute a correct
    result. If there are still too many, return an empty dict.
    """
    for statements in (candidates.possible(), candidates.likely()):
        places = []
        for statement in sorted(statements + candidates.idle, key=lambda some: -len(some.sites)):
            if not _is_bare(statement):
                places += statement.lines
        if 0 < len(set(places)) <= MOST_SUSPECTS:
            return dict.fromkeys(places, Clue())
    return {}


def _is_bare(statement: SourceStatement) -> bool:
    """Say whether a statement is too simple to be a suspect, like `return a, b` or `n = len(a)`.

    Feedback has already tried small corrections to the code, and would have found a fault in so
    simple a statement.
    """
    if all(isinstance(site.node, ast.Name | ast.Tuple) for site in statement.sites):
        return True
    is_a_size = any(word in statement.sites[-1].text for word in ("len(", ".shape", ".size"))
    return is_a_size and len(statement.sites) <= 3
