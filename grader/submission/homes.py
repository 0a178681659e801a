"""Matches a student's files to the modules in which an assignment's tasks belong.

The package may lie in any folder or have another name, and a module may only import the function.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from grader.submission.definition import Definition
from grader.submission.module import Module
from grader.submission.naming import Home, dotted
from grader.submission.project import Project


class Claim(NamedTuple):
    """How well a file fits a module's name. The better claim is the greater."""

    parts: int  # how many parts of the dotted name its path ends with
    shallowness: int  # A copy in build/ or in assignments/ lies deeper than the work itself.


class Claimed(NamedTuple):
    """The files that define one name, sorted by what each means by it."""

    own: dict[Module, Claim]
    of_namesakes: set[Module]


class Claims:
    """Finds which of `modules` defines what a given module of the assignment offers by a name.

    `defined_in(module, spellings)` lists a file's own definitions of a function.
    """

    def __init__(
        self,
        project: Project,
        modules: Sequence[Module],
        defined_in: Callable[[Module, tuple[str, ...]], list[Definition]],
    ) -> None:
        self._project = project
        self._modules = modules
        self._defined_in = defined_in

    def on(self, spellings: tuple[str, ...], home: Home | None) -> Claimed:
        """Return the files that hold a task's function, and those that hold a namesake of it."""
        claimed = Claimed({}, set())
        if home is None:
            return claimed
        for module in self._modules:
            own = _common_ending(module.path, home.module)
            other = max((_common_ending(module.path, name) for name in home.namesakes), default=0)
            definer = self._definer(module, spellings) if own != other else None
            if definer and own > other:
                claim = Claim(own, -module.path.count("/"))
                claimed.own[definer] = max(claim, claimed.own.get(definer, claim))
            elif definer:
                claimed.of_namesakes.add(definer)
        claimed.of_namesakes.difference_update(claimed.own)  # One function may serve as both.
        return claimed

    def origin(self, module: Module, name: str) -> Module | None:
        """Return the file that defines what `module` means by a global name, if any does."""
        return self._project.imports_around(module, name).origin(module.path, name)

    def _definer(self, module: Module, spellings: tuple[str, ...]) -> Module | None:
        if self._defined_in(module, spellings):
            return module
        for name in spellings:
            origin = self.origin(module, name)
            if origin and self._defined_in(origin, spellings):
                return origin
        return None


def _common_ending(path: str, module: str) -> int:
    """Count the last parts that a file's path shares with a dotted name, in any letter case."""
    theirs, ours = dotted(path).lower().split("."), module.lower().split(".")
    count = 0
    while count < min(len(theirs), len(ours)) and theirs[-1 - count] == ours[-1 - count]:
        count += 1
    return count
