"""A question that a person marks."""

import inspect
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from grader.authoring.source import authors_line
from grader.errors import GradeError, Slip

LEFT_OUT = "RUBRICS_LEFT_OUT"  # In a released checks.py, this names the questions that lost theirs.


@dataclass(frozen=True)
class Question:
    name: str
    prompt: str  # in Markdown
    points: float
    written_rubric: Mapping[str, float] | None  # if the author gave one
    is_plot: bool
    where: str
    is_rubric_left_out: bool = False

    @property
    def rubric(self) -> Mapping[str, float]:
        """The items to mark by, and their points. A released copy cannot say, and refuses."""
        if self.is_rubric_left_out:
            raise GradeError(
                f"This is the students' copy of the assignment, which lacks the rubric of "
                f"{self.name}. Run this in the course's folder, where `grade release` was run."
            )
        return self.written_rubric or {"Right": self.points}


def declare_question(
    name: str, prompt: str, points: float, rubric: Mapping[str, float] | None, *, is_plot: bool
) -> Question:
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w{0,39}", name, re.ASCII)):
        raise Slip(f'{name!r} must be a short name of letters, digits and _, such as "why_it_rose"')
    if not (isinstance(prompt, str) and prompt.strip()):
        raise Slip("the question's text comes second, after its name")
    if not (_is_number(points) and points > 0):
        raise Slip("points must be above 0")
    if rubric is not None:
        _check_rubric(rubric, points)
        rubric = dict(rubric)
    return Question(name, inspect.cleandoc(prompt), points, rubric, is_plot, authors_line())


def _check_rubric(rubric: Mapping[str, float], points: float) -> None:
    is_mapping = isinstance(rubric, Mapping) and all(isinstance(text, str) for text in rubric)
    if not (is_mapping and rubric and all(map(_is_number, rubric.values()))):
        raise Slip('rubric must map each item\'s words to its points: rubric={"Names a cause": 3}')
    if 0 < (most := sum(one for one in rubric.values() if one > 0)) < points - 1e-9:
        raise Slip(
            f"the rubric's items add up to {most:g}, so nobody could earn {points:g}. For a rubric "
            "that starts from full marks, give only deductions"
        )


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
