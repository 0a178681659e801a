"""One function that students write, and how an author declares the checks on it."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from grader.authoring.case import Case, Signature
from grader.authoring.checks import Accuracy, Check, Property, Rule, Value
from grader.authoring.draw import Generator
from grader.authoring.function import Function
from grader.authoring.gradient import Gradient
from grader.plot import Plot
from grader.values.compare import ATOL, RTOL

Note = Callable[[Function], None]
Picture = Callable[[Function, Case], Plot | Sequence[Plot]]
Decorated = TypeVar("Decorated", bound=Callable[..., Any])


class Task:
    """One function that the student writes. Made by `Assignment.task`."""

    def __init__(
        self,
        signature: Signature,
        *,
        aliases: Sequence[str],
        formula: str,
        extra: bool,
        given: bool,
        stand_in: str | None,
        situations: Mapping[str, Callable[[Case], bool]],
        edges: Mapping[str, Callable[[Case], bool]],
    ) -> None:
        self.name = signature.name
        self.signature = signature
        self.spellings = (signature.name, *aliases)
        self.formula = formula
        self.extra = extra
        self.given = given
        self.stand_in = stand_in
        self.situations = situations
        self.edges = edges
        self.checks: list[Check] = []
        self.notes: list[tuple[str, Note]] = []
        self.figures: list[tuple[str, Picture, Check]] = []
        self.unapplied: dict[object, str] = {}  # decorators, and where they were asked for

    def edge_of(self, case: Case) -> str | None:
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
        atol: float = ATOL,
        decimals: int | None = None,
    ) -> None:
        """One result (`part`) must equal the reference's, or else `also(reference, case)`."""
        parts = list(self.signature.returns)
        if part is None and len(parts) == 1:
            part = parts[0]
        if part not in parts:
            raise ValueError(f"part must be one of {', '.join(parts)}")
        common = self._common(name or (part if len(parts) > 1 else "value"), cases, points, count)
        title = title or f"`{part}` has the right value."
        self.checks.append(
            Value(
                **common, title=title, part=part, also=also, rtol=rtol, atol=atol, decimals=decimals
            )
        )

    def measure(
        self,
        cases: Generator,
        *,
        points: float,
        count: int = 4,
        rtol: float = RTOL,
        atol: float = ATOL,
    ) -> Callable[[Decorated], Decorated]:
        """Where right answers differ, compare what `rule(f, case)` measures of them."""

        def add(rule: Rule) -> None:
            common = self._common(rule.__name__, cases, points, count)
            self.checks.append(
                Value(
                    **common,
                    title=_title(rule),
                    part=rule.__name__,
                    measure=rule,
                    rtol=rtol,
                    atol=atol,
                )
            )

        return self._decorator(add)

    def gradient(
        self,
        cases: Generator,
        *,
        points: float,
        wrt: str | Sequence[str],
        cost: "Task | None" = None,
        implied: Rule | None = None,
        count: int = 2,
    ) -> None:
        """The results after the first must be its gradients with respect to `wrt`, in order.

        A function that returns no gradient can imply one, `implied(f, case)`, of another `cost`.
        """
        arguments = [wrt] if isinstance(wrt, str) else list(wrt)
        parts = ["gradient"] if implied else list(self.signature.returns)[1:]
        if unknown := set(arguments) - set(self.signature.takes):
            raise ValueError(f"{self.name} takes no {', '.join(sorted(unknown))}")
        if len(arguments) != len(parts):
            raise ValueError(f"{self.name} must return a cost, then one gradient for each of wrt")
        self.checks.append(
            Gradient(
                **self._common("gradient", cases, points, count),
                title="The gradient is the slope of your own cost.",
                wrt=dict(zip(arguments, parts, strict=True)),
                cost=cost.name if cost else None,
                implied=implied,
            )
        )

    def invariant(
        self, cases: Generator, *, points: float, count: int = 6
    ) -> Callable[[Decorated], Decorated]:
        """`rule(f, case)` calls `expect`, on cases that Hypothesis draws."""

        def add(rule: Rule) -> None:
            common = self._common(rule.__name__, cases, points, count)
            self.checks.append(Property(**common, title=_title(rule), rule=rule))

        return self._decorator(add)

    def accuracy(
        self,
        cases: Generator,
        *,
        points: float,
        margin: float,
        metric: str = "accuracy",
        seconds: float | None = None,
    ) -> Callable[[Decorated], Decorated]:
        """`rule(f, case)` gives a score, which may fall short of the reference's by `margin`."""

        def add(rule: Rule) -> None:
            self.checks.append(
                Accuracy(
                    **self._common(rule.__name__, cases, points, 1),
                    title=_title(rule),
                    rule=rule,
                    margin=margin,
                    metric=metric,
                    seconds=seconds,
                )
            )

        return self._decorator(add)

    def note(self, rule: Decorated) -> Decorated:
        """Advice that costs nothing: if `rule(f)` fails on correct work, its docstring is shown."""
        self.notes.append((_title(rule), rule))
        return rule

    def figure(self, cases: Generator) -> Callable[[Decorated], Decorated]:
        """`picture(f, case)` returns a Plot, or several, from a public case of a check above."""
        check = next((check for check in self.checks if check.cases is cases), None)
        if check is None:
            raise ValueError(f"a figure takes its case from one of the checks on {self.name}")

        def add(picture: Picture) -> None:
            self.figures.append((_title(picture), picture, check))

        return self._decorator(add)

    def _decorator(self, add: Callable[[Any], None]) -> Callable[[Decorated], Decorated]:
        """Remembered until it is applied, or a forgotten `@` would drop a check in silence."""
        author = sys._getframe(2)
        self.unapplied[add] = f"{author.f_code.co_filename}, line {author.f_lineno}"

        def decorate(function: Decorated) -> Decorated:
            self.unapplied.pop(add, None)
            add(function)
            return function

        return decorate

    def _common(self, name: str, cases: Generator, points: float, count: int) -> dict[str, Any]:
        identifier = f"{self.name}.{name}"
        if any(check.id == identifier for check in self.checks):
            raise ValueError(f"there is already a check {identifier}; give this one another name")
        if not callable(cases):
            raise TypeError("cases must be a function of `draw`; pass it without calling it")
        if not isinstance(points, int | float) or not (points == 0 if self.given else points > 0):
            raise ValueError("points must be above 0, or exactly 0 for a given function")
        if count < 1:
            raise ValueError("count must be at least 1")
        return {"id": identifier, "cases": cases, "points": points, "count": count}


def _title(function: Callable[..., Any]) -> str:
    if not (docstring := inspect.getdoc(function)):
        raise ValueError(f"{function.__name__} needs a docstring, which is what students read")
    return " ".join(docstring.split())
