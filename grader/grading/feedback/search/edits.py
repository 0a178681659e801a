"""Defines an edit of a student's code, and the variables and sizes that one may draw on."""

import ast
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from grader.checks.convention import Convention
from grader.grading.feedback.outline import LOOPS, Site, SourceFunction, SourceStatement
from grader.grading.feedback.rewriting import StatementChange
from grader.grading.feedback.tracing import Trace
from grader.result import Place
from grader.runner.protocol import Hook, Observation

NOT_DATA = ("module", "function", "type", "builtin_function_or_method", "ufunc")
NUMPY = re.compile(r"(?<![\w.])numpy\.")  # in an edit, which may use it without an import
_MOST_OF_EACH = 16
_MOST_DIMENSIONS = 8
_A_COUNTER = Observation(0, type="int", shape=())


class Slip(Enum):
    """A kind of small error in a student's code, such as a wrong sign.

    Each member's value is the hint that the student sees. The fix itself is never shown.
    """

    OPERATOR = "An operator may be the wrong one."
    ORDER = "Two things may be the wrong way round."
    BRACKETS = "The brackets may not group what you mean."
    SIGN = "A sign may be wrong."
    CONSTANT = "A constant may be wrong."
    NAME = "It may use the wrong variable or size."
    FUNCTION = "It may call the wrong function or method."
    NOT_CALLED = "A method may be named here, but not called."
    ARGUMENT = "An argument may be wrong, or missing."
    INDEX = "An index or a slice may be wrong, or missing."
    SHAPE = "An array may have the wrong shape here."
    TYPE = "A value may be of the wrong type here."
    SHARED = "Two names may share one array, so that changing one changes both."
    MISSING = "A step, a term or a factor may be missing."
    EXTRA = "There may be something here that does not belong."
    START = "The starting value may be wrong."
    CONDITION = "The condition may be wrong."
    ASSIGNMENT = "The result may not be stored where, or how, you mean."
    POSITION = "The line may be in the wrong place, or at the wrong depth."
    STEP_BEFORE = "A step may be missing before this line."
    STEP_AFTER = "A step may be missing after this line."


Side = Literal["before", "after"]
Rewrite = tuple[Slip, str]  # code to try in the place of an expression or a statement


@dataclass(eq=False, slots=True)
class Edit:
    """A small trial change to the student's code, made to see whether it fixes a failure.

    It changes one expression, or whole statements. The student is never shown the change.
    """

    slip: Slip
    statement: SourceStatement
    site: Site | None = None
    expression: str = ""  # for the site, or else the statement that is added
    changes: Sequence[StatementChange] = ()

    @property
    def line(self) -> Place:
        """The line that the student is told to look at, if this change fixes their function."""
        if self.slip is Slip.STEP_AFTER:
            return self.statement.last_inside.lines[-1]
        return self.site.place if self.site else self.statement.place

    @property
    def step(self) -> str:
        """What the edit adds around an expression, such as `_ / 2`, or "" if it does otherwise."""
        if self.site is None or self.slip in _REPLACING:
            return ""
        step = self.expression.replace(f"({self.site.text})", "_")
        return "" if step == self.expression else step


Trial = tuple[Edit, ...]  # the edits that are switched on together
_REPLACING = (Slip.OPERATOR, Slip.ORDER, Slip.BRACKETS, Slip.FUNCTION, Slip.ARGUMENT)


def insertion(statement: SourceStatement, side: Side, code: str) -> Edit:
    """Make the edit that adds a line of code before or after a statement."""
    slip = Slip.STEP_BEFORE if side == "before" else Slip.STEP_AFTER
    change = StatementChange(side, statement.node, parsed(code))
    return Edit(slip, statement, expression=code, changes=[change])


@lru_cache(10_000)  # A class's searches try many of the same statements.
def parsed(code: str) -> list[ast.stmt]:
    """Parse the statements of an edit. Raise SyntaxError if they are not Python."""
    return ast.parse(NUMPY.sub(f"{Hook.NUMPY}.", code)).body


def rewrites(slip: Slip, texts: Iterable[str]) -> Iterator[Rewrite]:
    """Pair each piece of replacement code in `texts` with `slip`, the kind of error it fixes."""
    for text in texts:
        yield slip, text


