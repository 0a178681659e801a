"""The set-up that every author's command shares: a launcher, the solutions and the public key."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import UNSET

from grader.authoring.keys.maker import KeyMaker
from grader.authoring.keys.notebook_keys import reference_work
from grader.authoring.keys.solution import as_submission
from grader.authoring.solutions import Solutions, load_solutions
from grader.authoring.stubs import generate
from grader.authoring.stubs.solution_markers import has_solutions
from grader.checks import key
from grader.checks.assignment import Assignment
from grader.checks.key import Key
from grader.checks.layout import Sources
from grader.files import write
from grader.grading.grader import Grader
from grader.result import Result
from grader.runner.launcher import Launcher

Feedback = Literal["full", "brief", "off"]


def authors_launcher() -> Launcher:
    """Start a launcher for an author's own code, which is trusted and so runs without guards."""
    return Launcher(guards=False)


class Written(NamedTuple):
    """The paths of the files that were written in building a public key."""

    stubs: list[Path]
    removed: list[Path]  # modules of the stub that the reference no longer has
    held_back: list[Path]  # modules of the reference that students do not get
    key: Path
    kept_own_stub: bool  # A stub could have been generated, but the author has written their own.


@dataclass
class Workspace:
    """An assignment, its author's solutions, and the launcher that starts workers to run them."""

    assignment: Assignment
    solutions: Solutions
    launcher: Launcher

    @classmethod
    def load(cls, assignment: Assignment, here: Path, launcher: Launcher) -> "Workspace":
        """Read an assignment's solutions, and have the launcher import the libraries it needs."""
        launcher.preload(assignment.preload)
        return cls(assignment, load_solutions(assignment, here), launcher)

    @cached_property
    def public_key(self) -> Key:
        """The public key (the cases and answers that students get), read from its file."""
        return key.read(self.assignment)

    @property
    def maker(self) -> KeyMaker:
        """A KeyMaker that uses the same version of the key format as the existing public key."""
        return KeyMaker(self.assignment, self.solutions, self.launcher, self.public_key.version)

    def grader(self, chosen: Key, feedback: Feedback, *, whole: bool = False) -> Grader:
        """Make a grader that uses the key `chosen`.

        If `whole` is true, the private checks are graded as if they were public, so their cases
        must be in the key's public suite.
        """
        assignment = self.solutions.whole if whole else self.assignment
        return Grader(assignment, chosen, self.launcher, feedback=feedback)

    def grade_as_student(
        self, source: Sources, feedback: Feedback, only: str | None = None
    ) -> Result:
        """Grade source code with the public key, as a student's own run would."""
        work = as_submission(self.assignment, source)
        if source is self.solutions.reference:
            work = reference_work(self.assignment, self.solutions)
        return self.grader(self.public_key, feedback).grade(work, only)

    def write_public_key(self) -> Written:
        """Build the public key and write it, together with any generated stub that has changed."""
        assignment, solutions = self.assignment, self.solutions
        due = generate.due(assignment, solutions)
        built = KeyMaker(assignment, solutions, self.launcher).public()
        built.stubs = generate.digests(due) or UNSET
        # The stubs wait until the key is built, since only the key says that they are generated.
        changed = [name for name in due if generate.on_disk(assignment, name) != due[name]]
        removed = [assignment.folder / name for name in generate.obsolete(assignment, due)]
        for path in removed:
            path.unlink()
        for name in changed:
            (assignment.folder / name).parent.mkdir(parents=True, exist_ok=True)
            write(assignment.folder / name, due[name])
        write(assignment.folder / key.PUBLIC, key.dump(built))
        return Written(
            stubs=[assignment.folder / name for name in changed],
            removed=removed,
            held_back=[
                solutions.file(name) for name in solutions.reference if due and name not in due
            ],
            key=assignment.folder / key.PUBLIC,
            kept_own_stub=not due and any(map(has_solutions, solutions.reference.values())),
        )
