"""One small change to a student's code. It is tried, and never shown."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from grader.grading.feedback.rewriting.outline import Site, Statement
from grader.grading.feedback.rewriting.programs import Change
from grader.result import Place


class Slip(Enum):
    """All that a student is told of an edit that worked."""

    OPERATOR = "An operator may be the wrong one."
    ORDER = "Two things may be the wrong way round."
    BRACKETS = "The brackets may not group what you mean."
    SIGN = "A sign may be wrong."
    CONSTANT = "A constant may be wrong."
    NAME = "It may use the wrong variable or size."
    FUNCTION = "It may call the wrong function or method."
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


class Edit(NamedTuple):
    """Of one expression, or else of whole statements."""

    slip: Slip
    statement: Statement
    site: Site | None = None
    expression: str = ""
    changes: Sequence[Change] = ()

    @property
    def line(self) -> Place:
        return self.site.place if self.site else self.statement.place


Rewrite = tuple[Slip, str]  # an expression to try in another's place
