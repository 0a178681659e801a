"""Shares out a document's cells among the questions, wherever the cells have been moved."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from grader.checks.assignment import Question
from grader.grading.answers.cells import Cell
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
    question: str  # none for what lies outside every answer
    is_begun: bool = True  # or else only the question's own heading has gone by
    cells: list[Cell] = field(default_factory=list)
    nearby: list[Cell] = field(default_factory=list)  # what may be the answer, if there is no other
    unexpected: list[Cell] = field(default_factory=list)  # words added to the question or a label


class Splitter(msgspec.Struct, frozen=True):
    questions: Mapping[str, Question]
    handed_out: frozenset[str]  # the stub's lines, as `bare` gives them
    headings: tuple[str, ...]  # the first of them in each of its text cells
    functions: frozenset[str]

    def sections(self, cells: Sequence[Cell]) -> list[Section]:
        """A label in the text decides; then the cell's id; then its place, and its metadata."""
        sections = [Section("")]
        for cell in cells:
            (_, unlabelled), *labelled = self._parts(cell)
            if unlabelled.text.strip() or not labelled:
                self._place(unlabelled, sections, has_label=bool(labelled))
            for section, part in labelled:
                assert section
                sections.append(section)
                self._add(section, part)
        return sections

    def _parts(self, cell: Cell) -> Iterator[tuple[Section | None, Cell]]:
        """The cell, cut at each label. Its pictures go with the last part."""
        section = None
        lines: list[str] = []
        for line in cell.text.split("\n"):
            may_be_label = not cell.is_code or line.startswith("#")
            label = label_in(line, self.questions) if may_be_label else None
            if label is None and is_a_questions_heading(line):
                label = Label("", is_answer=True, rest=line)  # It ends the answer before it.
            if label:
                if not (cell.is_code and section is None):  # Imports above it belong to it.
                    text = "\n".join(lines)
                    yield section, cell._replace(text=text, pictures=(), printed="", unshown="")
                    lines = []
                else:
                    yield None, Cell("")
                section = Section(label.question, label.is_answer)
                if label.aside:
                    section.unexpected.append(cell._replace(text=line))
                line = f"# {label.rest}" if cell.is_code and label.rest else label.rest
            lines.append(line)
        yield section, cell._replace(text="\n".join(lines))

    def _place(self, cell: Cell, sections: list[Section], *, has_label: bool) -> None:
        last, is_given = sections[-1], self._is_given(cell)
        is_under_a_question = last.question and not last.is_begun
        own = cell.made_for or ("" if is_under_a_question else cell.copied_from)
        if own in self.questions:
            sections.append(Section(own))
        elif is_under_a_question and not is_given:
            sections.append(Section(last.question))
        elif is_given and not has_label:
            sections.append(Section(""))
            return
        elif not self._continues(last, cell):
            last.nearby += [cell] if cell.is_code else []
            sections.append(Section(""))
        if sections[-1].question or not is_given:
            self._add(sections[-1], cell)

    def _add(self, section: Section, cell: Cell) -> None:
        text = without_placeholders(cell.text, section.question)
        if not section.is_begun:
            quoted = " ".join(" ".join(_QUOTED.findall(text)).split())
            prompt = " ".join(self.questions[section.question].prompt.split())
            if added := quoted.partition(prompt)[2].strip():
                section.nearby.append(Cell(added, file=cell.file, is_unicode=cell.is_unicode))
            if quoted != prompt:  # An older wording cannot be told from a word of the student's.
                lines = [line[0] for line in _QUOTED.finditer(text)]
                section.unexpected.append(cell._replace(text="\n".join(lines)))
            text = _QUOTED.sub("", text)
        section.cells.append(cell._replace(text=text.strip("\n").rstrip()))

    def _is_given(self, cell: Cell) -> bool:
        if cell.is_code and self.functions.intersection(_DEFINES.findall(cell.text)):
            return not cell.pictures
        lines = set(filter(None, map(bare, cell.text.split("\n"))))
        return bool(lines) and lines <= self.handed_out and not cell.pictures

    def _continues(self, section: Section, cell: Cell) -> bool:
        """An answer may go on in further cells. A written one takes no more code."""
        if not section.question:
            return True
        if not cell.is_code:
            return not bare(cell.text.strip()).startswith(self.headings)
        return self.questions[section.question].is_plot or not cell.text


def bare(line: str) -> str:
    return line.strip(" \t#\"'")
