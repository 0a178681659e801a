"""Finds each question's answer among a submission's files."""

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import msgspec
from msgspec.structs import replace

from grader.checks import course
from grader.checks.assignment import Assignment, Question
from grader.decoding import without_surrogates
from grader.errors import GradeError
from grader.files import digest
from grader.grading.answers import places
from grader.grading.answers.documents import (
    IMAGE_LINK,
    DocumentCell,
    Picture,
    cells_in,
    embedded_in,
)
from grader.grading.answers.files import MOST_PICTURES, AnswerFiles, is_picture
from grader.grading.answers.sections import Section, Splitter, bare
from grader.grading.answers.unaccounted import Audit, Handout, handed_out_words
from grader.grading.kernel.cells import FIXED_TEXT
from grader.result import QuestionResult
from grader.submission.files import Submission

MOST_CHARACTERS = 50_000
_MOST_LINKS = 100
_LONGEST_POINTER = 100  # characters. So short an answer may only say "see the attachment".
_MARKDOWN = (".md", ".markdown")
_SAVING = {
    "plotly": "Point at the plot, and press the camera button to download it.",
    "vega": 'Press the ⋯ button beside the chart, and choose "Save as PNG".',
    "bokeh": "Press the Save button in the plot's toolbar.",
}
_CODE_FILE = re.compile(r"(?i)\w\.(py|ipynb)\b")


class Answer(msgspec.Struct, frozen=True):
    """All that a marker is shown of one student's answer to one question."""

    text: str = ""  # in Markdown
    pictures: tuple[Picture, ...] = ()
    code: str = ""  # of its cells, with what they printed
    is_stray: bool = False  # The answer's own place is empty, and this was found elsewhere.
    unread: dict[str, str] = {}  # a digest of what cannot be shown, by the name of its file
    rest: str = ""  # the student's text that lies in no answer
    leftover: str = ""  # unaccounted lines that may be the answer, such as comments in code
    garbled: tuple[str, ...] = ()  # the files that it came from whose encoding is not known
    interactive_plot: str = ""  # the library that drew it, if there is no picture to show instead

    @property
    def is_blank(self) -> bool:
        return not (self.text or self.pictures or self.code or self.unread or self.leftover)

    def identity(self) -> str:
        """Return a hash of this answer, so that identical answers can be grouped for marking.

        Differences in spacing are ignored. If the answer has a picture, its code is ignored too.
        """
        code = "" if self.pictures else self.code
        parts = {str(number): picture.content for number, picture in enumerate(self.pictures)}
        parts["words"] = " ".join(f"{self.text} {code}".split()).encode(errors="replace")
        parts["unread"] = " ".join(sorted(self.unread.values())).encode()
        if self.leftover:
            parts["leftover"] = " ".join(self.leftover.split()).encode(errors="replace")
        return digest(parts)


