"""The records that the review database holds.

The database's own names are older than the code's: it calls a `Markable` a "topic", and a
`StudentWork` a "part". Field names are stored too, so they cannot be changed.
"""

from typing import Literal

import msgspec

from grader.files import digest
from grader.result import Place

NOTHING_EARNED = 0  # the id of the "no answer" item that every rubric gets, and its shortcut
RUBRIC_KEY = "rubric"  # An edited rubric is stored beside the marks, under this key.
OTHER_CODE = "other code"  # the name under which lines outside every graded function are shown


class RubricItem(msgspec.Struct, frozen=True):
    """One line of a rubric, which a marker can choose for an answer."""

    id: int
    text: str
    points: float
    is_alone: bool = False  # It cannot be chosen together with another item.


class MarkScheme(msgspec.Struct, frozen=True):
    """What a question or a function is worth, and the rubric by which it is marked."""

    points: float
    starts_from_full: bool  # The items deduct from full marks, rather than add to zero.
    rubric: tuple[RubricItem, ...]


class Markable(msgspec.Struct, frozen=True, kw_only=True):
    """One written question or one function of the assignment, as something to mark by hand."""

    name: str
    kind: Literal["question", "function"]
    points: float
    is_extra: bool = False
    prompt: str = ""
    model_answer: str = ""
    starts_from_full: bool = False
    rubric: tuple[RubricItem, ...] = ()  # the author's, until a marker edits it
    # The version in checks.py that the marks follow. For a function, the one when marking began.
    declared: MarkScheme | None = None
    revised: MarkScheme | None = None  # a later version, which waits for a marker's choice
    converted_at: int = 0  # the id of the last action that moved the marks to a new mark scheme

    @property
    def mark_scheme(self) -> MarkScheme:
        return MarkScheme(self.points, self.starts_from_full, self.rubric)


class LineComment(msgspec.Struct, frozen=True):
    """A marker's comment on one line of a function.

    The line is identified by its text and not its number, because the comment is shared by several
    students, whose line numbers differ.
    """

    code: str
    repeat: int  # how many earlier lines of the function have the same text
    is_suspect: bool  # The line is the one that the automatic feedback points to.
    text: str

    @property
    def id(self) -> str:
        return digest({"": msgspec.json.encode(self)})


class EarlierScore(msgspec.Struct, frozen=True):
    """The score that an answer had before a change of rubric meant that it needed marking again."""

    score: float
    out_of: float
    items: tuple[str, ...]  # the text of each item that was chosen


class Mark(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """All that markers have given one answer or function: rubric items, points and comments."""

    items: tuple[int, ...] = ()  # the ids of the chosen rubric items
    points: float | None = None  # an adjustment, on top of the items or of the checks
    comment: str = ""
    lines: tuple[LineComment, ...] = ()
    automatic: float | None = None  # what the checks gave the function when it was adjusted
    out_of: float | None = None  # what the function was worth then
    is_requeued: bool = False  # The rubric has changed so much that a marker must look again.
    before: EarlierScore | None = None  # set only while it is requeued

    def gives_a_score(self, item_ids: set[int]) -> bool:
        """Say whether this mark gives the answer a score, and not just a comment.

        It does if the marker entered points, or chose a rubric item whose id is in `item_ids`, the
        ids of the current rubric. Return False if the answer has been sent back to be marked again.
        """
        if self.is_requeued:
            return False
        return self.points is not None or not item_ids.isdisjoint(self.items)


class StoredAnswer(msgspec.Struct, frozen=True, tag="answer"):
    """One student's answer to a question. The fields are those of `answers.finding.Answer`."""

    text: str
    code: str
    pictures: tuple[str, ...]  # their digests
    is_stray: bool
    unread: tuple[str, ...]  # the names of files that cannot be shown
    rest: str
    leftover: str = ""
    garbled: tuple[str, ...] = ()
    identity: str = ""  # Format 1 has none.
    has_interactive_plot: bool = False

    @property
    def is_blank(self) -> bool:
        return not (self.text or self.pictures or self.code or self.unread or self.leftover)


class StoredCode(msgspec.Struct, frozen=True, tag="code"):
    """The code of one student's function, with its score and feedback, as stored for markers."""

    listing: tuple[Place, ...]
    identity: str  # a digest of the code
    score: float = 0
    message: str = ""
    suspects: tuple[Place, ...] = ()
    fault: str = ""  # a digest that is equal for functions that are wrong in the same way


Content = StoredAnswer | StoredCode


class StudentWork(msgspec.Struct, frozen=True, gc=False):
    """One student's answer or function, with the ids under which its mark can be stored.

    Identical answers, or functions that are wrong in the same way, share one mark, stored under
    `group_key`. A mark stored under `own_key` overrides it for this student alone.
    """

    student: str
    markable: str  # the name of the question or function
    own_key: str
    group_key: str
    is_queued: bool  # A right function is not queued, but can still be opened.
