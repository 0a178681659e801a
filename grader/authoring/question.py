"""A question that a person marks."""

import inspect
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from grader.authoring.source import authors_line
from grader.errors import Slip


@dataclass(frozen=True)
class Question:
    name: str
    prompt: str  # in Markdown
    points: float
    rubric: Mapping[str, float]
    is_plot: bool
    where: str


def declare_question(
    name: str, prompt: str, points: float, rubric: Mapping[str, float] | None, *, is_plot: bool
) -> Question:
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w{0,39}", name, re.ASCII)):
        raise Slip(f'{name!r} must be a short name of letters, digits and _, such as "why_it_rose"')
    if not (isinstance(prompt, str) and prompt.strip()):
        raise Slip("the question's text comes second, after its name")
    if not (_is_number(points) and points > 0):
        raise Slip("points must be above 0")
    rubric = {"Right": points} if rubric is None else rubric
    is_mapping = isinstance(rubric, Mapping) and all(isinstance(text, str) for text in rubric)
    if not (is_mapping and rubric and all(map(_is_number, rubric.values()))):
        raise Slip('rubric must map each item\'s words to its points: rubric={"Names a cause": 3}')
    if 0 < (most := sum(one for one in rubric.values() if one > 0)) < points - 1e-9:
        raise Slip(
            f"the rubric's items add up to {most:g}, so nobody could earn {points:g}. For a rubric "
            "that starts from full marks, give only deductions"
        )
    return Question(name, inspect.cleandoc(prompt), points, dict(rubric), is_plot, authors_line())


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
