"""A variable that a student's notebook or script leaves behind, and the checks on it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, Literal

import numpy as np

from grader.checks.case import Case
from grader.checks.check import Check, Value
from grader.checks.draw import Generator
from grader.checks.expect import checked_up_to
from grader.checks.function import Function
from grader.checks.notebook_task import NotebookTask, no_inputs
from grader.checks.signature import declare
from grader.checks.source import authors_line
from grader.checks.task import Decorated, Task
from grader.errors import AuthorError
from grader.reason import because
from grader.values import kinds, tables
from grader.values.arrays import ATOL
from grader.values.difference import Comparison
from grader.values.kinds import Kind, Misfit
from grader.values.show import brief, in_words, shape_in_words
from grader.values.special import Opaque

Reveal = Literal["shape", "verdict", "value"]
Shape = tuple[int, ...] | None
_REVEALS = ("shape", "verdict", "value")
_DATA = "bool int float complex str list tuple set dict ndarray DataFrame Series".split()  # noqa: SIM905


@dataclass(frozen=True, kw_only=True, eq=False)
class Form(Check):
    """A check that a variable is set, and has the right type and shape. It earns no points."""

    kind = "form"


class Variable(NotebookTask):
    """A global that the student's work must set. `Assignment.variable` makes it."""

    def __init__(
        self,
        name: str,
        kind: Kind,
        *,
        choices: Sequence[Any] = (),
        columns: Sequence[Any] = (),
        reveal: Reveal = "shape",
    ) -> None:
        super().__init__(name, (name,), authors_line())
        if reveal not in _REVEALS:
            raise AuthorError('reveal must be "shape", "verdict" or "value"')
        if isinstance(choices, str) or isinstance(columns, str):
            raise AuthorError('choices and columns are lists, such as choices=["a", "b", "c"]')
        if not (kind is object or kinds.is_kind(kind)):
            raise AuthorError(
                f"the type of {name} comes second: int, float, str, a shape such as (3,), "
                "np.ndarray, pd.DataFrame, or `object` for a model"
            )
        self.kind, self.reveal = kind, reveal
        self.choices, self.columns = list(choices), list(columns)
        # To a check, the variable is a function that takes nothing and returns its value.
        signature = declare(name, (), {name: kind}, {}, after=(), owner=None)
        self.task = Task(signature, spellings=(name,))
        self.checks = self.task.checks
        title = f"`{name}` has the right type and shape."
        self.checks.append(Form(**self._fields("form", 0), title=title))

    def compare(
        self, points: float, rtol: float, atol: float | None, up_to: str | Sequence[str]
    ) -> None:
        """Add the check that the variable equals the reference's."""
        if self.kind is object:
            raise AuthorError(
                f"a model cannot be compared with the reference's, so leave out points. Judge it "
                f"with @{self.name}.accuracy(…)"
            )
        if not (isinstance(points, int | float) and points > 0):
            raise AuthorError("points must be above 0")
        self.checks.append(
            Value(
                **self._fields("value", points),
                title=f"`{self.name}` has the right value.",
                part=self.name,
                comparison=Comparison(rtol, ATOL if atol is None else atol, checked_up_to(up_to)),
                has_own_atol=atol is not None,
            )
        )

    def accuracy(
        self,
        cases: Generator,
        *,
        points: float | None = None,
        margin: float | None = None,
        at_least: float | None = None,
        at_most: float | None = None,
        tiers: Mapping[float, float] | None = None,
        metric: str = "accuracy",
        seconds: float | None = None,
    ) -> Callable[[Decorated], Decorated]:
        """Return a decorator that adds a check on a figure, such as a model's accuracy on new data.

        The decorated `rule(model, case)` computes the figure. The rest is as for `Task.accuracy`.
        """
        add = self.task.accuracy(
            cases,
            points=points,
            margin=margin,
            at_least=at_least,
            at_most=at_most,
            tiers=tiers,
            metric=metric,
            seconds=seconds,
        )

        def decorate(rule: Decorated) -> Decorated:
            @wraps(rule)
            def on_the_value(f: Function, case: Case) -> Any:
                return rule(f(), case)

            add(on_the_value)
            return rule

        return decorate

    def is_private(self, check: Check) -> bool:
        return isinstance(check, Value) and self.reveal == "shape"

    def fitted(self, value: Any, shape: Shape) -> Any:
        """Return a value in the form in which it is compared, or raise Misfit.

        `shape` is the reference's, if that is an array or a table. No message gives it away.
        """
        if self.kind is object:
            if not isinstance(value, Opaque) or value.type in _DATA:
                reason = because(
                    "wrong_type",
                    name=self.name,
                    expected_text="a model",
                    actual_text=in_words(value),
                )
                raise Misfit(reason)
            return value
        if self.choices:
            return self._chosen(value)
        if self.kind is np.ndarray and (tables.is_table(value) or isinstance(value, list | tuple)):
            value = _as_array(value)
        value = kinds.fit(value, self.kind, self.name)
        if self.columns and (how := kinds.other_keys(list(value.keys()), self.columns, "column")):
            raise Misfit(because("wrong_keys", name=self.name, how=how))
        if shape is not None:
            self._refuse_other_shape(value, shape)
        return value

    def _chosen(self, value: Any) -> Any:
        """Return the choice that a value stands for, or a sorted list if several may be chosen."""
        is_several = self.kind not in (str, int, float, bool)
        if not is_several:
            return self._choice(value)
        if isinstance(value, str) or not isinstance(value, list | tuple | set | np.ndarray):
            raise Misfit(kinds.wrong_type(self.name, self.kind, in_words(value)))
        chosen = [self._choice(item) for item in value]
        return [choice for choice in self.choices if choice in chosen]

    def _choice(self, value: Any) -> Any:
        if isinstance(value, str | int | float):
            exact = [choice for choice in self.choices if choice == value]
            loose = [choice for choice in self.choices if _typed(choice) == _typed(value)]
            if exact or len(loose) == 1:
                return (exact or loose)[0]
        options = ", ".join(map(brief, self.choices))
        raise Misfit(because("not_a_choice", name=self.name, choices=options, actual=brief(value)))

    def _refuse_other_shape(self, value: Any, shape: tuple[int, ...]) -> None:
        theirs = np.shape(value)
        if tables.is_table(value):
            is_same, actual = theirs == shape, f"a table of shape {theirs}"
        else:  # A column will do for a vector, as it does for a function's result.
            is_same = [n for n in theirs if n != 1] == [n for n in shape if n != 1]
            actual = shape_in_words(theirs)
        if is_same:
            return
        what = "shape"
        if len(theirs) == len(shape) == 2 and (theirs[0] == shape[0]) != (theirs[1] == shape[1]):
            what = "number of columns" if theirs[0] == shape[0] else "number of rows"
        raise Misfit(because("other_shape", name=self.name, what_text=what, actual_text=actual))

    def _fields(self, name: str, points: float) -> dict[str, Any]:
        return {
            "id": f"{self.name}.{name}",
            "points": points,
            "cases": no_inputs,
            "count": 1,
            "where": self.where,
        }


def shape_of(value: Any) -> Shape:
    """Return the shape of an array or a table. A list has none: its length may be secret."""
    is_shaped = tables.is_table(value) or (isinstance(value, np.ndarray) and value.ndim)
    return tuple(value.shape) if is_shaped else None


def _as_array(value: Any) -> Any:
    try:
        return np.asarray(value)
    except ValueError:  # Its rows differ in length.
        return value


def _typed(choice: Any) -> str:
    return str(choice).strip().casefold()
