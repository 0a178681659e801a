"""A doubt: a reason why a mark may be wrong. The mark stays out of the LMS until it is settled."""

from typing import Literal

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
    """Doubts that differ only in `detail` are shown as one, with all whom they touch."""

    kind: Kind
    why: str
    step: str  # what the instructor should do, before running the batch again
    accept: str = ""  # If set, the line `accept ... = yes` in mark-policy.txt settles it too.
    detail: str = ""  # what is particular to one student

    @property
    def remedy(self) -> str:
        """The step, followed by the line that accepts the marks as they are, if there is one."""
        if not self.accept:
            return self.step
        line = f"`accept {self.accept} = yes`"
        return f"{self.step} If these marks are right, add {line} to mark-policy.txt."

    def __str__(self) -> str:
        return " ".join(filter(None, (self.why, self.detail, self.remedy)))
