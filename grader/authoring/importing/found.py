"""What is found in a master notebook, in a form that is the same for Otter and for nbgrader."""

import re
from dataclasses import dataclass, field
from typing import Literal

from grader.authoring.stubs.master import Cell
from grader.checks.imported import Seed, StoredQuestion
from grader.submission.naming import label, squashed

_LONGEST_PROMPT = 4000  # characters


@dataclass
class FoundTest:
    """One test, as its cell has it. `problem` says why it cannot be carried over, if so."""

    task: str
    number: int
    cell: int
    after: int  # how many of the notebook's cells come before it
    form: Literal["doctest", "function", "cell"]
    source: str
    points: float = 0
    is_hidden: bool = False
    output: str = ""
    success_message: str = ""
    failure_message: str = ""
    visible: "FoundTest | None" = None  # the part of a hidden test that students see
    problem: str = ""


@dataclass
class Found:
    """A master notebook's cells, with a check cell for each task, and its tests and questions."""

    tool: str
    cells: list[Cell] = field(default_factory=list)
    tests: list[FoundTest] = field(default_factory=list)
    questions: list[StoredQuestion] = field(default_factory=list)
    model_answers: dict[str, str] = field(default_factory=dict)  # by question
    all_or_nothing: set[str] = field(default_factory=set)  # tasks
    seed: Seed | None = None
    secret_seed: Seed | None = None
    notes: list[str] = field(default_factory=list)  # of what does not carry over as it is

    def new_task(self, name: str) -> str:
        """Return a task's name for the other tool's, which no earlier task or question has."""
        return self._unused(label(name))

    def add_question(self, name: str, prompt: str, points: float, answers: list[Cell]) -> str:
        """Add a question for a person to mark, and return its name. `answers` are the author's."""
        own = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")
        own = self._unused(own[:36] if own[:1].isalpha() else f"q{own}"[:36])
        is_plot = bool(answers) and all(cell.kind == "code" for cell in answers)
        is_plot &= any(map(_shows_a_picture, answers))
        prompt = prompt.strip()[-_LONGEST_PROMPT:] or f"See {name} in the notebook."
        self.questions.append(StoredQuestion(own, prompt, points, is_plot))
        self.model_answers[own] = "\n\n".join(map(_for_a_marker, answers))
        return own

    def add_check_cell(self, task: str, near: Cell) -> None:
        """Add the cell with which students check a task."""
        cell_id = f"check-{len(self.cells)}"
        self.cells.append(Cell(cell_id, near.place, "code", "", {}, {}, checks=task))

    def _unused(self, name: str) -> str:
        taken = [test.task for test in self.tests] + [asked.name for asked in self.questions]
        unused, count = name, 1
        while squashed(unused) in map(squashed, taken):
            count += 1
            unused = f"{name}_{count}"
        return unused


def _for_a_marker(cell: Cell) -> str:
    """Return a model answer or a mark scheme as Markdown, without the lines that mark it."""
    text = re.sub(r"(?m)^.*\b(BEGIN|END) (SOLUTION|MARK SCHEME)\b.*\n?", "", cell.text).strip()
    return f"````python\n{text}\n````" if cell.kind == "code" else text


def _shows_a_picture(cell: Cell) -> bool:
    for output in cell.outputs:
        data = output.get("data") if isinstance(output, dict) else None
        if isinstance(data, dict) and any(kind.startswith("image/") for kind in data):
            return True
    return False
