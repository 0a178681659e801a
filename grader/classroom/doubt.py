"""Doubts and notices: the two ways in which a batch draws an instructor's attention to something.

A doubt is a reason why a mark may be wrong. The mark is held, which means that it stays out of the
LMS, until the doubt is settled. A notice is only for information, and holds no mark.
"""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

import msgspec

Kind = Literal[
    "key",  # The key does not agree with the checks or the reference.
    "machine",  # The grading machine failed, refused something, or lacks a module.
    "version",  # Another version of Python or of a library may explain a loss.
    "marking",  # What a marker decided no longer fits the work or the question.
    "work",  # The wrong files may have been graded.
    "lateness",  # How late the work was is not known.
    "override",  # The instructor's own mark may be out of date, or meant for somebody else.
    "lms_penalty",  # The LMS may make a late deduction of its own.
    "owner",  # Whose mark it is, is not known.
    "overwrite",  # The LMS has a mark that did not come from these results.
]


class Doubt(msgspec.Struct, frozen=True, omit_defaults=True):
    """A reason why a mark may be wrong, with what the instructor should do about it.

    Doubts that differ only in `detail` are shown once, followed by a list of their students.
    """

    kind: Kind
    why: str
    step: str  # what the instructor should do, before running the batch again
    accept: str = ""  # If set, the line `accept ... = yes` in mark-policy.txt settles it too.
    detail: str = ""  # what is particular to one student

    @property
    def remedy(self) -> str:
        """Advice to the instructor on how to settle this doubt.

        If a line in mark-policy.txt can dismiss the doubt, the advice quotes that line.
        """
        if not self.accept:
            return self.step
        line = f"`accept {self.accept} = yes`"
        return f"{self.step} If the batch's marks are right, add {line} to mark-policy.txt."

    def is_among(self, doubts: Iterable["Doubt"]) -> bool:
        """Say whether this doubt is in `doubts`, comparing only their `accept` labels.

        The label is what an instructor writes in mark-policy.txt to dismiss a doubt. Do not call
        this on a doubt that has no label. Messages are not compared, since they may differ between
        versions of the grader.
        """
        assert self.accept
        return any(doubt.accept == self.accept for doubt in doubts)

    def __str__(self) -> str:
        return " ".join(filter(None, (self.why, self.detail, self.remedy)))


class Notice(NamedTuple):
    """A message for the instructor. Unlike a doubt, it keeps no mark out of the LMS."""

    code: str  # the same for all notices of one kind, whichever student or file they are about
    text: str


Notify = Callable[[Notice], None]