class Finder:
    """Finds the answers to one assignment's questions, in any number of submissions."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._names = course.names_of(assignment)
        self._course_files = course.files_of(assignment) if assignment.questions else {}
        self._handout = Handout(assignment, self._course_files)
        self._ignored_files = {
            path: data for path, data in self._course_files.items() if not path.endswith(".ipynb")
        }
        self._splitter = self._make_splitter()

    def answers(self, submission: Submission) -> dict[str, Answer]:
        """Return the submission's answer to each question, by the question's name."""
        questions = self._assignment.questions
        if not questions:
            return {}
        files = AnswerFiles(submission, self._ignored_files)
        documents = self._read_documents(files)
        sections: list[Section] = []
        for cells in documents.values():
            sections += self._splitter.sections(cells)
        in_place = {name: _answer(_cells_of(sections, name), files, name) for name in questions}
        found = dict(in_place)
        for name, question in questions.items():
            if not _is_answered(question, found[name]):
                found[name] = _with_strays(found[name], _might_answer(question, sections), files)
        rest = _answer(_text_outside_answers(sections), files).text
        reports = files.reports(with_printouts=False)  # "See the PDF" is not the same for all.
        for name, answer in found.items():
            found[name] = replace(answer, rest=rest, unread=reports | answer.unread)
        if submission.folder is None:  # On a student's own machine, nobody is marking.
            audit = Audit(
                files, documents, sections, questions, self._handed_out_words, self._handout
            )
            for name, question in questions.items():
                found[name] = _with_unaccounted(found[name], in_place[name], question, audit)
        return found

    def results(
        self, submission: Submission, answers: dict[str, Answer]
    ) -> tuple[QuestionResult, ...]:
        """Return whether each question is answered, with advice for any that is not."""
        results = []
        for name, answer in answers.items():
            question, advice = self._assignment.questions[name], []
            for path in answer.garbled:
                advice.append(
                    f"{path} is not saved as UTF-8, so some of its letters may be misread. Save "
                    "it again with the encoding UTF-8, and check its text."
                )
            if question.is_plot and answer.interactive_plot:
                advice.append(_how_to_save(name, answer.interactive_plot))
            elif answer.is_stray or not _is_answered(question, answer):
                advice.append(self._how_to_answer(question, submission))
            results.append(QuestionResult(name, question.points, not advice, " ".join(advice)))
        return tuple(results)

    def _make_splitter(self) -> Splitter:
        """Make the object that splits a student's file into sections, one for each answer.

        It is given the starter files' lines, so that it can tell them from the student's writing.
        """
        assignment = self._assignment
        lines = [places.HOW_TO_RUN, places.answers_file(assignment).partition("\n")[0]]
        lines += ["from grader import grade", f'grade("{assignment.name}")']
        lines += [f"# {assignment.name}", *FIXED_TEXT.split("\n")]
        headings = []
        for suffix in (".py", ".ipynb"):
            path = f"assignments/{assignment.name}/{assignment.name}{suffix}"
            if path not in self._course_files:
                continue
            for cell in cells_in(path, self._course_files[path]):
                lines += cell.text.split("\n")
                heading = bare(cell.text.partition("\n")[0])
                if heading and cell.text.startswith("#") and not cell.is_code:
                    headings.append(heading)
        functions = frozenset(name for spellings in self._names.functions for name in spellings)
        handed_out = frozenset(map(bare, lines))
        return Splitter(assignment.questions, handed_out, tuple(headings), functions)

    @cached_property
    def _handed_out_words(self) -> set[str]:
        answers_file = places.answers_file(self._assignment).split("\n")
        known = handed_out_words({**self._course_files, "cells.py": FIXED_TEXT.encode()})
        return known | self._splitter.handed_out | set(map(bare, answers_file))

    def _read_documents(self, files: AnswerFiles) -> dict[str, list[DocumentCell]]:
        """Return the cells of each notebook and text file that may hold answers, by its path."""
        documents = {}
        for path in files.paths:
            if self._may_hold_answers(path, files) and (content := files.read(path)):
                with suppress(GradeError):  # That a notebook is damaged is said where code is read.
                    documents[path] = cells_in(path, content)
        return documents

    def _may_hold_answers(self, path: str, files: AnswerFiles) -> bool:
        submission = files.submission
        if path.lower().endswith(".ipynb"):
            is_graded = path in submission.candidates or submission.folder is None
            # A kernel's history has only code, so its answers come from the saved notebook.
            is_saved_copy = submission.is_history and self._names.is_assignment(path)
            is_document = is_graded or is_saved_copy
        else:
            is_document = path.lower().endswith(_MARKDOWN) or files.is_prose(path)
        if not is_document:
            return False
        is_the_only_file = submission.candidates == (path,)
        return is_the_only_file or not self._names.is_other_assignment(posixpath.basename(path))

    def _how_to_answer(self, question: Question, submission: Submission) -> str:
        label = f"`Answer to {question.name}:`"
        if any(path.lower().endswith(".ipynb") for path in submission.candidates):
            how = "Draw it and run" if question.is_plot else "Write it in"
            return f"{how} the cell that begins {label}, and save the notebook."
        if question.is_plot:
            return f"Save it as {question.name}.png beside your code, and hand that in too."
        return f"Write it under {label} in {self._assignment.answers_file}, and hand that in too."


def _how_to_save(question: str, library: str) -> str:
    """Tell a student how to hand in an interactive plot as a picture."""
    file = f"{question}.png"
    return (
        f"Your plot is interactive, and a marker can only be shown a picture. {_SAVING[library]} "
        f"Name the file {file}, put it beside your notebook, and hand that in too."
    )


def _cells_of(sections: Sequence[Section], question: str) -> list[DocumentCell]:
    """Return the cells of all the sections that belong to `question`, without duplicates."""
    cells = {}
    for section in sections:
        if section.question == question:
            for cell in section.cells:
                cells[cell.text, cell.pictures] = cell
    return list(cells.values())


def _text_outside_answers(sections: Sequence[Section]) -> list[DocumentCell]:
    return [cell for cell in _cells_of(sections, "") if not cell.is_code]


def _answer(cells: Sequence[DocumentCell], files: AnswerFiles, question: str = "") -> Answer:
    """Build an `Answer` from these cells and the pictures that they link to.

    If `question` is given, add the picture files that are named after that question.
    """
    pictures = [picture for cell in cells for picture in cell.pictures]

    def take_picture(link: re.Match[str]) -> str:
        target = link[1] or link[2]
        found = embedded_in(target) or files.take(files.linked(target))
        pictures.extend(found)
        return "" if found or target.startswith("attachment:") else link[0]

    texts, codes = [], []
    for cell in cells:
        if cell.is_code:
            codes += [cell.text, cell.printed]
        else:
            texts.append(IMAGE_LINK.sub(take_picture, cell.text, _MOST_LINKS).strip())
    if question:
        pictures += files.take(files.named_for(question))
    different = list(dict.fromkeys(pictures))
    if len(different) > MOST_PICTURES:
        texts.append(f"*(Only {MOST_PICTURES} of {len(different)} pictures are shown.)*")
    garbled = sorted({cell.file for cell in cells if cell.may_be_garbled and not cell.is_code})
    unread = {path: digest({"": files.read(path)}) for path in garbled}
    for cell in cells:
        if cell.unshown and not (cell.is_code and pictures):
            unread[cell.file] = digest({unread.get(cell.file, ""): cell.unshown.encode()})
    shown = tuple(different[:MOST_PICTURES])
    interactive = "" if shown else max((cell.interactive_plot for cell in cells), default="")
    return Answer(
        _joined(texts),
        shown,
        _joined(codes),
        unread=unread,
        garbled=tuple(garbled),
        interactive_plot=interactive,
    )


def _joined(texts: Sequence[str]) -> str:
    """Join texts as paragraphs, and cut the result short if it is very long."""
    whole = without_surrogates("\n\n".join(filter(None, texts)))
    if len(whole) <= MOST_CHARACTERS:
        return whole
    return f"{whole[:MOST_CHARACTERS]}\n\n(This is cut short, at {MOST_CHARACTERS:,} characters.)"


def _is_answered(question: Question, answer: Answer) -> bool:
    return bool(answer.pictures) if question.is_plot else not answer.is_blank


def _might_answer(question: Question, sections: Sequence[Section]) -> list[DocumentCell]:
    """Return other cells that may hold the answer to `question`, for when its own cell is empty.

    Examples are a code cell just after the empty one, and text that lies outside every answer. If
    the question asks for a plot, cells with pictures are returned in place of that text.
    """
    cells = []
    for section in sections:
        if section.question == question.name:
            cells += section.nearby
    if not question.is_plot:
        return cells + _text_outside_answers(sections)
    for section in sections:
        if section.question == question.name:
            continue
        for cell in section.cells:
            is_pasted = not cell.is_code and (cell.pictures or IMAGE_LINK.search(cell.text))
            if is_pasted or (cell.pictures and not section.question):
                cells.append(cell)
    return cells


def _with_strays(own: Answer, cells: list[DocumentCell], files: AnswerFiles) -> Answer:
    """Return the answer `own`, with material from elsewhere in the submission added to it.

    This is used when a question's answer was not found in its proper place, so that a marker does
    not overlook a misplaced one. The material is `cells`, any PDFs, and the pictures that no other
    answer uses.
    """
    stray = _answer(cells, files)
    loose = files.pictures([path for path in files.paths if path not in files.taken])
    reports = files.reports(with_printouts=True)
    if stray.is_blank and not (loose or reports):
        return own
    return Answer(
        _joined([own.text, stray.text]),
        (*stray.pictures, *loose)[:MOST_PICTURES],
        _joined([own.code, stray.code]),
        is_stray=True,
        unread=own.unread | stray.unread | reports,
        garbled=tuple(sorted({*own.garbled, *stray.garbled})),
        interactive_plot=own.interactive_plot or stray.interactive_plot,
    )


def _with_unaccounted(answer: Answer, in_place: Answer, question: Question, audit: Audit) -> Answer:
    """Return `answer` plus any text and files that the student put outside the answer cell.

    `answer` is all that has been found so far, and `in_place` is only what the answer cell holds.
    If the cell answers the question, add only the material that the answer may point to, as with
    "see notes.pdf". Otherwise add everything that might be a misplaced answer.
    """
    if _is_answered(question, in_place):
        lines, files = _referred_to(answer, question, audit)
    else:
        by_file, files, garbled = audit.unaccounted(question)
        answer = replace(answer, garbled=tuple(sorted({*answer.garbled, *garbled})))
        lines = [line for file_lines in by_file.values() for line in file_lines]
        if len(answer.pictures) < MOST_PICTURES:  # Every loose picture is shown already.
            files = {path: content for path, content in files.items() if not is_picture(path)}
    shown = {line.strip() for line in f"{answer.text}\n{answer.code}".split("\n")}
    leftover = "\n".join(line for line in dict.fromkeys(lines) if line.strip() not in shown)
    return replace(
        answer,
        leftover=_joined([leftover]),
        unread=files | answer.unread,
        is_stray=answer.is_stray or (in_place.is_blank and bool(leftover or files)),
    )


def _referred_to(
    answer: Answer, question: Question, audit: Audit
) -> tuple[list[str], dict[str, str]]:
    """Return the lines and files elsewhere in a submission that an answer may be pointing to.

    The lines come from code files that the answer names, as in "see ex1.py". The files, as digests
    by path, are also those that it names. But a short answer with no picture, such as "see
    attached", gets every unread file that might hold an answer.
    """

    def is_named(path: str) -> bool:
        return posixpath.basename(path).lower() in answer.text.lower()

    files = audit.other_files
    if answer.pictures or len(answer.text) > _LONGEST_POINTER:
        files = {path: content for path, content in files.items() if is_named(path)}
    lines = []
    if _CODE_FILE.search(answer.text):
        for path, file_lines in audit.unaccounted(question).lines.items():
            if is_named(path):
                lines += file_lines
    return lines, files
