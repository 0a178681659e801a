"""Finds whatever was handed in and is not accounted for, since an answer may be in it.

An answer counts as empty only if there are no leftovers. So this lists what is known to be no
answer, and not the forms that an answer can take.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from grader.checks.assignment import Question
from grader.decoding import decode_text
from grader.errors import GradeError
from grader.files import digest
from grader.grading.answers.cells import IMAGE_LINK, Cell, cells_in
from grader.grading.answers.code_words import LONGEST_CODE, words_in
from grader.grading.answers.files import Files, is_picture
from grader.grading.answers.handout_copy import Handout
from grader.grading.answers.places import label_in, name_pattern, without_placeholders
from grader.grading.answers.sections import Section, bare
from grader.submission.files import TOO_LARGE, is_code

_SET_UP = re.compile(r"\s*(import |from |[%!])")
_DRAWS = re.compile(
    r"(?i)plot|chart|fig\w{0,20}\.|savefig|\b(plt|pylab|sns|px|ax\w{0,20})[.\[]|\.(hist|scatter|show)\("
)
# How Python shows an object, such as `<Figure size 640x480>` or the `array(` of an array.
_REPR = re.compile(r"<[\w.]+ (size|at|object at) [^<>]*>|\b\w[\w.]{0,40}\(|dtype=\w+")
_WORD = re.compile(r"[^\W\d_]{2}")
_CAPTION = re.compile(r'^!\[([^\]]*)|(?:alt=|title=| )"([^"]*)"|(?:alt|title)=\'([^\']*)')


class Leftovers(NamedTuple):
    lines: dict[str, list[str]]  # what can be shown, by file
    files: dict[str, str]  # a digest of what cannot, by file
    garbled: set[str]  # the files of those lines whose encoding is not known

    def add(self, cell: Cell, lines: list[str]) -> None:
        self.lines.setdefault(cell.file, []).extend(lines)
        if cell._replace(text="".join(lines)).may_be_garbled:
            self.garbled.add(cell.file)


def handed_out_words(files: Mapping[str, bytes]) -> set[str]:
    """Return each line, comment and string of the course's own code, as `bare` gives it."""
    known: set[str] = set()
    for path, content in files.items():
        with suppress(GradeError):  # A spare notebook that is damaged must cost no student a mark.
            for cell in cells_in(path, content) if is_code(path) else ():
                known.update(map(bare, cell.text.split("\n")))
                known.update(bare(words.text) for words in words_in(cell.text) or ())
    return known


