"""Writes the place that a stub gives each answer, and recognises its label in a student's file."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from grader.checks.assignment import Assignment, Question

HOW_TO_RUN = "Run your cells, and then the last one, to be graded here."
CELL_ID = "answer-"  # and then the question's name
CELL_METADATA = "answer_to"
_TO_WRITE = "*Your answer here.*"
_TO_DRAW = "# Draw the plot in this cell, run it, and save the notebook."
_TO_SAVE = "*Save your plot as `{}.png`, beside this file.*"


class Label(NamedTuple):
    """A line that heads a question or its answer, such as "Answer to `curves`:"."""

    question: str
    is_answer: bool  # or else it is the question's own heading
    rest: str  # of its line
    aside: str = ""  # what it has in brackets, other than its points


def answers_file(assignment: Assignment) -> str:
    """Return the Markdown file in which a student who works in a script writes their answers."""
    parts = [f"# {assignment.name}: your answers"]
    for question in assignment.questions.values():
        blank = _TO_SAVE.format(question.name) if question.is_plot else _TO_WRITE
        parts += [_question_text(question), f"**Answer to `{question.name}`:**", blank]
    return "\n\n".join(parts) + "\n"


def cells(question: Question) -> list[dict[str, Any]]:
    """Return a question's two notebook cells: one that asks it, and one for the answer."""
    asking = {"cell_type": "markdown", "id": f"question-{question.name}", "metadata": {}}
    return [asking | {"source": _question_text(question)}, answer_cell(question)]


def answer_cell(question: Question) -> dict[str, Any]:
    """Return the blank notebook cell in which a student answers this question."""
    name = question.name
    cell = {"id": CELL_ID + name, "metadata": {CELL_METADATA: name}}
    if question.is_plot:
        code: dict[str, Any] = {"cell_type": "code", "execution_count": None, "outputs": []}
        return cell | code | {"source": f"# Answer to {name}:\n{_TO_DRAW}\n"}
    return cell | {"cell_type": "markdown", "source": f"**Answer to `{name}`:**\n\n{_TO_WRITE}"}


def without_placeholders(text: str, name: str) -> str:
    """Return the text without the stub's prompts for this question, such as "Your answer here"."""
    for placeholder in (_TO_WRITE, _TO_DRAW, _TO_SAVE.format(name)):
        words = re.escape(placeholder.strip("*"))
        text = re.sub(rf"([*_]){words}\1|{words}", "", text)
    return text


def label_in(line: str, names: Iterable[str]) -> Label | None:
    """Parse a label such as "Answer to `curves`:" at the start of a line, or return None.

    `names` are the questions' names. Differences in case and Markdown formatting are ignored. A
    sentence that only mentions a question is not a label.
    """
    opening = re.match(r"(?i)[ \t#*_]{0,12}(question|answer(?: to| for)?)[ :*`]{1,6}", line)
    if opening is None:
        return None
    for name in names:
        ending = r"(?: ?\(([^()]{0,30})\))?[*_]{0,3}(?: ?:(?:\*\*|__)?|[ .]*$)"
        if named := re.match(rf"(?i){name_pattern(name)}`?{ending}", line[opening.end() :]):
            rest = line[opening.end() + named.end() :].strip()
            aside = re.sub(r"[\d.]+ points?", "", named[1] or "")
            return Label(name, opening[1].lower() != "question", rest, aside)
    return None


def is_a_questions_heading(line: str) -> bool:
    """Say whether a line has the form of a question's heading in a stub, whatever the question."""
    return bool(re.fullmatch(r"## Question `\w+` \([\d.]+ points?\)", line))


def name_pattern(name: str) -> str:
    """Return a regular expression that matches a question's name as a student may type it.

    Each underscore also matches a space, a hyphen, or an underscore escaped for Markdown.
    """
    return name.replace("_", r"(?:\\?_|[ -])")


def _question_text(question: Question) -> str:
    """Return a question's heading and prompt, in Markdown.

    The prompt is a `>` block quote, so it is not mistaken for the student's answer even if the
    author later rewords it.
    """
    quoted = "\n".join(f"> {line}".rstrip() for line in question.prompt.split("\n"))
    worth = "1 point" if question.points == 1 else f"{question.points:g} points"
    return f"## Question `{question.name}` ({worth})\n\n{quoted}"
