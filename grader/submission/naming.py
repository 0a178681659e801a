"""Whether a file or a function goes by a name, however it was typed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath

_WORDS = re.compile(r"[^\W\d_]+|\d+")
_GAP = r"[ _.-]*"
_LONGEST_ABBREVIATION = 3


def squashed(name: str) -> str:
    """Names that differ only in case or underscores are squashed to the same."""
    return name.replace("_", "").lower()


@dataclass(frozen=True)
class Names:
    """What to look for in a submission."""

    assignment: str
    functions: Sequence[Sequence[str]]  # for each, its name and then its aliases
    other_assignments: Sequence[str] = ()

    def is_function(self, name: str) -> bool:
        return any(squashed(name) in map(squashed, spellings) for spellings in self.functions)

    def is_assignment(self, path: str) -> bool:
        """`Homework 01 (2).ipynb` names hw1, and `hw1_b.py` does too, unless there is a hw1_b."""
        if PurePosixPath(path).stem.lower() == self.assignment.lower():
            return True
        ours = squashed(self.assignment)
        longer = [other for other in self.other_assignments if squashed(other).startswith(ours)]
        return _names(path, self.assignment) and not any(_names(path, other) for other in longer)

    def is_other_assignment(self, path: str) -> bool:
        named = any(_names(path, other) for other in self.other_assignments)
        return named and not self.is_assignment(path)

    def has_other_number(self, path: str) -> bool:
        """Whether it names a hw4 and no hw1, when hw1 is what is being graded."""
        words = _WORDS.findall(self.assignment.lower())
        position = next((i for i, word in enumerate(words) if word.isdigit()), 0)
        if not position:
            return False
        series = _pattern([*words[:position], "0"]).rpartition(_GAP)[0]
        numbers = re.findall(rf"{series}{_GAP}0*(\d+)", path.lower())
        return bool(numbers) and str(int(words[position])) not in numbers


def _names(path: str, assignment: str) -> bool:
    return bool(_compiled(assignment).search(path.lower()))


@lru_cache
def _compiled(assignment: str) -> re.Pattern[str]:
    words = _WORDS.findall(assignment.lower())
    ending = "" if any(word.isdigit() for word in words) else "(?![a-z])"
    return re.compile(_pattern(words) + ending)


def _pattern(words: list[str]) -> str:
    parts = []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word.isdigit():
            parts.append(rf"(?<!\d)0*{int(word)}(?!\d)")
        elif following.isdigit() and len(word) <= _LONGEST_ABBREVIATION:
            parts.append("".join(f"{letter}[a-z]{{0,10}}" for letter in word))  # written out
        else:
            parts.append(word)
    return "(?<![a-z])" + _GAP.join(parts)
