"""Describes another form in which learners expect an argument, or give a result."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from grader.errors import AuthorError

_MOST_PIECES = 3


@dataclass(frozen=True, eq=False)
class Convention:
    """Another form in which a student may take an argument or return a result, such as degrees.

    A convention earns no points. It lets feedback tell a student that their function is right in
    that form, and what to change. Authors declare a convention with `Assignment.convention`.
    """

    advice: str  # with `{}` for the name of the argument or result
    _: KW_ONLY
    argument: Callable[[Any], Any] | None = None  # from the stub's form to the learner's
    result: Callable[..., Any] | None = None  # from the learner's form to the stub's
    pieces: int = 1  # how many arguments or results the learner has in place of the stub's one
    when: Callable[[Any], Any] | None = None  # picks the values that it applies to
    step: str = ""  # `argument` as code, with `_` for an array, for the search for the faulty line
    judged_by: str = ""  # the check that decides, for code that only fits that check's data

    def __post_init__(self) -> None:
        if not (isinstance(self.advice, str) and "{}" in self.advice):
            raise AuthorError(
                "a convention's advice needs {} where the name goes: "
                '"expect {} in radians, and not in degrees"'
            )
        given = [change for change in (self.argument, self.result) if change is not None]
        if len(given) != 1 or not callable(given[0]):
            raise AuthorError("give a convention either argument= or result=, as a function")
        if not (self.when is None or callable(self.when)):
            raise AuthorError("when must be a function of the value")
        if not (isinstance(self.pieces, int) and 1 <= self.pieces <= _MOST_PIECES):
            raise AuthorError(f"pieces must be a whole number from 1 to {_MOST_PIECES}")
        if self.pieces > 1 and (self.step or self.judged_by):
            raise AuthorError("step and judged_by do not go with pieces=")
        if self.result and (self.step or self.judged_by):
            raise AuthorError("step and judged_by go with argument=, and not with result=")
        if self.step and not _is_an_expression_of_an_array(self.step):
            raise AuthorError('step must be one expression, with _ for the array: "numpy.sort(_)"')

    def applies_to(self, value: Any) -> bool:
        """Say whether a value meets this convention's condition, the function `self.when`.

        Return True if there is no condition, and False if the condition raises an exception.
        """
        try:
            return self.when is None or bool(self.when(value))
        except Exception:  # `when` meets every task's values, and most are of other types.
            return False

    def read(self, *pieces: Any) -> Any:
        """Convert a student's result, or its pieces, to the form that the assignment asks for.

        Return None if this convention cannot convert it.
        """
        if self.result is None or not self.applies_to(pieces[0]):
            return None
        try:
            return self.result(*pieces)
        except Exception:  # A learner may return anything at all.
            return None

    def advice_on(self, names: list[str]) -> str:
        """Return the advice, with its `{}` replaced by these names of arguments or results."""
        return self.advice.replace("{}", " and ".join(f"`{name}`" for name in names))


def _is_an_expression_of_an_array(code: str) -> bool:
    try:
        return "_" in compile(code, "<step>", "eval").co_names
    except (SyntaxError, TypeError):
        return False
