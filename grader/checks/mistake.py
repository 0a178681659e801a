"""A known mistake: a small edit to the reference, and what to say to those who make it."""

import ast
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field

from grader.checks.source import authors_line, statement_of
from grader.errors import AuthorError, GradeError


@dataclass(frozen=True)
class Mistake:
    """A common student mistake, with advice for a student who makes it.

    The author describes the mistake as a change to the reference: in the function named `function`,
    the text `old` becomes `new`. `new` may be a list of alternatives.

    With `between=(low, high)`, a `{}` in `new` stands for any number c in that range. The code is
    run only with `low` and `high`, and the rest is interpolated, so the function's result must be
    linear in c or in 1/c.
    """

    name: str
    _: KW_ONLY
    function: str
    idea: str
    question: str
    old: str
    new: str | Sequence[str]
    between: tuple[float, float] | None = None
    where: str = field(default_factory=authors_line, init=False, repr=False, compare=False)

    def sources(self, reference: str) -> list[str]:
        """Return one edited copy of the source code `reference` per variant of this mistake."""
        lines = reference.splitlines(keepends=True)
        node = statement_of(ast.parse(reference), self.function)
        body = "".join(lines[node.lineno - 1 : node.end_lineno]) if node else ""
        if node is None or body.count(self.old) != 1:
            raise GradeError(
                f"{self.where}: The mistake {self.name} needs `{self.old}` exactly once in the "
                f"reference's {self.function}, and it is there {body.count(self.old)} times."
            )
        edits = self._edits()
        before, after = "".join(lines[: node.lineno - 1]), "".join(lines[node.end_lineno :])
        sources = [before + body.replace(self.old, edit) + after for edit in edits]
        for edit, source in zip(edits, sources, strict=True):
            try:
                ast.parse(source)
            except SyntaxError as error:
                raise GradeError(
                    f"{self.where}: The mistake {self.name} makes a syntax error with `{edit}`: "
                    f"{error.msg}."
                ) from error
        return sources

    def _edits(self) -> list[str]:
        """List the pieces of wrong code that this mistake puts in place of the reference's code.

        A piece may hold `{}` for any number in the range `self.between`. Each piece is then listed
        twice: `x * {}` with the range (2, 5) gives `x * 2` and `x * 5`.
        """
        written = [self.new] if isinstance(self.new, str) else list(self.new)
        if not self.between:
            return written
        edits = []
        for text in written:
            edits += [text.replace("{}", repr(end)) for end in self.between]
        return edits


@dataclass(frozen=True)
class Waiver:
    """An author's statement that a mutation of the reference is still correct code.

    `line` is the mutated line, as `grade validate --mutate` prints it.
    """

    function: str
    _: KW_ONLY
    line: str
    reason: str
    where: str = field(default_factory=authors_line, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not self.reason.strip():
            raise AuthorError("a Waiver needs a reason, which says why that line is right too")
