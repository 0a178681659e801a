"""Finds the lines that a failing call itself casts doubt on, for when no edit mends it."""

import ast
from itertools import islice
from typing import Any

from grader.checks.failure import CallFault
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.outline import Site, SourceStatement
from grader.grading.feedback.search.candidates import Candidates
from grader.grading.feedback.search.edits import Slip
from grader.grading.feedback.search.repairs import MOST_SUSPECTS
from grader.grading.feedback.targets import AnyTarget
from grader.grading.feedback.tracing import Trace
from grader.result import Clue, Place
from grader.values import tables

Clues = dict[Place, Clue]

FEEDS = Clue(kind="What goes wrong further on may begin here.")
_STRAY = Clue(kind="A key or a column may have the wrong name.")
_ENDLESS = Clue(kind="The loop's condition never becomes false.")
_WARNED = Clue(kind="A library gave a warning here.")
_WRITTEN_IN = "A number that should come from the arguments may be written in."
_USUAL_NUMBERS = (0, 1, 2, 0.5)
_LARGEST_EPSILON = 1e-4
_MOST_TO_CHOOSE_FROM = 5  # lines, by elimination
_MOST_ITEMS_READ = 1000  # of one list, for the keys inside it


def of_a_loop(trace: Trace) -> Clues:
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
    return {loop.place: _ENDLESS} | dict.fromkeys(setters[: MOST_SUSPECTS - 1], FEEDS)


def lacks_a_name(trace: Trace) -> bool:
    """Say whether the call raised for a name which neither the program nor a library has."""
    raised = trace.outcome.raised
    if raised is None:
        return False
    is_not_in_a_library = raised.type == "AttributeError" and raised.message.startswith("module")
    return raised.type == "NameError" or is_not_in_a_library


def of_the_raising(trace: Trace, candidates: Candidates) -> Clues:
    """Return the line that raised, unless another task's checks answer for it."""
    raised, statement = trace.outcome.raised, trace.raising
    if not (raised and statement) or statement not in candidates.in_order():
        return {}
    return {statement.function.place(raised.frames[-1][1]): Clue()}


def behind_a_crash(trace: Trace, candidates: Candidates) -> Clues:
    """Return the lines that made the operands of what raised, and then the tests before it."""
    statement = trace.raising
    assert statement
    operands: list[Site] = []
    for operand in trace.operands():
        operands += operand.walk()
    places = statement.lines if len(statement.lines) <= MOST_SUSPECTS else []
    places += [site.place for site in operands]
    for source in candidates.sources(operands):
        places += source.lines
    places += [test.place for test in tests_before(trace, statement)]
    return dict.fromkeys(places, Clue())


def tests_before(trace: Trace, statement: SourceStatement) -> list[SourceStatement]:
    """List the `if`s that ran in a statement's function, the last first, and then its loops."""
    times = {}
    for other in statement.function.statements:
        seen = trace.at(other.sites[-1]) if other.sites else None
        if seen and isinstance(other.node, ast.If | ast.While | ast.For):
            times[other] = seen.last
    return sorted(times, key=lambda other: (not isinstance(other.node, ast.If), -times[other]))


def of_no_result(experiments: Experiments, trace: Trace, candidates: Candidates) -> Clues:
    """Return the end of a function that should give a result, if the call ran off that end."""
    last = candidates.own and trace.run_off(candidates.own)
    if not (last and experiments.task.signature.returns):
        return {}
    return {last.last_inside.lines[-1]: Clue(kind=Slip.STEP_AFTER.value, gap="after")}


def of_a_warning(trace: Trace, candidates: Candidates) -> Clues:
    """Return the line on which a library gave a warning, if the result may depend on it."""
    statement = trace.warned_at
    if statement is None or statement not in candidates.possible():
        return {}
    return {statement.place: _WARNED}


def literals(experiments: Experiments, candidates: Candidates, mistake: str | None) -> list[Site]:
    """List the few numbers that are written in, if the result should have followed the input.

    It should have if the function ignores a parameter, or is right for just one size of an array,
    or if the `mistake` that was recognised in it is one of a range of constants.
    """
    own = candidates.own
    ignores_a_parameter = own and any(site in own.parameters for site in candidates.unused())
    has_a_constant = any(one.far_end and one.name == mistake for one in experiments.known_mistakes)
    suits_one_size = experiments.suits_one_size()
    should_vary = ignores_a_parameter or has_a_constant or suits_one_size
    found = []
    for statement in candidates.possible():
        for site in statement.sites:
            value = site.node.value if isinstance(site.node, ast.Constant) else None
            if not isinstance(value, int | float):
                continue
            is_odd = value not in _USUAL_NUMBERS and value > _LARGEST_EPSILON
            if (is_odd and should_vary) or (suits_one_size and _may_be_a_size(site)):
                found.append(site)
    return found if len({site.place for site in found}) <= MOST_SUSPECTS else []


def of_literals(sites: list[Site]) -> Clues:
    """Return the lines of these numbers, with the first on each line underlined."""
    clues: Clues = {}
    for site in sites:
        clues.setdefault(site.place, Clue(site.written, _WRITTEN_IN, site.column))
    return clues


def _may_be_a_size(number: Site) -> bool:
    """Say whether a number counts or picks entries, as in `range(2)`, `a[:3]` or `a[:, 1]`."""
    around = number.parent
    if around is None or isinstance(around.node, ast.BinOp | ast.Compare):
        return False
    if isinstance(around.node, ast.Tuple) and around.parent:
        around = around.parent
    if number.text != "1":
        return number.text.isdigit() and number.text != "0" and ".shape[" not in around.text
    return around.text.endswith(("[1]", ", 1]")) and not around.text.endswith(".shape[1]")


def of_stray_keys(experiments: Experiments, target: AnyTarget, candidates: Candidates) -> Clues:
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


def by_elimination(candidates: Candidates) -> Clues:
    """Return the lines that help to compute the wrong result, if they are few, the busiest first.

    If they are many, leave out those that also help to compute a right result.
    """
    for most in (MOST_SUSPECTS, _MOST_TO_CHOOSE_FROM):
        for statements in (candidates.possible(), candidates.likely()):
            places = []
            for statement in sorted(statements + candidates.idle, key=lambda one: -len(one.sites)):
                if not _is_bare(statement):
                    places += statement.lines
            if 0 < len(set(places)) <= most:
                return dict.fromkeys(places, Clue())
    return {}


def _is_bare(statement: SourceStatement) -> bool:
    """Say whether a statement is too simple to be a suspect, like `return a, b` or `n = 0`.

    Feedback has already tried small corrections to the code, and would have found a fault in so
    simple a statement.
    """
    plain = (ast.Name, ast.Tuple, ast.List, ast.Dict, ast.Constant)
    return all(isinstance(site.node, plain) for site in statement.sites) or is_a_size(statement)


def is_a_size(statement: SourceStatement) -> bool:
    """Say whether a statement only takes a length or a shape, like `n = len(a)`."""
    if not (isinstance(statement.node, ast.Assign) and 0 < len(statement.sites) <= 4):
        return False
    return any(word in statement.sites[-1].text for word in ("len(", ".shape", ".size"))
