"""Finds whatever a student handed in that is not accounted for, since an answer may be in it.

An answer counts as empty only if nothing is unaccounted for. So this module lists what is known to
be no answer, and not the forms that an answer can take.
"""

import ast
import html
import io
import re
import tokenize
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from grader.checks.assignment import Assignment, Question
from grader.decoding import decode_text
from grader.errors import GradeError
from grader.files import BUNDLED, digest
from grader.grading.answers.documents import (
    IMAGE_LINK,
    DocumentCell,
    Picture,
    cells_in,
    embedded_in,
)
from grader.grading.answers.files import AnswerFiles, is_picture
from grader.grading.answers.places import label_in, name_pattern, without_placeholders
from grader.grading.answers.sections import Section, bare
from grader.submission.files import TOO_LARGE, is_code

_LONGEST_CODE = 200_000  # characters
_SET_UP = re.compile(r"\s*(import |from |[%!])")
_DRAWS = re.compile(
    r"(?i)plot|chart|fig\w{0,20}\.|savefig|\b(plt|pylab|sns|px|ax\w{0,20})[.\[]|\.(hist|scatter|show)\("
)
# How Python shows an object, such as `<Figure size 640x480>` or the `array(` of an array.
_REPR = re.compile(r"<[\w.]+ (size|at|object at) [^<>]*>|\b\w[\w.]{0,40}\(|dtype=\w+")
_WORD = re.compile(r"[^\W\d_]{2}")
_CAPTION = re.compile(r'^!\[([^\]]*)|(?:alt=|title=| )"([^"]*)"|(?:alt|title)=\'([^\']*)')
_NOT_TEXT = re.compile(r"(?s)<(style|math|title)\b.*?(?:</\1>|\Z)")
_TAG = re.compile(r"</?[A-Za-z][^<>]*>|<!doctype html>")
_MAGIC = re.compile(r"(?m)^([ \t]*)[%!].*")
_SET_UP_MAGIC = re.compile(r"%(matplotlib|(re)?load_ext|autoreload)( \w+)?|[%!]pip install [^#]+")
_FOR_A_TOOL = re.compile(
    r"#!/\S+( \w+)?|#\s*(In ?\[[\d ]*\]:?|%%( \[markdown\])?|(-\*- )?coding[:=] ?\S+( -\*-)?"
    r"|noqa(:[A-Z\d, ]+)?|type: ignore\S*)"
)
_NOT_ASCII_LETTER = re.compile(r"[^\W\x00-\x7f]")
_STRING_TOKENS = ("STRING", "FSTRING_MIDDLE", "TSTRING_MIDDLE")
_STRING_PREFIX = re.compile(r"(?i)^[rbfu]{1,2}(?=['\"])")


class Unaccounted(NamedTuple):
    """The text and files that might answer a question, but lie outside its answer cell."""

    lines: dict[str, list[str]]  # what can be shown, by file
    files: dict[str, str]  # a digest of what cannot be shown, by file
    garbled: set[str]  # the files of those lines whose encoding is not known

    def add(self, cell: DocumentCell, lines: list[str]) -> None:
        self.lines.setdefault(cell.file, []).extend(lines)
        if cell._replace(text="".join(lines)).may_be_garbled:
            self.garbled.add(cell.file)


