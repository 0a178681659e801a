"""Shares out a document's cells among the questions, wherever the cells have been moved."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from grader.checks.assignment import Question
from grader.grading.answers.documents import DocumentCell
from grader.grading.answers.places import (
    Label,
    is_a_questions_heading,
    label_in,
    without_placeholders,
)

_DEFINES = re.compile(r"(?m)^(?:def|class) +(\w+)")
_QUOTED = re.compile(r"(?m)^ {0,3}>(.*)")


@dataclass
class Section:
    """A run of cells that belongs to one question, or to none."""

    question: str  # empty for what lies outside every answer
    is_answer: bool = True  # or else it lies under the question's heading, above its answer
    cells: list[DocumentCell] = field(default_factory=list)
    # What may be the answer, if there is no other.
    nearby: list[DocumentCell] = field(default_factory=list)
    # Words that were added to the question itself, or to a label.
    unexpected: list[DocumentCell] = field(default_factory=list)


class Splitter(msgspec.Struct, frozen=True):
    """Splits a notebook or text file into sections, each belonging to one question or to none."""

    questions: Mapping[str, Question]
    handed_out: frozenset[str]  # the stub's lines, as `bare` gives them
    headings: tuple[str, ...]  # the heading with which each of the stub's text cells begins
    functions: frozenset[str]  # every accepted name of a graded function

    def sections(self, cells: Sequence[DocumentCell]) -> list[Section]:
        """Split one document's cells into sections, each belonging to one question or to none.

        A label such as "Answer to `curves`:" decides which question a cell belongs to. Without a
        label, the cell's id decides, then its position, and then its metadata.
        """
        sections = [Section("")]
        for cell in cells:
            unlabelled, labelled = self._cut_at_labels(cell)
            if unlabelled.text.strip() or not labelled:
                self._place(unlabelled, sections, has_label=bool(labelled))
            for section, piece in labelled:
                sections.append(section)
                self._add(section, piece)
        return sections

    def _cut_at_labels(
        self, cell: DocumentCell
    ) -> tuple[DocumentCell, list[tuple[Section, DocumentCell]]]:
        """Split a cell at each label, such as "Answer to `curves`:".

        Return the piece above the first label, and a list with a new section and a piece of the
        cell for each label. The cell's pictures and outputs go with its last piece.
        """
        sections: list[Section] = []
        pieces: list[DocumentCell] = []
        lines: list[str] = []
        for line in cell.text.split("\n"):
            if label := self._label_in(line, cell):
                if cell.is_code and not sections:  # Imports above the first label belong to it.
                    pieces.append(DocumentCell(""))
                else:
                    text, lines = "\n".join(lines), []
                    pieces.append(cell._replace(text=text, pictures=(), printed="", unshown=""))
                sections.append(Section(label.question, label.is_answer))
                if label.aside:
                    sections[-1].unexpected.append(cell._replace(text=line))
                line = f"# {label.rest}" if cell.is_code and label.rest else label.rest
            lines.append(line)
        pieces.append(cell._replace(text="\n".join(lines)))
        return pieces[0], list(zip(sections, pieces[1:], strict=True))

    def _label_in(self, line: str, cell: DocumentCell) -> Label | None:
        if cell.is_code and not line.startswith("#"):
            return None
        if label := label_in(line, self.questions):
            return label
        if is_a_questions_heading(line):  # That of a removed question still ends an answer.
            return Label("", is_answer=True, rest=line)
        return None

    def _place(self, cell: DocumentCell, sections: list[Section], *, has_label: bool) -> None:
        """Put a cell in the section where it belongs: the last of `sections`, or a new one.

        `cell` itself contains no label such as "Answer to `curves`:". `has_label` is true if it was
        cut from the top of a larger cell, which does have a label further down.
        """
        last, is_from_stub = sections[-1], self._is_from_stub(cell)
        is_under_a_question = bool(last.question) and not last.is_answer
        named = cell.made_for
        if not named and not is_under_a_question:
            named = cell.copied_from
        if named in self.questions:
            sections.append(Section(named))
        elif is_under_a_question and not is_from_stub:
            sections.append(Section(last.question))
        elif is_from_stub and not has_label:
            sections.append(Section(""))
            return
        elif not self._continues(last, cell):
            if cell.is_code:
                last.nearby.append(cell)
            sections.append(Section(""))
        if sections[-1].question or not is_from_stub:
            self._add(sections[-1], cell)

    def _add(self, section: Section, cell: DocumentCell) -> None:
        """Add a cell to a section, after removing "Your answer here" and any quoted question."""
        is_scaffold = cell.is_code and not cell.printed and self._is_all_handed_out(cell)
        text = "" if is_scaffold else without_placeholders(cell.text, section.question)
        if not section.is_answer:
            quoted = " ".join(" ".join(_QUOTED.findall(text)).split())
            prompt = " ".join(self.questions[section.question].prompt.split())
            if added := quoted.partition(prompt)[2].strip():
                nearby = DocumentCell(added, file=cell.file, is_unicode=cell.is_unicode)
                section.nearby.append(nearby)
            if quoted != prompt:  # An older wording cannot be told from a word of the student's.
                lines = [line[0] for line in _QUOTED.finditer(text)]
                section.unexpected.append(cell._replace(text="\n".join(lines)))
            text = _QUOTED.sub("", text)
        section.cells.append(cell._replace(text=text.strip("\n").rstrip()))

    def _is_from_stub(self, cell: DocumentCell) -> bool:
        """Say whether a cell seems to come from the stub, and so is not a written answer.

        It does if it defines a graded function, or if all its lines were handed out to students. A
        cell with a picture never does.
        """
        if cell.pictures:
            return False
        if cell.is_code and self.functions.intersection(_DEFINES.findall(cell.text)):
            return True
        return self._is_all_handed_out(cell)

    def _is_all_handed_out(self, cell: DocumentCell) -> bool:
        lines = set(filter(None, map(bare, cell.text.split("\n"))))
        return bool(lines) and lines <= self.handed_out

    def _continues(self, section: Section, cell: DocumentCell) -> bool:
        """Say whether `cell`, which names no question, is part of the `section` just before it.

        It always is if the section is not about a question. Otherwise a text cell is part of the
        section unless the cell starts with one of the stub's headings. A code cell is part of it
        only if the cell is empty or the question asks for a plot.
        """
        if not section.question:
            return True
        if not cell.is_code:
            return not bare(cell.text.strip()).startswith(self.headings)
        return self.questions[section.question].is_plot or not cell.text


def bare(line: str) -> str:
    """Return a line without the spaces, comment signs and quotes at its ends, for comparing."""
    return line.strip(" \t#\"'")
