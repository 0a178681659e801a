"""One function that students write, and how an author declares the checks on it."""

import builtins
import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from grader.checks.accuracy import Accuracy, declare_goal
from grader.checks.autograd import Autograd, off_the_grid
from grader.checks.case import ATTRIBUTE, Case
from grader.checks.check import Check, Property, Rule, Unchanged, Value
from grader.checks.draw import Generator
from grader.checks.expect import checked_up_to
from grader.checks.function import Function
from grader.checks.gradient import Gradient
from grader.checks.signature import Signature
from grader.checks.source import authors_line
from grader.errors import AuthorError
from grader.values.arrays import ATOL, RTOL
from grader.values.difference import Comparison
from grader.values.plot import Plot

_NICKNAMES = {
    "np": "numpy",
    "pd": "pandas",
    "plt": "matplotlib.pyplot",
    "scikit-learn": "sklearn",
    "tf": "tensorflow",
}
Note = Callable[[Function], None]
Picture = Callable[[Function, Case], Plot | Sequence[Plot]]
Decorated = TypeVar("Decorated", bound=Callable[..., Any])


class LibraryRule(msgspec.Struct, frozen=True):
    """A rule that forbids calls of a library or function, or reports them to the instructor."""

    name: str  # in full, such as numpy.linalg.inv or builtins.sorted
    is_forbidden: bool  # or else only flagged
    where: str

    @property
    def title(self) -> str:
        """The library's or function's name as shown to students, without `builtins.`."""
        return self.name.removeprefix("builtins.")