class Audit:
    """One submission, checked against what the course handed out and what its answers hold."""

    def __init__(
        self,
        files: Files,
        documents: Mapping[str, list[Cell]],
        sections: Sequence[Section],
        questions: Mapping[str, Question],
        handed_out: set[str],
        handout: Handout,
    ) -> None:
        self._files = files
        self._documents = documents
        self._sections = sections
        self._questions = questions
        self._handed_out = handed_out
        self._handout = handout
        in_answers = [cell for section in sections if section.question for cell in section.cells]
        self._answer_lines = {line for cell in in_answers for line in cell.text.split("\n")}
        self._answer_pictures = {picture for cell in in_answers for picture in cell.pictures}
        self._answer_outputs = {cell.unshown for cell in in_answers}

    @cached_property
    def other_files(self) -> dict[str, str]:
        """A digest of each file that was not read as text, as code, or as an answer's picture."""
        found = {}
        for path in self._files.paths:
            is_read = path in self._documents or path in self._scripts
            is_read |= path in self._files.taken and is_picture(path)
            if not (is_read or self._files.holds_no_answer(path)):
                found[path.removesuffix(TOO_LARGE)] = digest({"": self._files.read(path)})
        return found

    @cached_property
    def _scripts(self) -> dict[str, Cell]:
        scripts = {}
        for path in self._files.paths:
            if path.lower().endswith(".py") and not self._files.holds_no_answer(path):
                content = self._files.read(path)
                if len(content) <= LONGEST_CODE and b"\0" not in content:
                    scripts[path] = cells_in(path, content)[0]._replace(is_code=True)
        return scripts

    @cached_property
    def _handout_copies(self) -> dict[str, str]:
        paths = filter(self._files.is_our_page, self._files.paths)
        pages = {path: decode_text(self._files.read(path)).text for path in paths}
        return {path: page for path, page in pages.items() if self._handout.is_copied_in(page)}

    def leftovers(self, question: Question) -> Leftovers:
        """Return all that might answer this question, apart from what is in its own place."""
        found = Leftovers({}, dict(self.other_files), set())
        cells = [cell for document in self._documents.values() for cell in document]
        for cell in [*cells, *self._scripts.values()]:
            if cell.is_code:
                found.add(cell, self._in_code(cell, question) + self._in_output(cell))
            if unshown := self._unshown(cell, question):
                found.files[cell.file] = digest({found.files.get(cell.file, ""): unshown.encode()})
        for cell in self._prose(question):
            found.add(cell, [line for line in cell.text.split("\n") if self._is_their_own(line)])
        for path, page in self._handout_copies.items():
            found.add(Cell("", file=path), self._handout.added_text(page))
            if self._handout.added_pictures(page):
                found.files[path] = digest({"": self._files.read(path)})
        return found

    def _prose(self, question: Question) -> list[Cell]:
        has_place = any(section.question == question.name for section in self._sections)
        found = []
        for section in self._sections:
            found += section.unexpected
            if section.question == question.name:
                continue
            other = self._questions.get(section.question)
            for cell in section.cells:
                # An answer to another question is accounted for, unless it may have run on.
                is_accounted = other is not None and cell.is_code == other.is_plot
                if other and other.is_plot == question.is_plot:
                    is_accounted = has_place and not _names(question, cell.text)
                if not is_accounted and (other or not cell.is_code):
                    found.append(cell._replace(text=IMAGE_LINK.sub(_caption_of, cell.text)))
        return found

    def _in_code(self, cell: Cell, question: Question) -> list[str]:
        """Return the lines that hold the student's own words, or that may draw the plot."""
        lines, words = cell.text.split("\n"), words_in(cell.text)
        if words is None:
            return [line for line in lines if self._is_their_own(line)]
        chosen = {number for number, text in words if self._is_their_own(text)}
        for number, line in enumerate(lines):
            draws = question.is_plot and _DRAWS.search(line) and not _SET_UP.match(line)
            is_telling = draws or _names(question, line) or "answer" in line.lower()
            if is_telling and line not in self._answer_lines and self._is_their_own(line):
                chosen.add(number)
        return [lines[number] for number in sorted(chosen)]

    def _in_output(self, cell: Cell) -> list[str]:
        """Return the lines that the student's own cell printed, if they have words in them."""
        if _prints_our_report(cell) or (self._is_the_courses(cell) and "input(" not in cell.text):
            return []
        return [line for line in cell.printed.split("\n") if _WORD.search(_REPR.sub("", line))]

    def _is_the_courses(self, cell: Cell) -> bool:
        lines = cell.text.split("\n")
        return cell.is_code and bool(cell.text) and not any(map(self._is_their_own, lines))

    def _unshown(self, cell: Cell, question: Question) -> str:
        """Return a digest of the cell's pictures and rich outputs that lie in no answer."""
        if _prints_our_report(cell) or (self._is_the_courses(cell) and not question.is_plot):
            return ""
        unshown = "" if cell.unshown in self._answer_outputs else cell.unshown
        for picture in cell.pictures if cell.is_code and not question.is_plot else ():
            if picture not in self._answer_pictures:
                unshown += digest({picture.type: picture.content})
        return unshown

    def _is_their_own(self, line: str) -> bool:
        if bare(line) in self._handed_out:
            return False
        if label := label_in(line.lstrip(), self._questions):
            line = f"{label.aside} {label.rest}"
        return any(map(str.isalnum, without_placeholders(line, "")))


def _prints_our_report(cell: Cell) -> bool:
    return cell.is_code and bool(re.search(r"(?m)^\W*grade\(", cell.text))


def _caption_of(link: re.Match[str]) -> str:
    """Return a picture's alt text and title, unless they only repeat its file's name."""
    captions = ["".join(groups) for groups in _CAPTION.findall(link[0])]
    return " ".join(caption for caption in captions if caption not in (link[1] or link[2]))


def _names(question: Question, text: str) -> bool:
    return bool(re.search(rf"(?i)(?<![^\W_]){name_pattern(question.name)}(?![^\W_])", text))
