"""The `f` that an author's rule is handed."""

from typing import Any, Protocol

import numpy as np

from grader.authoring.callee import Callee, Fault
from grader.authoring.case import Case
from grader.values.arrays import Array
from grader.worker.messages import Action, CountLines, Minimise


class Named(Protocol):
    @property
    def name(self) -> str: ...


class Function:
    """Call it with a case, changes to a case, or both: `f(case, lambda_=0)`.

    Results come back as finite float arrays of the declared shapes. Anything else fails the check.
    """

    def __init__(self, callee: Callee) -> None:
        self._callee = callee
        self._signature = callee.signature

    def __call__(self, case: Case | None = None, /, **changes: Any) -> Any:
        answer = self._callee.answers([self._changed(case, changes)])[0]
        names = list(self._signature.returns)
        return answer if len(names) > 1 else getattr(answer, names[0])

    def using(self, task: Named, *, as_written: bool = False) -> "Function":
        """The student's function for an earlier task.

        If that one is faulty, the key supplies what the reference answered, so that the fault is
        not paid for twice. Where the calls depend on the student's results, pass `as_written`.
        """
        return Function(self._callee.other(task.name, "as_written" if as_written else "working"))

    def minimise(self, over: str, case: Case | None = None, /, **changes: Any) -> Array:
        """The argument `over` at which SciPy, starting from the case, finds the least cost."""
        case = self._changed(case, changes)
        position = self._signature.takes.index(over)
        list(self._callee.answers([case])[0])  # Bad results are better explained from a plain call.
        value = self._value(case, Minimise(position))
        try:
            return self._callee.fit(over, value, np.shape(getattr(case, over)))
        except Fault:
            message = f"Minimising your `{self._signature.name}` did not give finite numbers."
            raise self._callee.fault(message) from None

    def lines_run(self, case: Case | None = None, /, **changes: Any) -> int:
        """How many lines of the student's code one call runs. Loops make it grow."""
        count = self._value(self._changed(case, changes), CountLines())
        return count if isinstance(count, int) else 0

    def _value(self, case: Case, action: Action) -> Any:
        [outcome] = self._callee.outcomes([case], action)
        if outcome.raised:
            raise self._callee.fault("", raised=outcome.raised)
        return outcome.value

    def _changed(self, case: Case | None, changes: dict[str, Any]) -> Case:
        if case is None or not changes:
            return case or Case(**changes)
        if unknown := changes.keys() - vars(case).keys() - set(self._signature.takes):
            raise TypeError(f"{self._signature.name} takes no {min(unknown)}")
        return Case(**{**vars(case), **changes})
