"""Decides which lines to point at. Start reading here."""

import ast
import re
from dataclasses import dataclass, field
from itertools import chain, islice

from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.outline import Site, SourceStatement
from grader.grading.feedback.search import signs
from grader.grading.feedback.search.candidates import Candidates
from grader.grading.feedback.search.describing import described
from grader.grading.feedback.search.edits import Edit, Side, Slip, Trial
from grader.grading.feedback.search.leads import Follower, Lead
from grader.grading.feedback.search.pytorch import signs as pytorch_signs
from grader.grading.feedback.search.repairs import MOST_SUSPECTS, Repairer
from grader.grading.feedback.search.signs import FEEDS, Clues
from grader.grading.feedback.search.tactics import FOR_PYTORCH, tactics_for
from grader.grading.feedback.search.trials import Effort, weight_of
from grader.grading.feedback.search.version import Version, as_marked
from grader.grading.feedback.targets import AnyTarget
from grader.grading.feedback.tracing import Trace
from grader.result import Clue, Place, Repair

_GAPS: dict[Slip, Side] = {Slip.STEP_BEFORE: "before", Slip.STEP_AFTER: "after"}
_TELLING_GAIN = 0.05  # Some edit or other will bring any wrong number a little nearer.
_SUMS_OR_DIVIDES = re.compile(r"sum|mean|\.T\b|transpose|/")


@dataclass(frozen=True)
class Suspects:
    """The lines that a student should look at, each with a clue."""

    clues: Clues = field(default_factory=dict)  # the best first
    is_whole: bool = False  # Edits there put the whole function right.
    is_one_edit: bool = False  # One is enough.
    repair: Repair | None = None  # the likeliest of those edits


def find_suspects(
    experiments: Experiments, trace: Trace, target: AnyTarget, effort: Effort, mistake: str | None
) -> Suspects:
    """Return the lines on which small edits make the function pass. `target` is a failing case.

    One edit is looked for first, and then several. Failing that, fall back on the edits that
    helped, and on other signs, such as the line that raised an exception. `mistake` names the
    listed mistake that has been recognised in the function, if any.
    """
    tactics = tactics_for(trace, target.case, experiments.work.key.frameworks or [])
    is_pytorch = tactics is FOR_PYTORCH
    start = as_marked(experiments, trace, target)
    candidates = Candidates(experiments, start, is_pytorch=is_pytorch)
    if is_pytorch and (clues := pytorch_signs.layers_made_afresh(candidates.in_order())):
        return Suspects(_first_few(clues))
    effort.weight, effort.of_a_call = weight_of(trace), tactics.cost_of_a_call(target)
    effort.seconds *= tactics.share_of_the_time
    repairer = Repairer(experiments, start, effort, tactics)
    numbers = signs.literals(experiments, candidates, mistake)
    repairs = repairer.repairs_at(numbers if mistake else [])
    if not repairs.whole:
        repairs = repairer.repairs(candidates, is_thorough=not mistake)
    if repairs.whole:
        clues = _of_repairs(repairs.whole, trace, candidates, is_whole=True)
        if is_pytorch:
            clues = _in_turn(clues, _of_columns([repairs.whole[0][0].statement], trace, candidates))
        is_one_edit = len(repairs.whole[0]) == 1
        return Suspects(_first_few(clues), True, is_one_edit, _likeliest(repairs.whole))
    literals = signs.of_literals(numbers)
    if literals and mistake:
        return Suspects(literals)
    effort.renew()
    found = Follower(experiments, start, effort, tactics).findings(repairer)
    if found.whole:
        clues = _in_turn(_of_trials(found.whole, trace), signs.of_the_raising(trace, candidates))
        return Suspects(_first_few(clues), is_whole=True, repair=_likeliest(found.whole))
    # Where one check can be met from many lines, that says little of any of them.
    # Nor does it say much that some value will do for a name that is not defined.
    if 0 < len(repairs.partial) <= MOST_SUSPECTS and not signs.lacks_a_name(trace):
        return Suspects(_first_few(_of_repairs(repairs.partial, trace, candidates, is_whole=False)))
    clues = _of_tensors(trace, candidates) if is_pytorch else {}
    clues = clues or _without_a_repair(experiments, start, candidates, found.leads, literals)
    return Suspects(_first_few(clues))


def _of_tensors(trace: Trace, candidates: Candidates) -> Clues:
    possible = candidates.possible()
    return pytorch_signs.mixed_axes(possible, trace) or _of_columns(possible, trace, candidates)