class Audit:
    """Searches a submission for text and files that the student added outside the answer cells."""

    def __init__(
        self,
        files: AnswerFiles,
        documents: Mapping[str, list[DocumentCell]],
        sections: Sequence[Section],
        questions: Mapping[str, Question],
        handed_out: set[str],
        handout: "Handout",
    ) -> None:
        self._files = files
        self._documents = documents
        self._sections = sections
        self._questions = questions
        self._handed_out = handed_out
        self._handout = handout
        self._answer_lines: set[str] = set()
        self._answer_pictures: set[Picture] = set()
        self._answer_outputs: set[str] = set()
        for section in sections:
            if section.question:
                for cell in section.cells:
                    self._answer_lines.update(cell.text.split("\n"))
                    self._answer_pictures.update(cell.pictures)
                    self._answer_outputs.add(cell.unshown)

    def unaccounted(self, question: Question) -> Unaccounted:
        """Return the text and files outside the answer cell that might answer this question."""
        found = Unaccounted({}, dict(self.other_files), set())
        cells = [cell for document in self._documents.values() for cell in document]
        for cell in [*cells, *self._scripts.values()]:
            if cell.is_code:
                found.add(cell, self._in_code(cell, question) + self._in_output(cell))
            if unshown := self._unshown(cell, question):
                found.files[cell.file] = digest({found.files.get(cell.file, ""): unshown.encode()})
        for cell in self._prose(question):
            found.add(cell, [line for line in cell.text.split("\n") if self._is_their_own(line)])
        for path, page in self._handout_copies.items():
            found.add(DocumentCell("", file=path), self._handout.added_text(page))
            if self._handout.added_pictures(page):
                found.files[path] = digest({"": self._files.read(path)})
        return found

    @cached_property
    def other_files(self) -> dict[str, str]:
        """Maps the path of each submitted file that may hold an unseen answer to the file's hash.

        This leaves out the documents and scripts that were searched for answers, and any picture
        that is already part of an answer.
        """
        found = {}
        for path in self._files.paths:
            is_read = path in self._documents or path in self._scripts
            is_shown = path in self._files.taken and is_picture(path)
            if not (is_read or is_shown or self._files.holds_no_answer(path)):
                found[path.removesuffix(TOO_LARGE)] = digest({"": self._files.read(path)})
        return found

    @cached_property
    def _scripts(self) -> dict[str, DocumentCell]:
        scripts = {}
        for path in self._files.paths:
            if path.lower().endswith(".py") and not self._files.holds_no_answer(path):
                content = self._files.read(path)
                if len(content) <= _LONGEST_CODE and b"\0" not in content:
                    scripts[path] = cells_in(path, content)[0]._replace(is_code=True)
        return scripts

    @cached_property
    def _handout_copies(self) -> dict[str, str]:
        paths = filter(self._files.is_our_page, self._files.paths)
        pages = {path: decode_text(self._files.read(path)).text for path in paths}
        return {path: page for path, page in pages.items() if self._handout.is_copied_in(page)}

    def _prose(self, question: Question) -> list[DocumentCell]:
        """Return the cells that may hold an answer to this question, written in the wrong place."""
        has_place = any(section.question == question.name for section in self._sections)
        found = []
        for section in self._sections:
            found += section.unexpected
            if section.question == question.name:
                continue
            other = self._questions.get(section.question)
            for cell in section.cells:
                if other is None:
                    is_accounted = cell.is_code  # Code is searched by `_in_code`.
                elif other.is_plot == question.is_plot:  # The other answer may have run on.
                    is_accounted = has_place and not _mentions(cell.text, question)
                else:
                    is_accounted = cell.is_code == other.is_plot
                if not is_accounted:
                    found.append(cell._replace(text=IMAGE_LINK.sub(_caption_of, cell.text)))
        return found

    def _in_code(self, cell: DocumentCell, question: Question) -> list[str]:
        """Return the lines that the student wrote in a code cell that might answer the question.

        These are comments, strings of prose, and lines that mention the question or the word
        "answer". If the question asks for a plot, lines that draw one count too.
        """
        lines, words = cell.text.split("\n"), _words_in_code(cell.text)
        if words is None:
            return [line for line in lines if self._is_their_own(line)]
        chosen = {number for number, text in words if self._is_their_own(text)}
        for number, line in enumerate(lines):
            draws = question.is_plot and _DRAWS.search(line) and not _SET_UP.match(line)
            is_telling = draws or _mentions(line, question) or "answer" in line.lower()
            if is_telling and line not in self._answer_lines and self._is_their_own(line):
                chosen.add(number)
        return [lines[number] for number in sorted(chosen)]

    def _in_output(self, cell: DocumentCell) -> list[str]:
        """Return the lines of a cell's output that contain words, and so might be an answer.

        The grader's own report is ignored. So is the output of a cell that the course supplied,
        unless that cell calls `input`.
        """
        if _prints_our_report(cell) or (self._is_the_courses(cell) and "input(" not in cell.text):
            return []
        return [line for line in cell.printed.split("\n") if _WORD.search(_REPR.sub("", line))]

    def _unshown(self, cell: DocumentCell, question: Question) -> str:
        """Return a hash of the cell's pictures and non-text outputs that markers cannot see.

        They might be a misplaced answer to `question`. Any that are already part of an answer are
        left out. Return "" if none remain.
        """
        if _prints_our_report(cell) or (self._is_the_courses(cell) and not question.is_plot):
            return ""
        unshown = "" if cell.unshown in self._answer_outputs else cell.unshown
        if cell.is_code and not question.is_plot:
            for picture in cell.pictures:
                if picture not in self._answer_pictures:
                    unshown += digest({picture.type: picture.content})
        return unshown

    def _is_the_courses(self, cell: DocumentCell) -> bool:
        """Say whether this is a non-empty code cell in which the student has written nothing."""
        lines = cell.text.split("\n")
        return cell.is_code and bool(cell.text) and not any(map(self._is_their_own, lines))

    def _is_their_own(self, line: str) -> bool:
        """Say whether this line has any text that the student wrote.

        A label such as "Answer to `curves`:" does not count. Nor does placeholder text, or a line
        that the course handed out.
        """
        if bare(line) in self._handed_out:
            return False
        if label := label_in(line.lstrip(), self._questions):
            line = f"{label.aside} {label.rest}"
        return any(map(str.isalnum, without_placeholders(line, "")))


