"""Finds each question's answer among a submission's files."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from grader import course
from grader.answers import places
from grader.answers.cells import Cell, Picture, cells_in, embedded_in
from grader.answers.files import MOST_PICTURES, Files
from grader.answers.sections import Section, Splitter, bare
from grader.authoring.assignment import Assignment
from grader.authoring.question import Question
from grader.errors import GradeError
from grader.files import digest
from grader.result import QuestionResult
from grader.submission.files import Submission

MOST_CHARACTERS = 50_000
_MOST_LINKS = 100
_MARKDOWN = (".md", ".markdown")
_IMAGE = re.compile(
    r"!\[[^\[\]\n]{0,200}\]\(<?([^()<>\"\n]+)>? ?(?:\"[^\"\n]*\")?\)"
    r"|<img\s[^<>]{0,200}?src=[\"']([^\"'<>]+)[\"'][^<>]*>"
)


class Answer(msgspec.Struct, frozen=True):
    text: str = ""  # in Markdown
    pictures: tuple[Picture, ...] = ()
    code: str = ""  # of its cells, with what they printed
    is_stray: bool = False  # The answer's own place is empty, and this was found elsewhere.
    unread: dict[str, str] = {}  # a digest of each document that cannot be shown, by name
    rest: str = ""  # the student's text that lies in no answer

    @property
    def is_blank(self) -> bool:
        return not (self.text or self.pictures or self.code or self.unread)

    def identity(self) -> str:
        """Equal for answers that differ only in spacing, or in the code that drew one picture."""
        words = " ".join(f"{self.text} {'' if self.pictures else self.code}".split())
        parts = {str(number): one.content for number, one in enumerate(self.pictures)}
        unread = " ".join(sorted(self.unread.values()))
        return digest(parts | {"words": words.encode(errors="replace"), "unread": unread.encode()})


class Finder:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._names = course.names_of(assignment)
        own = course.files_of(assignment) if assignment.questions else {}
        self._own_files = {one for path, one in own.items() if not path.endswith(".ipynb")}
        lines = [places.HOW_TO_RUN, places.answers_file(assignment).partition("\n")[0]]
        lines += ["from grader import grade", f'grade("{assignment.name}")']
        headings: list[str] = []
        for suffix in (".py", ".ipynb"):
            path = f"assignments/{assignment.name}/{assignment.name}{suffix}"
            for cell in cells_in(path, own[path]) if path in own else ():
                lines += cell.text.split("\n")
                if cell.text.startswith("#") and not cell.is_code:
                    headings += filter(None, [bare(cell.text.partition("\n")[0])])
        functions = frozenset(name for one in self._names.functions for name in one)
        self._splitter = Splitter(
            assignment.questions, frozenset(map(bare, lines)), tuple(headings), functions
        )

    def answers(self, submission: Submission) -> dict[str, Answer]:
        if not self._assignment.questions:
            return {}
        files = Files(submission, self._own_files)
        sections: list[Section] = []
        for path in self._documents(files):
            with suppress(GradeError):  # That a notebook is damaged is said where code is read.
                sections += self._splitter.sections(cells_in(path, files.read(path)))
        found = {
            name: _answer(_cells_of(sections, name), files, name)
            for name in self._assignment.questions
        }
        for name, question in self._assignment.questions.items():
            if not _is_answered(question, found[name]):
                found[name] = _with_strays(found[name], _might_answer(question, sections), files)
        rest = _answer([cell for cell in _cells_of(sections, "") if not cell.is_code], files).text
        unread = files.unread(with_printouts=False)  # "See the PDF" is not the same for everybody.
        return {
            name: msgspec.structs.replace(one, rest=rest, unread=one.unread or unread)
            for name, one in found.items()
        }

    def results(
        self, submission: Submission, answers: dict[str, Answer]
    ) -> tuple[QuestionResult, ...]:
        results = []
        for name, answer in answers.items():
            question = self._assignment.questions[name]
            is_answered = _is_answered(question, answer) and not answer.is_stray
            message = "" if is_answered else self._how_to_answer(question, submission)
            results.append(QuestionResult(name, question.points, is_answered, message))
        return tuple(results)

    def _documents(self, files: Files) -> Iterator[str]:
        submission, names = files.submission, self._names
        for path in files.paths:
            is_chosen = path in submission.candidates or submission.folder is None
            is_saved = bool(submission.files) and names.is_assignment(path)  # beside a kernel
            is_notebook = path.lower().endswith(".ipynb") and (is_chosen or is_saved)
            is_only = submission.candidates == (path,)
            if (is_notebook or path.lower().endswith(_MARKDOWN) or files.is_prose(path)) and (
                is_only or not names.is_other_assignment(posixpath.basename(path))
            ):
                yield path

    def _how_to_answer(self, question: Question, submission: Submission) -> str:
        label = f"`Answer to {question.name}:`"
        if any(path.lower().endswith(".ipynb") for path in submission.candidates):
            how = "Draw it and run" if question.is_plot else "Write it in"
            return f"{how} the cell that begins {label}, and save the notebook."
        if question.is_plot:
            return f"Save it as {question.name}.png beside your code, and hand that in too."
        return f"Write it under {label} in {self._assignment.answers_file}, and hand that in too."


def _cells_of(sections: Sequence[Section], question: str) -> list[Cell]:
    """A cell that was copied counts once. Copies that differ are all kept."""
    cells = [cell for one in sections if one.question == question for cell in one.cells]
    return list({(cell.text, cell.pictures): cell for cell in cells}.values())


def _answer(cells: Sequence[Cell], files: Files, name: str = "") -> Answer:
    pictures = [picture for cell in cells for picture in cell.pictures]

    def take_picture(link: re.Match[str]) -> str:
        target = link[1] or link[2]
        found = embedded_in(target) or files.take(files.linked(target))
        pictures.extend(found)
        return "" if found or target.startswith("attachment:") else link[0]

    texts = [
        _IMAGE.sub(take_picture, cell.text, _MOST_LINKS).strip()
        for cell in cells
        if not cell.is_code
    ]
    codes = [text for cell in cells if cell.is_code for text in (cell.text, cell.printed)]
    pictures += files.take(files.named_for(name)) if name else []
    different = list(dict.fromkeys(pictures))
    if different[MOST_PICTURES:]:
        texts.append(f"*(Only {MOST_PICTURES} of {len(different)} pictures are shown.)*")
    return Answer(_joined(texts), tuple(different[:MOST_PICTURES]), _joined(codes))


def _joined(texts: Sequence[str]) -> str:
    whole = "\n\n".join(filter(None, texts)).encode(errors="replace").decode()
    cut = f"\n\n(This is cut short, at {MOST_CHARACTERS:,} characters.)"
    return whole[:MOST_CHARACTERS] + cut * (len(whole) > MOST_CHARACTERS)


def _is_answered(question: Question, answer: Answer) -> bool:
    return bool(answer.pictures) if question.is_plot else not answer.is_blank


def _with_strays(own: Answer, cells: list[Cell], files: Files) -> Answer:
    """So that an answer in the wrong place is seen, and is not marked with the empty ones."""
    stray = _answer(cells, files)
    loose = files.pictures([path for path in files.paths if path not in files.taken])
    unread = files.unread(with_printouts=True)
    if stray.is_blank and not (loose or unread):
        return own
    text, code = _joined([own.text, stray.text]), _joined([own.code, stray.code])
    return Answer(text, (*stray.pictures, *loose)[:MOST_PICTURES], code, True, unread)


def _might_answer(question: Question, sections: Sequence[Section]) -> list[Cell]:
    cells = [cell for one in sections if one.question == question.name for cell in one.nearby]
    if not question.is_plot:
        return cells + [cell for cell in _cells_of(sections, "") if not cell.is_code]
    for section in (one for one in sections if one.question != question.name):
        for cell in section.cells:
            is_pasted = not cell.is_code and (cell.pictures or _IMAGE.search(cell.text))
            cells += [cell] if is_pasted or (cell.pictures and not section.question) else []
    return cells