def swapped(items: list[str], i: int, j: int) -> list[str]:
    """Return a copy of a list in which two items have changed places."""
    copy = list(items)
    copy[i], copy[j] = items[j], items[i]
    return copy


@dataclass
class Scope:
    """The names and values that a trial fix may use in one statement of the student's code.

    They are the variables, array lengths, strings and functions that were available at that
    statement during a failing call.
    """

    trace: Trace
    statement: SourceStatement
    conventions: Sequence[Convention]  # that the assignment declares
    is_misshapen: bool  # The function raises, or gives a result of the wrong shape.
    returns: Sequence[str]  # the names of the task's results
    is_afterwards: bool = False  # The names are for new code below the statement.

    @cached_property
    def afterwards(self) -> "Scope":
        """The scope of a line that is added below the statement."""
        return replace(self, is_afterwards=True)

    def seen(self, node: ast.AST) -> Observation | None:
        """Return the type, shape and values recorded for an expression, or None if it never ran."""
        return self.trace.at(self.trace.outline.by_node.get(node))

    def shape(self, node: ast.AST) -> tuple[int, ...] | None:
        """Return the shape of an expression's value, or None if the value was not numeric."""
        observation = self.seen(node)
        return observation.shape if observation else None

    def text(self, node: ast.AST) -> str:
        """Return the source text of the expression `node`."""
        site = self.trace.outline.by_node.get(node)
        return site.text if site else ast.unparse(node)

    def bracketed(self, node: ast.AST) -> str:
        """Return an expression's code, in brackets."""
        return f"({self.text(node)})"

    def near_names(self, name: str) -> list[str]:
        """Return a list of the one name that the student probably meant by `name`.

        The list is empty unless the failing call raised an error because `name` was misspelt.
        """
        raised = self.trace.outcome.raised
        return [raised.near] if raised and raised.near and raised.name == name else []

    def functions(self, count: int) -> list[str]:
        """List the names of the student's functions that take `count` arguments, up to a limit.

        The function that contains `self.statement` is left out.
        """
        found = []
        for function in self.trace.outline.functions:
            if function is not self.statement.function and _takes(function, count):
                found.append(function.name)
        return found[:_MOST_OF_EACH]

    def declared_steps(self, shape: tuple[int, ...]) -> list[str]:
        """List code snippets that convert an array of this shape to a form a student may expect.

        They come from the conventions that the author declared, such as degrees in place of
        radians. In each snippet, `_` stands for the array.
        """
        example = np.zeros((2,) * min(len(shape), _MOST_DIMENSIONS))
        steps = []
        for convention in self.conventions:
            if convention.step and convention.applies_to(example):
                steps.append(convention.step)
        return steps

    @cached_property
    def variables(self) -> dict[str, Observation]:
        """The variables that have a value when this statement runs, the most recently set first."""
        own = self.trace.seen(self.statement.sites).values()
        now = float("inf")
        if own and not (self.is_afterwards or self.statement is self.trace.raising):
            now = max(observation.last for observation in own)
        mentions = self.trace.seen(self._mentions())
        variables: dict[str, Observation] = {}
        for site, observation in sorted(mentions.items(), key=lambda pair: pair[1].first):
            if (
                observation.first > now
                or observation.type in NOT_DATA
                or site.text in ("self", "_")
            ):
                continue
            if site in site.statement.made or site.text not in variables:
                variables.pop(site.text, None)
                variables[site.text] = observation
        for name in self._local_names():  # One that is never read is never seen.
            variables.setdefault(name, _A_COUNTER)
        return dict(list(variables.items())[::-1][: 2 * _MOST_OF_EACH])

    def of_type(self, *types: str) -> list[str]:
        """List the variables whose values are of one of these types, given by name."""
        return [name for name, seen in self.variables.items() if seen.type in types]

    def of_shape(self, shape: tuple[int, ...] | None) -> list[str]:
        """List the variables whose values have this shape. For None, list the non-numeric ones."""
        return [name for name, seen in self.variables.items() if seen.shape == shape]

    @cached_property
    def numbers(self) -> list[str]:
        """The variables that hold one number."""
        return self.of_shape(())[:_MOST_OF_EACH]

    @cached_property
    def integers(self) -> list[str]:
        """The variables that hold one whole number."""
        return [name for name in self.numbers if self.variables[name].type.startswith("int")]

    @cached_property
    def arrays(self) -> list[str]:
        """The variables that hold an array of numbers."""
        return [name for name, seen in self.variables.items() if seen.shape][:_MOST_OF_EACH]

    @cached_property
    def generators(self) -> list[str]:
        """The variables that hold a random generator."""
        return self.of_type("Generator")

    @cached_property
    def selections(self) -> list[str]:
        """The variables that hold a list or a vector, and so might index an array's rows."""
        found = []
        for name, seen in self.variables.items():
            if seen.type == "list" or len(seen.shape or ()) == 1:
                found.append(name)
        return found[:_MOST_OF_EACH]

    @cached_property
    def counters(self) -> list[str]:
        """The names of the integer loop variables that this statement can use, such as `i`.

        They come from the loops around the statement, and from comprehensions and lambdas inside
        it.
        """
        names = self._local_names()
        for outer in self.statement.ancestors:
            if isinstance(outer.node, LOOPS):
                names += [site.text for site in (*outer.made, *outer.sites[:1])]
        return [name for name in dict.fromkeys(names) if name in self.integers]

    @cached_property
    def entries(self) -> list[str]:
        """Expressions that index each array by the loop variables, such as `a[i]` and `a[i, j]`."""
        found = []
        for name in self.arrays:
            for count in range(1, min(2, len(self.variables[name].shape or ())) + 1):
                for index in itertools.permutations(self.counters, count):
                    found.append(f"{name}[{', '.join(index)}]")
        return found[: 2 * _MOST_OF_EACH]

    @cached_property
    def sizes(self) -> list[str]:
        """Source code for the lengths of the variables, such as "a.shape[0]" and "len(b)".

        Each string is tried as a correction to the student's code. An array's length is left out if
        an integer variable already holds the same number.
        """
        in_variables = set()
        for name in self.integers:
            in_variables.update(self.variables[name].values[-1:])
        sizes = {}  # by length, so that equal ones are tried once
        for name, seen in self.variables.items():
            for axis, length in enumerate((seen.shape or ())[:3]):
                if str(length) not in in_variables:
                    sizes[length] = f"{name}.shape[{axis}]"
            if seen.type in ("list", "DataFrame", "Series"):  # The trace has no length for these.
                sizes[-len(sizes) - 1] = f"len({name})"
        return list(sizes.values())[:6]

    @cached_property
    def strings(self) -> list[str]:
        """Strings to try in place of a string that the student may have got wrong.

        They are the keys of the dicts and tables in scope, and the program's short string literals.
        """
        found = []
        for seen in self.variables.values():
            found += [key[:80] for key in seen.keys]
        for site in self.trace.outline.sites:
            value = site.node.value if isinstance(site.node, ast.Constant) else None
            if isinstance(value, str) and len(value) < 30:
                found.append(value)
        return list(dict.fromkeys(found))[:_MOST_OF_EACH]

    def _local_names(self) -> list[str]:
        """List the variables that comprehensions and lambdas inside the statement introduce."""
        names = []
        for child in ast.iter_child_nodes(self.statement.node):
            if not isinstance(child, ast.expr):
                continue
            for node in ast.walk(child):
                if isinstance(node, ast.arg):
                    names.append(node.arg)
                elif isinstance(node, ast.comprehension) and isinstance(node.target, ast.Name):
                    names.append(node.target.id)
        return [name for name in names if name != "_"]

    def _mentions(self) -> list[Site]:
        """List the variables in `self.statement`, and those assigned anywhere in its function.

        Each item is one occurrence in the code. If the function is a method, assignments to
        `self.<name>` in other functions are listed too.
        """
        function = self.statement.function
        sites = [site for site in self.statement.sites if isinstance(site.node, ast.Name)]
        for statement in self.trace.outline.statements.values():
            if statement.function is function:
                sites += statement.made
            elif function.parameters and function.parameters[0].text == "self":
                sites += [site for site in statement.made if site.text.startswith("self.")]
        return sites


def _takes(function: SourceFunction, count: int) -> bool:
    names = [site.text for site in function.parameters]
    return len(names) == count and names[:1] != ["self"]