def _without_a_repair(
    experiments: Experiments,
    start: Version,
    candidates: Candidates,
    leads: list[Lead],
    literals: Clues,
) -> Clues:
    """Return the lines that the failing call, or an edit that helped, casts doubt on."""
    trace, target = start.trace, start.failing
    if not (trace.watched.observations and experiments.holds_work):
        return {}
    # An edit that only helps says too little of the part of the line, or of the kind of slip.
    helped = dict.fromkeys(_of_trials([lead.edits for lead in leads], trace), Clue())
    # A sound loop over a large case may turn more often than a trace allows.
    may_be_endless = experiments.attempt.stopped or not target.is_large
    if may_be_endless and (clues := signs.of_a_loop(trace)):
        return _in_turn(clues, helped)
    if raising := signs.of_the_raising(trace, candidates):
        if signs.lacks_a_name(trace):
            return raising
        behind = signs.behind_a_crash(trace, candidates)
        return _in_turn(raising, _first_few(helped, 1), behind, helped)
    sure = _in_turn(
        signs.of_a_warning(trace, candidates),
        _of_trials([lead.edits for lead in leads if lead.is_clear], trace),
        signs.of_no_result(experiments, trace, candidates),
        signs.of_stray_keys(experiments, target, candidates),
        literals,
    )
    if target.is_large and trace.was_stopped:  # The statements that never ran may all be sound.
        return sure
    few = signs.by_elimination(candidates)
    if not (sure or few or any(lead.gain >= _TELLING_GAIN for lead in leads)):
        return {}
    clues = _in_turn(sure, {place: Clue() for place in helped if place in few}, few, helped)
    # None of this is proof, so what feeds those lines takes any room that is left.
    read = [site for one in candidates.possible() if one.place in clues for site in one.sites]
    return _in_turn(clues, {source.place: FEEDS for source in candidates.sources(read)})


def _in_turn(*sources: Clues) -> Clues:
    """Join lists of suspects in order. A line keeps its first clue."""
    clues: Clues = {}
    for source in sources:
        for place, clue in source.items():
            clues.setdefault(place, clue)
    return clues


def _first_few(clues: Clues, count: int = MOST_SUSPECTS) -> Clues:
    return dict(islice(clues.items(), count))


def _unlikeliness(edit: Edit) -> int:
    """Rank an edit that works by how likely it is only to make up for a slip on another line."""
    if edit.slip in _GAPS:
        return 0 if edit.expression.startswith(("return ", "break")) else 2
    if edit.step and signs.is_a_size(edit.statement):
        return 3
    # A factor could go on any line that the value passes through. It belongs with the sum.
    is_a_factor = edit.step.startswith(("_ / ", "_ * "))
    return 1 if is_a_factor and not _SUMS_OR_DIVIDES.search(edit.line.code.split("#")[0]) else 0


def _likeliest(trials: list[Trial]) -> Repair | None:
    return described(min(chain(*trials), key=_unlikeliness))


def _of_trials(trials: list[Trial], trace: Trace) -> Clues:
    """Return the lines that these trials change. One that raised comes first, as the error does."""
    edits = list(chain(*trials))
    edits.sort(key=lambda edit: not trace.raising or edit.line not in trace.raising.lines)
    return _in_turn(*({edit.line: _clue(edit)} for edit in edits))


def _of_repairs(
    trials: list[Trial], trace: Trace, candidates: Candidates, *, is_whole: bool
) -> Clues:
    """Return the lines to point the student to, each with a clue about what is wrong there.

    `trials` are changes to the student's code that fixed a failure. The lines that they change
    come first, then lines whose bug they may merely cancel out. `is_whole` says that the changes
    fix the whole function, and not just one check.
    """
    edits = sorted(chain(*trials), key=_unlikeliness)
    clues = _in_turn(*({edit.line: _clue(edit)} for edit in edits))
    for edit in edits:
        if edit.site:  # The expression may run over several lines.
            for place in _lines_of(edit.site):
                clues.setdefault(place, Clue(kind=edit.slip.value))
    for edit in edits:
        for statement in _made_up_for(edit, candidates, is_whole=is_whole):
            clues.setdefault(statement.place, FEEDS)
        for statement in _only_reader(edit, candidates):
            clues.setdefault(statement.place, Clue(kind=edit.slip.value))
    return _in_turn(
        clues, signs.of_the_raising(trace, candidates), _tests_made_up_for(edits, trace)
    )


def _tests_made_up_for(edits: list[Edit], trace: Trace) -> Clues:
    """Return the `if`s that ran, if a repair adds a way out that a wrong test would call for."""
    for edit in edits:
        if edit.slip in _GAPS and "return" in edit.expression and edit.statement.function.returns:
            tests = signs.tests_before(trace, edit.statement)
            return {test.place: FEEDS for test in tests if isinstance(test.node, ast.If)}
    return {}


def _only_reader(edit: Edit, candidates: Candidates) -> list[SourceStatement]:
    """List the one statement that reads a variable, if the edit adds a step to all its value.

    The step could as well be taken there, as in the `return p` below `p = f(x)`.
    """
    if not (edit.step and edit.site and edit.site.parent is None):
        return []
    readers = candidates.readers(edit.statement)
    return readers if len(readers) == 1 else []


def _of_columns(statements: list[SourceStatement], trace: Trace, candidates: Candidates) -> Clues:
    """Return the lines among these where a column meets a row, and those that made the column."""
    clues = {}
    for column in pytorch_signs.columns_against_rows(statements, trace):
        clues[column.place] = Clue(column.written, Slip.SHAPE.value)
        for source in candidates.sources([column]):
            clues.setdefault(source.place, FEEDS)
    return clues


def _clue(edit: Edit) -> Clue:
    site = edit.site
    if site is None:
        return Clue(kind=edit.slip.value, gap=_GAPS.get(edit.slip))
    return Clue(site.written, edit.slip.value, site.column)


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
