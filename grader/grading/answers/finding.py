"""Finds each question's answer among a submission's files."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import msgspec

from grader.checks import course
from grader.checks.assignment import Assignment, Question
from grader.errors import GradeError
from grader.files import digest
from grader.grading.answers import places
from grader.grading.answers.cells import IMAGE_LINK, Cell, Picture, cells_in, embedded_in
from grader.grading.answers.files import MOST_PICTURES, Files, is_picture
from grader.grading.answers.sections import Section, Splitter, bare
from grader.grading.answers.unaccounted import Audit, Handout, handed_out_words
from grader.result import QuestionResult
from grader.submission.files import Submission

MOST_CHARACTERS = 50_000
_MOST_LINKS = 100
_LONGEST_POINTER = 100  # characters. So short an answer may only say "see the attachment".
_MARKDOWN = (".md", ".markdown")
_CODE_FILE = re.compile(r"(?i)\w\.(py|ipynb)\b")


class Answer(msgspec.Struct, frozen=True):
    text: str = ""  # in Markdown
    pictures: tuple[Picture, ...] = ()
    code: str = ""  # of its cells, with what they printed
    is_stray: bool = False  # The answer's own place is empty, and this was found elsewhere.
    unread: dict[str, str] = {}  # a digest of what cannot be shown, by the name of its file
    rest: str = ""  # the student's text that lies in no answer
    leftover: str = ""  # their other words that may be the answer, such as comments in code
    garbled: tuple[str, ...] = ()  # the files of it whose encoding is not known

    @property
    def is_blank(self) -> bool:
        return not (self.text or self.pictures or self.code or self.unread or self.leftover)

    def identity(self) -> str:
        """Equal for answers that differ only in spacing, or in the code that drew one picture."""
        words = " ".join(f"{self.text} {'' if self.pictures else self.code}".split())
        parts = {str(number): one.content for number, one in enumerate(self.pictures)}
        if self.leftover:
            parts["leftover"] = " ".join(self.leftover.split()).encode(errors="replace")
        unread = " ".join(sorted(self.unread.values()))
        return digest(parts | {"words": words.encode(errors="replace"), "unread": unread.encode()})


class Finder:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._names = course.names_of(assignment)
        own = course.files_of(assignment) if assignment.questions else {}
        self._course_files = own
        self._handout = Handout(assignment, own)
        self._own_files = {path: data for path, data in own.items() if not path.endswith(".ipynb")}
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

    @cached_property
    def _handed_out_words(self) -> set[str]:
        answers_file = places.answers_file(self._assignment).split("\n")
        known = handed_out_words(self._course_files)
        return known | self._splitter.handed_out | set(map(bare, answers_file))

    def answers(self, submission: Submission) -> dict[str, Answer]:
        questions = self._assignment.questions
        if not questions:
            return {}
        files = Files(submission, self._own_files)
        documents: dict[str, list[Cell]] = {}
        for path in self._documents(files):
            with suppress(GradeError):  # That a notebook is damaged is said where code is read.
                if content := files.read(path):
                    documents[path] = cells_in(path, content)
        sections = [part for cells in documents.values() for part in self._splitter.sections(cells)]
        in_place = {name: _answer(_cells_of(sections, name), files, name) for name in questions}
        found = dict(in_place)
        for name, question in questions.items():
            if not _is_answered(question, found[name]):
                found[name] = _with_strays(found[name], _might_answer(question, sections), files)
        rest = _answer([cell for cell in _cells_of(sections, "") if not cell.is_code], files).text
        reports = files.reports(with_printouts=False)  # "See the PDF" is not the same for all.
        for name, answer in found.items():
            found[name] = msgspec.structs.replace(answer, rest=rest, unread=reports | answer.unread)
        if submission.folder is None:  # On a student's machine, nobody is marking.
            audit = Audit(
                files, documents, sections, questions, self._handed_out_words, self._handout
            )
            for name, question in questions.items():
                found[name] = _with_leftovers(found[name], in_place[name], question, audit)
        return found

    def results(
        self, submission: Submission, answers: dict[str, Answer]
    ) -> tuple[QuestionResult, ...]:
        results = []
        for name, answer in answers.items():
            question, advice = self._assignment.questions[name], []
            for path in answer.garbled:
                advice.append(
                    f"{path} is not saved as UTF-8, so some of its letters may be misread. Save "
                    "it again with the encoding UTF-8, and check its text."
                )
            if answer.is_stray or not _is_answered(question, answer):
                advice.append(self._how_to_answer(question, submission))
            results.append(QuestionResult(name, question.points, not advice, " ".join(advice)))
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
        IMAGE_LINK.sub(take_picture, cell.text, _MOST_LINKS).strip()
        for cell in cells
        if not cell.is_code
    ]
    codes = [text for cell in cells if cell.is_code for text in (cell.text, cell.printed)]
    pictures += files.take(files.named_for(name)) if name else []
    different = list(dict.fromkeys(pictures))
    if different[MOST_PICTURES:]:
        texts.append(f"*(Only {MOST_PICTURES} of {len(different)} pictures are shown.)*")
    garbled = sorted({cell.file for cell in cells if cell.may_be_garbled and not cell.is_code})
    unread = {path: digest({"": files.read(path)}) for path in garbled}
    for cell in cells:
        if cell.unshown and not (cell.is_code and pictures):
            unread[cell.file] = digest({unread.get(cell.file, ""): cell.unshown.encode()})
    shown = tuple(different[:MOST_PICTURES])
    return Answer(_joined(texts), shown, _joined(codes), unread=unread, garbled=tuple(garbled))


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
    )


def _with_leftovers(answer: Answer, in_place: Answer, question: Question, audit: Audit) -> Answer:
    """Add all that is not accounted for to a missing answer, and to another what it points to."""
    if _is_answered(question, in_place):
        is_short = not answer.pictures and len(answer.text) <= _LONGEST_POINTER
        files = {
            path: content
            for path, content in audit.other_files.items()
            if is_short or _mentions(answer, path)
        }
        by_file = audit.leftovers(question).lines if _CODE_FILE.search(answer.text) else {}
        lines = [line for path in by_file if _mentions(answer, path) for line in by_file[path]]
    else:
        by_file, files, garbled = audit.leftovers(question)
        answer = msgspec.structs.replace(answer, garbled=tuple(sorted({*answer.garbled, *garbled})))
        lines = [line for path in by_file for line in by_file[path]]
        if len(answer.pictures) < MOST_PICTURES:  # Every loose picture is shown.
            files = {path: content for path, content in files.items() if not is_picture(path)}
    shown = {line.strip() for line in f"{answer.text}\n{answer.code}".split("\n")}
    leftover = "\n".join(line for line in dict.fromkeys(lines) if line.strip() not in shown)
    return msgspec.structs.replace(
        answer,
        leftover=_joined([leftover]),
        unread=files | answer.unread,
        is_stray=answer.is_stray or (in_place.is_blank and bool(leftover or files)),
    )


def _mentions(answer: Answer, path: str) -> bool:
    return posixpath.basename(path).lower() in answer.text.lower()


def _might_answer(question: Question, sections: Sequence[Section]) -> list[Cell]:
    cells = [cell for one in sections if one.question == question.name for cell in one.nearby]
    if not question.is_plot:
        return cells + [cell for cell in _cells_of(sections, "") if not cell.is_code]
    for section in (one for one in sections if one.question != question.name):
        for cell in section.cells:
            is_pasted = not cell.is_code and (cell.pictures or IMAGE_LINK.search(cell.text))
            cells += [cell] if is_pasted or (cell.pictures and not section.question) else []
    return cells