class Task:
    """One function, class or method that the student writes. `Assignment.task` makes it."""

    def __init__(
        self,
        signature: Signature,
        *,
        spellings: tuple[str, ...],
        formula: str = "",
        extra: bool = False,
        given: bool = False,
        stand_in: str | None = None,
        situations: Mapping[str, Callable[[Case], bool]] | None = None,
        edges: Mapping[str, Callable[[Case], bool]] | None = None,
    ) -> None:
        self.name = signature.name
        self.signature = signature
        self.spellings = spellings  # the function's name and aliases; for a method, its class's
        self.where = authors_line()
        self.formula = formula
        self.extra = extra
        self.given = given
        self.stand_in = stand_in
        self.situations = situations or {}
        self.edges = edges or {}
        self.checks: list[Check] = []
        self.notes: list[tuple[str, Note]] = []
        self.figures: list[tuple[str, Picture, Check]] = []
        self.libraries: list[LibraryRule] = []
        self.unapplied: dict[object, str] = {}  # decorators, and where they were asked for

    def comes_after(self, other: "Task") -> bool:
        """Say whether the task `other` must be called first, to set up each call of this task."""
        return any(earlier.name == other.name for earlier in self.signature.after)

    def edge_of(self, case: Case) -> str | None:
        """Return the author's description of the edge case that `case` is, or None if ordinary."""
        for words, applies in self.edges.items():
            with suppress(AttributeError):  # The case is from a generator without that input.
                if applies(case):
                    return words
        return None

    def matches(
        self,
        cases: Generator,
        *,
        points: float,
        part: str | None = None,
        also: Rule | None = None,
        name: str | None = None,
        title: str | None = None,
        count: int = 10,
        rtol: float = RTOL,
        atol: float | None = None,
        decimals: int | None = None,
        up_to: str | Sequence[str] = (),
    ) -> None:
        """Add a check that the result called `part` equals the reference's, on `count` cases.

        `also(reference, case)` may give a second answer that is accepted too. The student's result
        may be rounded to `decimals` places. `up_to` names differences to ignore, such as "sign".
        """
        parts = self.signature.parts
        if part is None and len(parts) == 1:
            part = parts[0]
        if not parts:
            raise AuthorError(
                f"{self.name} gives nothing to compare. Declare `returns` or `sets` on it"
            )
        if part not in parts:
            raise AuthorError(f'part must be one of {", ".join(parts)}: write part="{parts[0]}"')
        default_name = part if len(parts) > 1 else "value"
        common = self._common(name or default_name, cases, points, count)
        title = title or f"`{part}` has the right value."
        comparison = _comparison(rtol, atol, up_to)
        self.checks.append(
            Value(
                **common,
                title=title,
                part=part,
                also=also,
                comparison=comparison,
                has_own_atol=atol is not None,
                decimals=decimals,
            )
        )

    def measure(
        self,
        cases: Generator,
        *,
        points: float,
        count: int = 4,
        rtol: float = RTOL,
        atol: float | None = None,
        up_to: str | Sequence[str] = (),
        what: str = "",
        explain: Callable[[Any, Any], str] | None = None,
    ) -> Callable[[Decorated], Decorated]:
        """Make a decorator that adds a check on a quantity computed from the function's results.

        Use this where correct results may differ, but that quantity may not. The decorated `rule(f,
        case)` returns the quantity, which must be the same for the student's function as for the
        reference. `what` is its name in messages. `explain(measured, expected)`, if given, returns
        the failure message. `up_to` names differences to ignore, such as "sign".
        """

        def add(rule: Rule) -> None:
            common = self._common(rule.__name__, cases, points, count)
            self.checks.append(
                Value(
                    **common,
                    title=_title(rule),
                    part=rule.__name__,
                    measure=rule,
                    what=what,
                    explain=explain,
                    comparison=_comparison(rtol, atol, up_to),
                    has_own_atol=atol is not None,
                )
            )

        return self._decorator(add)

    def gradient(
        self,
        cases: Generator,
        *,
        points: float,
        wrt: str | Sequence[str] | Mapping[str, str],
        cost: "Task | None" = None,
        implied: Rule | None = None,
        upstream: str | None = None,
        count: int = 2,
    ) -> None:
        """Add a check that the student's gradient matches the numerical slope of their cost.

        By default the function must return the cost, and then one gradient for each input named in
        `wrt`. If another task computes the cost, pass that task as `cost`. If the function returns
        no gradient, pass a rule `implied(f, case)` that works the gradient out.

        For backpropagation through a layer, the layer's output takes the place of the cost.
        `upstream` then names the input that holds the gradient with respect to that output.
        """
        if not isinstance(cost, Task | None):
            raise AuthorError("cost must be a task, which is what ex.task(…) returned")
        arguments = [wrt] if isinstance(wrt, str) else list(wrt)
        inputs = (cost or self).signature.inputs + self.signature.inputs
        for name in arguments:
            if name not in inputs and not name.startswith(ATTRIBUTE):
                raise AuthorError(
                    f"{self.name} takes no {name}. It takes {', '.join(self.signature.inputs)}"
                )
        parts = ["gradient"] if implied else self.signature.parts
        if isinstance(wrt, Mapping) and set(parts).issuperset(wrt.values()):
            parts = list(wrt.values())
        elif not implied and not (cost and len(parts) == len(arguments)):
            parts = parts[1:]
        if len(arguments) != len(parts) or (isinstance(wrt, Mapping) and parts != [*wrt.values()]):
            raise AuthorError(
                f"{self.name} must return a cost, then one gradient for each of wrt. Or give "
                'cost=, the task that works it out, and name each gradient: wrt={"W": "dW"}. '
                "If PyTorch or JAX works the gradients out, write `autograd` in place of `gradient`"
            )
        self.checks.append(
            Gradient(
                **self._common("gradient", cases, points, count),
                title="The gradient is the slope of your own cost.",
                wrt=dict(zip(arguments, parts, strict=True)),
                cost=cost.name if cost else None,
                implied=implied,
                upstream=upstream,
            )
        )

    def autograd(
        self,
        cases: Generator,
        *,
        points: float,
        wrt: str | Sequence[str] = (),
        name: str = "autograd",
        count: int = 3,
        rtol: float = RTOL,
        atol: float = ATOL,
    ) -> None:
        """Add a check that PyTorch or JAX finds the same gradients as it does for the reference.

        `wrt` names the inputs to differentiate by, with "self" for a module's own parameters. The
        default is those parameters, and every input that has `requires_grad`.
        """
        inputs = [wrt] if isinstance(wrt, str) else list(wrt)
        common = self._common(name, cases, points, count)
        common["cases"] = off_the_grid(cases, inputs)
        self.checks.append(
            Autograd(
                **common,
                title="The right gradients flow back through it.",
                part=name,
                measure=lambda f, case: f.gradients(case, wrt=inputs),
                what="the gradient",
                comparison=Comparison(rtol, atol),
                has_own_atol=True,
            )
        )

    def invariant(
        self, cases: Generator, *, points: float, count: int = 6
    ) -> Callable[[Decorated], Decorated]:
        """Make a decorator that adds a `rule(f, case)` as a check of this task.

        The check passes if all of the rule's `expect` calls hold. The Hypothesis library draws
        `count` cases from the generator `cases`.
        """

        def add(rule: Rule) -> None:
            common = self._common(rule.__name__, cases, points, count)
            self.checks.append(Property(**common, title=_title(rule), rule=rule))

        return self._decorator(add)

    def unchanged(self, cases: Generator, *, points: float, count: int = 4) -> None:
        """Add a check that a call leaves its arguments as they were."""
        common = self._common("unchanged", cases, points, count)
        self.checks.append(Unchanged(**common, title="It leaves its arguments unchanged."))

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
        """Return a decorator that adds a check on a figure, such as accuracy on test data.

        The decorated `rule(f, case)` computes the figure. It earns `points` if it is at least the
        reference's less `margin`, or else `at_least` or `at_most` a fixed threshold. In place of
        those, `tiers` maps each of several thresholds to the points that it earns in all.
        """
        goal = declare_goal(points, margin, at_least, at_most, tiers)

        def add(rule: Rule) -> None:
            self.checks.append(
                Accuracy(
                    **self._common(rule.__name__, cases, goal.points, 1),
                    title=_title(rule),
                    rule=rule,
                    goal=goal,
                    metric=metric,
                    seconds=seconds,
                )
            )

        return self._decorator(add)

    def forbid(self, *names: str) -> None:
        """Give this task zero points if it calls one of these libraries or library functions."""
        self.libraries += declare_rules(names, is_forbidden=True)

    def flag(self, *names: str) -> None:
        """Have the instructor told if a student's code for this task calls any of `names`.

        Each name is a library or a library function. Unlike `forbid`, this costs the student no
        points.
        """
        self.libraries += declare_rules(names, is_forbidden=False)

    def note(self, rule: Decorated) -> Decorated:
        """Decorate a function `rule(f)` that tests the student's function `f`, for advice only.

        It never costs points. If `f` passes its checks but fails this rule, the student is shown
        the rule's docstring.
        """
        self.notes.append((_title(rule), rule))
        return rule

    def figure(self, cases: Generator) -> Callable[[Decorated], Decorated]:
        """Make a decorator that adds a `picture(f, case)` function to draw a figure for the report.

        `picture` returns a Plot, or several. `cases` must be the case generator of a check declared
        above, and `picture` is called on one of that check's public cases.
        """
        check = next((check for check in self.checks if check.cases is cases), None)
        if check is None:
            raise AuthorError(f"a figure takes its case from one of the checks on {self.name}")

        def add(picture: Picture) -> None:
            self.figures.append((_title(picture), picture, check))

        return self._decorator(add)

    def _decorator(self, add: Callable[[Any], None]) -> Callable[[Decorated], Decorated]:
        """Make a decorator that passes the decorated function to `add`.

        To catch an author who forgets the `@`, the author's line is recorded in `self.unapplied`
        until the decorator is applied.
        """
        self.unapplied[add] = authors_line()

        def decorate(function: Decorated) -> Decorated:
            self.unapplied.pop(add, None)
            _check_parameters(function, "f, case")
            add(function)
            return function

        return decorate

    def _common(self, name: str, cases: Generator, points: float, count: int) -> dict[str, Any]:
        """Validate the arguments common to all checks, and return them as fields for a Check."""
        identifier = f"{self.name}.{name}"
        if any(check.id == identifier for check in self.checks):
            raise AuthorError(
                f"there is already a check {identifier}. Give this one another name: a rule has "
                'its function\'s, and `matches` takes name="…"'
            )
        if not callable(cases):
            raise AuthorError("cases must be a function of `draw`; pass it without calling it")
        if not isinstance(points, int | float) or not (points == 0 if self.given else points > 0):
            raise AuthorError("points must be above 0, or exactly 0 for a given function")
        _check_parameters(cases, "draw")
        if not isinstance(count, int) or count < 1:
            raise AuthorError("count must be at least 1")
        where = authors_line()
        return {"id": identifier, "cases": cases, "points": points, "count": count, "where": where}


