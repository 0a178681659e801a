"""What the review's database holds."""

from typing import Literal

import msgspec

from grader.files import digest
from grader.result import Place

NOTHING_EARNED = 0  # the id of the item that every rubric gets, and the key that chooses it
RUBRIC = "rubric"  # its key within a topic; every other key is a mark's
OTHER_CODE = "other code"  # the topic for lines that lie in no graded function


class Item(msgspec.Struct, frozen=True):
    id: int
    text: str
    points: float
    is_alone: bool = False  # It goes with no other item.


class Scheme(msgspec.Struct, frozen=True):
    """What a topic is worth, and how it is marked."""

    points: float
    starts_from_full: bool
    rubric: tuple[Item, ...]


class Topic(msgspec.Struct, frozen=True, kw_only=True):
    """A question or a function, as it is marked across the class."""

    name: str
    kind: Literal["question", "function"]
    points: float
    is_extra: bool = False
    prompt: str = ""
    model_answer: str = ""
    starts_from_full: bool = False
    rubric: tuple[Item, ...] = ()  # the author's, until a marker edits it
    # The author's scheme that the marks follow. For a function, the one when marking began.
    declared: Scheme | None = None
    revised: Scheme | None = None  # a later one, which waits for a marker's choice
    converted_at: int = 0  # the last action that moved the marks to a new scheme

    @property
    def scheme(self) -> Scheme:
        return Scheme(self.points, self.starts_from_full, self.rubric)


class LineComment(msgspec.Struct, frozen=True):
    """The line is known by its text, since the others in a group have it at other numbers."""

    code: str
    repeat: int  # of that text, within the function
    is_suspect: bool
    text: str

    @property
    def id(self) -> str:
        return digest({"": msgspec.json.encode(self)})


class EarlierScore(msgspec.Struct, frozen=True):
    """What an answer had when a new rubric queued it again."""

    score: float
    out_of: float
    items: tuple[str, ...]  # their words


class Mark(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    items: tuple[int, ...] = ()
    points: float | None = None  # on top of the items, or of the checks
    comment: str = ""
    lines: tuple[LineComment, ...] = ()
    automatic: float | None = None  # what the checks gave the function at the time
    out_of: float | None = None  # and what it was worth then
    is_requeued: bool = False  # The rubric has changed too much for it to count unseen.
    before: EarlierScore | None = None  # while it is requeued

    def decides(self, rubric: set[int]) -> bool:
        """A comment alone does not mark an answer, and nor does an item that has been removed."""
        if self.is_requeued:
            return False
        return self.points is not None or not rubric.isdisjoint(self.items)


class StoredAnswer(msgspec.Struct, frozen=True, tag="answer"):
    text: str
    code: str
    pictures: tuple[str, ...]  # their digests
    is_stray: bool
    unread: tuple[str, ...]
    rest: str
    leftover: str = ""
    garbled: tuple[str, ...] = ()
    identity: str = ""  # Format 1 has none.

    @property
    def is_blank(self) -> bool:
        return not (self.text or self.pictures or self.code or self.unread or self.leftover)


class Code(msgspec.Struct, frozen=True, tag="code"):
    """One student's function, with its automatic result."""

    listing: tuple[Place, ...]
    identity: str  # changes when the code does
    score: float = 0
    message: str = ""
    suspects: tuple[Place, ...] = ()
    fault: str = ""  # equal for those who are wrong in the same way


Body = StoredAnswer | Code


class Part(msgspec.Struct, frozen=True, gc=False):
    """One student's answer or function. A mark under `own` replaces the one under `shared`."""

    student: str
    topic: str
    own: str
    shared: str  # the same for identical answers, and for functions with the same fault
    is_queued: bool  # A right function is not, but can still be opened.
