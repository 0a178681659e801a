"""Finds what a student has added to their copy of the handout's page.

The page is compared with what it is made from, so it does not matter which version of `grade`
styled it.
"""

import html
import re
from collections.abc import Mapping
from functools import cached_property

from grader.checks.assignment import Assignment
from grader.decoding import decode_text
from grader.files import BUNDLED
from grader.grading.answers.cells import Picture, embedded_in

_NOT_TEXT = re.compile(r"(?s)<(style|math|title)\b.*?(?:</\1>|\Z)")
_TAG = re.compile(r"</?[A-Za-z][^<>]*>|<!doctype html>")


class Handout:
    def __init__(self, assignment: Assignment, course_files: Mapping[str, bytes]) -> None:
        self._assignment = assignment
        self._course_files = course_files

    def is_copied_in(self, page: str) -> bool:
        """Whether a page that `grade` wrote is this assignment's handout, and not a report."""
        return f"<title>{self._assignment.name}: " in page and "<header>" not in page

    def added_text(self, page: str) -> list[str]:
        pieces = [html.unescape(piece).strip() for piece in _TAG.split(_NOT_TEXT.sub("<br>", page))]
        return [piece for piece in pieces if _letters(piece) not in self._known_letters]

    def added_pictures(self, page: str) -> list[Picture]:
        known = [*self._course_files.values(), *(one.content for one in embedded_in(self._source))]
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


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text))