class Handout:
    """Finds the text that a student has added to their copy of the handout's HTML page.

    The copy is compared with the handout's source text. It is not compared with a newly rendered
    page, which could differ just because another version of `grade` made the student's copy.
    """

    def __init__(self, assignment: Assignment, course_files: Mapping[str, bytes]) -> None:
        self._assignment = assignment
        self._course_files = course_files

    def is_copied_in(self, page: str) -> bool:
        """Say whether `page`, some HTML made by `grade`, is a copy of this assignment's handout.

        Return False for a student's report, which `grade` also makes.
        """
        return f"<title>{self._assignment.name}: " in page and "<header>" not in page

    def added_text(self, page: str) -> list[str]:
        pieces = [html.unescape(piece).strip() for piece in _TAG.split(_NOT_TEXT.sub("<br>", page))]
        return [piece for piece in pieces if _letters(piece) not in self._known_letters]

    def added_pictures(self, page: str) -> list[Picture]:
        known = list(self._course_files.values())
        known += [picture.content for picture in embedded_in(self._source)]
        return [picture for picture in embedded_in(page) if picture.content not in known]

    @cached_property
    def _source(self) -> str:
        path = f"assignments/{self._assignment.name}/{self._assignment.handout.name}"
        return decode_text(self._course_files.get(path, b"")).text

    @cached_property
    def _known_letters(self) -> str:
        assignment = self._assignment
        texts = [self._source, (BUNDLED / "templates/handout.html").read_text("utf-8")]
        texts.append(assignment.answers_file)
        for question in assignment.questions.values():
            texts += [question.name, question.prompt]
        for task in assignment.graded:
            texts += [task.name, *(rule.title for rule in assignment.library_rules(task).values())]
        return " ".join(_letters(html.unescape(text)) for text in texts)


def handed_out_words(files: Mapping[str, bytes]) -> set[str]:
    """Return the text that the course's own code files contain, to tell it from students' writing.

    The set holds each line, comment and string of prose, with spaces, comment signs and quotes
    stripped from its ends.
    """
    known: set[str] = set()
    for path in filter(is_code, files):
        with suppress(GradeError):  # A spare notebook that is damaged must cost no student a mark.
            for cell in cells_in(path, files[path]):
                known.update(map(bare, cell.text.split("\n")))
                known.update(bare(text) for _, text in _words_in_code(cell.text) or ())
    return known


def _words_in_code(code: str) -> list[tuple[int, str]] | None:
    """Return the comments, IPython magics and prose strings in some code, with line numbers from 0.

    Return None if the code is not Python or is very long, in which case any line may be prose.
    """
    if len(code) > _LONGEST_CODE or code.lstrip().startswith("%%"):
        return None
    found = []
    for number, line in enumerate(code.split("\n")):
        if _MAGIC.match(line) and not _SET_UP_MAGIC.fullmatch(line.strip()):
            found.append((number, line))
    code = _MAGIC.sub(r"\1pass", code)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ast.parse(code)
            tokens = list(tokenize.generate_tokens(io.StringIO(code).readline))
    except (SyntaxError, ValueError, RecursionError, MemoryError, tokenize.TokenError):
        return None
    for token in tokens:
        first = token.start[0] - 1
        if token.type == tokenize.COMMENT and not _FOR_A_TOOL.fullmatch(token.string.strip()):
            found.append((first, token.string))
        elif _reads_as_text(token):
            found += enumerate(_STRING_PREFIX.sub("", token.string).split("\n"), first)
    return found


def _reads_as_text(token: tokenize.TokenInfo) -> bool:
    """Say whether a token is a string literal that may be prose, rather than a key or a name.

    It may be if it has several words or a non-ASCII letter, is triple-quoted, is alone on its line,
    or is on a line that starts with `print(`.
    """
    if tokenize.tok_name[token.type] not in _STRING_TOKENS:
        return False
    stands_alone = token.line.strip() == token.string or token.string.endswith(('"""', "'''"))
    if stands_alone or token.line.lstrip().startswith("print("):
        return True
    words = [word for word in token.string.split() if any(map(str.isalnum, word))]
    # Some languages have no spaces between their words.
    return len(words) > 1 or bool(_NOT_ASCII_LETTER.search(token.string))


def _prints_our_report(cell: DocumentCell) -> bool:
    return cell.is_code and bool(re.search(r"(?m)^\W*grade\(", cell.text))


def _caption_of(link: re.Match[str]) -> str:
    """Return a picture's alt text and title, unless they only repeat its file's name."""
    captions = ["".join(groups) for groups in _CAPTION.findall(link[0])]
    return " ".join(caption for caption in captions if caption not in (link[1] or link[2]))


def _mentions(text: str, question: Question) -> bool:
    return bool(re.search(rf"(?i)(?<![^\W_]){name_pattern(question.name)}(?![^\W_])", text))


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text))
