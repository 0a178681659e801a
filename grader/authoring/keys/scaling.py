"""Finds the parts of a check's answers that need a smaller tolerance, for the key to store."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from grader.authoring.keys.nudging import Meaning, Nudge, meaning_of
from grader.checks.case import Case
from grader.checks.check import Check, Expected, Value
from grader.checks.draw import Inputs
from grader.checks.failure import CallFault
from grader.checks.key import FrozenCases
from grader.checks.proxy import FunctionProxy
from grader.errors import GradeError, GraderFault
from grader.values import scale
from grader.values.arrays import Array
from grader.values.scale import Parts, Scale, Scales, part_named, size_of, sizes_of

Author = Callable[[], FunctionProxy]  # gives the reference or an alternative, with a fresh budget


def measure_scales(
    check: Check,
    frozen: FrozenCases,
    reference: Author,
    alternatives: Sequence[Author],
    *,
    refuses: bool,
) -> dict[str, Scale]:
    """Give a scale for each part that is tiny in every case, and is not meant as zero.

    Where that cannot be told, `refuses` asks the author. Otherwise the usual tolerance stays.
    """
    if isinstance(check, Value):
        cases = [] if check.has_own_atol else list(map(scale.parts_of, frozen.expected))
        names = scale.names_in(cases)
    else:
        cases = _compared(check, reference, frozen.inputs)
        names = sorted({name for parts in cases for name in parts})

    @cache
    def asked(author: Author, nudge: Nudge | None) -> list[Parts]:
        inputs = list(map(nudge.of, frozen.inputs)) if nudge else frozen.inputs
        return _compared(check, author, inputs)

    def ask(name: str, author: Author, nudge: Nudge | None = None) -> list[Array]:
        return [part_named(parts, name) for parts in asked(author, nudge)]

    scales = {}
    for name in names:
        answers = [part_named(parts, name) for parts in cases]
        if not scale.is_tiny(answers):
            continue
        largest = sizes_of(answers)[-1]
        gaps = [_gap(ask(name, reference), ask(name, other)) for other in alternatives]
        gap = max(gaps, default=0)
        if gap > largest / 3:  # Right methods agree only that it is next to nothing.
            continue
        meaning = meaning_of(answers, frozen.inputs, partial(ask, name, reference))
        # A rule says for itself what it expects, and that is usually a zero.
        if meaning is Meaning.UNCLEAR and refuses and isinstance(check, Value):
            raise GradeError(_asks_for_atol(check, name, largest))
        if meaning is Meaning.REAL:
            fitted = scale.scale_of(answers)
            least = max(fitted.least, 2 * gap)
            if not isinstance(check, Value):  # A rule's arithmetic hides that a result is rounded.
                least = max(least, largest / 4, fitted.rounding / 2)
            scales[name] = Scale(least, fitted.rounding)
    return met_by(reference, check, frozen, scales)


def met_by(
    reference: Author, check: Check, frozen: FrozenCases, scales: Scales
) -> dict[str, Scale]:
    """Keep the scales under which the reference passes. A rule may take a small value for zero."""
    if isinstance(check, Value):
        return dict(scales)
    kept = {}
    for name, one in scales.items():
        expected = Expected([], {name: one})
        if not any(check.judge(reference(), Case(**inputs), expected) for inputs in frozen.inputs):
            kept[name] = one
    return kept


def _compared(check: Check, author: Author, cases: Sequence[Inputs]) -> list[Parts]:
    """Give what the check compares in each case, or nothing where the author's code fails."""
    found: list[Parts] = [{} for _ in cases]
    for number, inputs in enumerate(cases):
        try:
            found[number] = check.compared(author(), Case(**inputs))
        except GraderFault:
            raise
        except Exception as error:  # A nudge may take a case out of what the code allows.
            if isinstance(error, CallFault) and error.status == "timeout":
                break
    return found


def _gap(answers: Sequence[Array], others: Sequence[Array]) -> float:
    """Find how far an alternative lies from the reference, whatever its order and signs."""
    gaps = [0.0]
    for ours, theirs in zip(answers, others, strict=True):
        if ours.size and ours.shape == theirs.shape:
            gaps.append(size_of(np.sort(np.abs(ours)) - np.sort(np.abs(theirs))))
    return max(gaps)


def _asks_for_atol(check: Value, name: str, largest: float) -> str:
    what = check.part if name == scale.WHOLE else check.part + name
    return (
        f"The check {check.id} needs an atol ({check.where}). `{what}` is at most {largest:.2g} "
        "in every case, so the default of 1e-4 would accept 0, or the wrong sign. If it only has "
        "to be near zero, as a residual does, give atol=1e-4. If its digits matter, as a "
        f"likelihood's do, give atol=0, or a number well below {largest:.2g}."
    )
