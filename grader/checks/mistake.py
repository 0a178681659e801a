"""A known mistake: a small edit to the reference, and what to say to those who make it."""

import ast
import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field

from grader.checks.layout import Sources
from grader.checks.source import Code, authors_line
from grader.errors import AuthorError, GradeError


@dataclass(frozen=True)
class Mistake:
    """A common student mistake, with advice for a student who makes it.

    The author describes the mistake as a change to the reference: in the function named `function`,
    the text `old` becomes `new`. `new` may be a list of alternatives. If that function does not
    have `old`, it is looked for in the rest of its class, and then in the functions that it calls.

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

    def sources(self, reference: Sources) -> list[Sources]:
        """Return one edited copy of the reference's modules per variant of this mistake."""
        path, start = self._find(Code(reference))
        before, after = reference[path][:start], reference[path][start + len(self.old) :]
        sources: list[Sources] = []
        for edit in self._edits():
            try:
                ast.parse(before + edit + after)
            except SyntaxError as error:
                raise GradeError(
                    f"{self.where}: The mistake {self.name} makes a syntax error with `{edit}`: "
                    f"{error.msg}."
                ) from error
            sources.append({**reference, path: before + edit + after})
        return sources

    def place(self, code: Code) -> tuple[str, int]:
        """Return the path of the reference's module that the mistake changes, and the line."""
        path, start = self._find(code)
        start += len(self.old) - len(self.old.lstrip())
        return path, code.sources[path].count("\n", 0, start) + 1

    def _find(self, code: Code) -> tuple[str, int]:
        """Return the module that has `old`, and its position in that text."""
        function, whole_class = code.function(self.function), code.whole_class(self.function)
        is_method = "." in self.function.rpartition(":")[2]
        scopes = [[function] if is_method or not whole_class else [], [whole_class]]
        for start in filter(None, [function, whole_class]):
            scopes.append([*code.reached(start, every_method=True)])
        found: set[tuple[str, int]] = set()
        for scope in scopes:
            for part in filter(None, scope):
                lines = [f"{line}\n" for line in code.sources[part.path].split("\n")]
                above = len("".join(lines[: part.lines[0] - 1]))
                text = "".join(lines[part.lines[0] - 1 : part.lines[-1]])
                matches = re.finditer(re.escape(self.old), text)
                found.update((part.path, above + match.start()) for match in matches)
            if found:
                break
        if len(found) != 1:
            raise GradeError(
                f"{self.where}: The mistake {self.name} needs `{self.old}` exactly once in the "
                f"reference's {self.function}, and it is there {len(found)} times."
            )
        return found.pop()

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
