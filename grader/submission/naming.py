"""Recognises the name of an assignment or a function, however the student has typed it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath

_WORDS = re.compile(r"[^\W\d_]+|\d+")
_GAP = r"[ _.-]*"
_LONGEST_ABBREVIATION = 3


def squashed(name: str) -> str:
    """Return a name in lower case without underscores, so that near spellings compare equal."""
    return name.replace("_", "").lower()


def split_name(task: str) -> tuple[str, str]:
    """Split a name such as "kit.nn:Linear.forward" into its module, or "", and the rest."""
    module, _, name = task.rpartition(":")
    return module, name


def identifier(task: str) -> str:
    """Turn a task's name into one that Python accepts: "kit_base_double" for "kit.base:double"."""
    return re.sub(r"\W", "_", task)


def dotted(path: str) -> str:
    """Return the name of the module at a path: "kit.base" for kit/base.py."""
    return ".".join(PurePosixPath(path).with_suffix("").parts).removesuffix(".__init__")


def label(name: str) -> str:
    """Turn the name of an Otter question or an nbgrader cell into a safe name for a task."""
    return re.sub(r"[^\w.-]+", "_", name).strip("._-")[:60] or "task"


def tops_of(paths: Iterable[str]) -> list[str]:
    """List what these paths begin with: each folder, as "kit/", and each loose file."""
    return list(dict.fromkeys("".join(path.partition("/")[:2]) for path in paths))


@dataclass(frozen=True)
class Home:
    """The module in which a task belongs, when the assignment has several."""

    module: str
    namesakes: tuple[str, ...] = ()  # the modules in which its name means something else
    shared_with: tuple[str, ...] = ()  # the other tasks that have its name


@dataclass(frozen=True)
class Names:
    """The names of an assignment and its functions, used to find the student's files and code."""

    assignment: str
    functions: Sequence[Sequence[str]]  # for each, its name and then its aliases
    other_assignments: Sequence[str] = ()
    modules: Mapping[str, str] = field(default_factory=dict)  # the stub's, unless it is one script
    in_stub: frozenset[str] = frozenset()  # the names that those modules define
    homes: Mapping[str, Home] = field(default_factory=dict)  # by the name of a task
    variables: tuple[str, ...] = ()  # the globals that the notebook tasks ask for

    def is_function(self, name: str) -> bool:
        """Say whether a name is a graded function's, ignoring letter case and underscores."""
        return any(squashed(name) in map(squashed, spellings) for spellings in self.functions)

    def is_assignment(self, path: str) -> bool:
        """Say whether a file is named after this assignment.

        `Homework 01 (2).ipynb` is named after hw1. So is `hw1_b.py`, unless the course also has an
        assignment called hw1_b.
        """
        if PurePosixPath(path).stem.lower() == self.assignment.lower():
            return True
        ours = squashed(self.assignment)
        longer = [other for other in self.other_assignments if squashed(other).startswith(ours)]
        return _is_named_after(path, self.assignment) and not any(
            _is_named_after(path, other) for other in longer
        )

    def is_other_assignment(self, path: str) -> bool:
        """Say whether a file is named after another assignment of the course, and not this one."""
        named = any(_is_named_after(path, other) for other in self.other_assignments)
        return named and not self.is_assignment(path)

    def has_other_number(self, path: str) -> bool:
        """Say whether `path` has the assignment's name, but with a different number.

        For example, hw4/a.py does if the assignment is hw1.
        """
        words = _WORDS.findall(self.assignment.lower())
        position = next((i for i, word in enumerate(words) if word.isdigit()), 0)
        if not position:
            return False
        series = _pattern([*words[:position], "0"]).rpartition(_GAP)[0]
        numbers = re.findall(rf"{series}{_GAP}0*(\d+)", path.lower())
        return bool(numbers) and str(int(words[position])) not in numbers


def _is_named_after(path: str, assignment: str) -> bool:
    """Say whether `path` contains the name `assignment`, allowing for other spellings of it.

    For example, "Homework_01.py" is named after "hw1".
    """
    return bool(_name_pattern(assignment).search(path.lower()))


@lru_cache
def _name_pattern(assignment: str) -> re.Pattern[str]:
    """Compile the pattern that finds an assignment's name in a lower-case path."""
    words = _WORDS.findall(assignment.lower())
    ending = "" if any(word.isdigit() for word in words) else "(?![a-z])"
    return re.compile(_pattern(words) + ending)


def _pattern(words: list[str]) -> str:
    """Build a regular expression that matches spellings of a name, given as a list of words.

    For example, the words "hw" and "1" match "homework_01".
    """
    parts = []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word.isdigit():
            parts.append(rf"(?<!\d)0*{int(word)}(?!\d)")
        elif following.isdigit() and len(word) <= _LONGEST_ABBREVIATION:
            parts.append("".join(f"{letter}[a-z]{{0,10}}" for letter in word))  # written out
        else:
            parts.append(word)
    return "(?<![a-z])" + _GAP.join(parts)
