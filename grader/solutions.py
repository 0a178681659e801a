"""The reference, alternatives and mistakes that an instructor keeps beside an assignment."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grader.authoring.assignment import Assignment
from grader.authoring.mistake import Mistake
from grader.course import import_file, read_code
from grader.errors import GradeError


@dataclass(frozen=True)
class Solutions:
    reference: str
    alternatives: dict[str, str]
    mistakes: list[Mistake]


def solutions_folder(assignment: Assignment, here: Path) -> Path | None:
    for root in (assignment.folder.parent.parent, here):
        if (root / "solutions" / assignment.name / assignment.stub.name).is_file():
            return root / "solutions" / assignment.name
    return None


def load_solutions(assignment: Assignment, here: Path) -> Solutions:
    folder = solutions_folder(assignment, here)
    if folder is None:
        raise GradeError(
            f"This needs the reference, solutions/{assignment.name}/{assignment.stub.name}. "
            "Run it in the course's folder."
        )
    alternatives = sorted((folder / "alternatives").glob("*.py"))
    mistakes: Any = []
    if (path := folder / "mistakes.py").is_file():
        mistakes = getattr(import_file(path), "MISTAKES", None)
        if not isinstance(mistakes, list) or not all(isinstance(m, Mistake) for m in mistakes):
            raise GradeError(f"{path} must set MISTAKES to a list of Mistake.")
        for mistake in mistakes:
            if mistake.function not in assignment.tasks:
                raise GradeError(f"{path}: {mistake.name} is in {mistake.function}, not a task.")
    others = {path.stem: read_code(path) for path in alternatives}
    return Solutions(read_code(folder / assignment.stub.name), others, mistakes)
