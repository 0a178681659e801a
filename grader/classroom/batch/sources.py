"""Notes the files that decided a batch's marks, so that a later edit to one is noticed."""

from pathlib import Path

import msgspec

from grader.authoring.solutions import Solutions
from grader.checks import course
from grader.checks.assignment import Assignment
from grader.files import digest


class SourceFiles(msgspec.Struct):
    folder: str = ""  # in which the batch was run
    digests: dict[str, str] = {}  # by path, from that folder if the file lies within it

    def edited(self) -> list[str]:
        """List the files that have changed. One that is no longer at hand cannot be compared."""
        changed = []
        for name, then in self.digests.items():
            # The course may have been moved, or the results taken to another copy of it.
            places = [Path(self.folder, name), Path.cwd() / name]
            path = next(filter(Path.is_file, places), None)
            if path and digest({"": path.read_bytes()}) != then:
                changed.append(name)
        return changed


def note(assignment: Assignment, solutions: Solutions | None) -> SourceFiles:
    """Take a digest of the checks, their data, the public key and the reference."""
    files = {
        assignment.folder.parent / name.removeprefix("assignments/"): content
        for name, content in course.files_of(assignment).items()
        if not name.endswith(".md")
    }
    if solutions:
        private = (solutions.path.parent / course.FOLDER).rglob("*")
        for path in [solutions.path, *private]:
            if path.is_file() and "__pycache__" not in path.parts:
                files[path] = path.read_bytes()
    here, noted = Path.cwd(), SourceFiles(str(Path.cwd()).encode(errors="replace").decode())
    for path, content in files.items():
        name = str(path.relative_to(here) if path.is_relative_to(here) else path)
        noted.digests[name.encode(errors="replace").decode()] = digest({"": content})
    return noted