def declare_rules(names: tuple[str, ...], *, is_forbidden: bool) -> list[LibraryRule]:
    """Make a library rule for each name, such as "sklearn" or "numpy.linalg.inv".

    Raise AuthorError if there are no names, or if a name is malformed or starts with an
    abbreviation such as `np`. Nothing is imported to check that the name exists.
    """
    example = 'such as "sklearn" or "numpy.linalg.inv"'
    if not names or not all(isinstance(name, str) for name in names):
        raise AuthorError(f"give each library or function as a string, {example}")
    rules = []
    for name in names:
        first, dot, rest = name.partition(".")
        if first in _NICKNAMES:
            raise AuthorError(f'write "{_NICKNAMES[first]}{dot}{rest}", as it is imported')
        if not all(part.isidentifier() for part in name.split(".")):
            raise AuthorError(f"{name!r} is not a name that can be imported, {example}")
        in_full = f"builtins.{name}" if hasattr(builtins, first) else name
        rules.append(LibraryRule(in_full, is_forbidden, authors_line()))
    return rules


def _comparison(rtol: float, atol: float | None, up_to: str | Sequence[str]) -> Comparison:
    return Comparison(rtol, ATOL if atol is None else atol, checked_up_to(up_to))


def _title(function: Callable[..., Any]) -> str:
    """Return a rule's docstring on one line, which is the title that students read."""
    if not (docstring := inspect.getdoc(function)):
        raise AuthorError(f"{function.__name__} needs a docstring, which is what students read")
    return " ".join(docstring.split())


def _check_parameters(function: Callable[..., Any], parameters: str) -> None:
    try:
        inspect.signature(function).bind(*parameters.split(","))
    except TypeError:
        name = getattr(function, "__name__", "it")
        raise AuthorError(
            f"{name} is called with ({parameters}): write def {name}({parameters})"
        ) from None
