"""A copy of an assignment under a new name, with its solutions and the code that it shares."""

import re
from pathlib import Path

from grader.authoring.solutions import solutions_folder
from grader.checks import course, key
from grader.checks.course import files_in
from grader.errors import GradeError

_TEXT = (".py", ".md", ".ipynb")


def files(name: str, source: Path, here: Path) -> dict[str, bytes]:
    """By path within this course. `source` is an assignment's folder, or its name."""
    if (source / "checks.py").is_file():  # To give its path is to trust it, and its course.
        original = course.load_folder(source.resolve())
        solutions = solutions_folder(original, original.folder.parent.parent)
    elif str(source) in course.discovered(here):
        original, solutions = course.load(str(source), here), None
    else:
        raise GradeError(f"{source} is not an assignment's folder: it has no checks.py.")
    solutions, old = solutions or solutions_folder(original, here), original.name
    if solutions is None:
        raise GradeError(
            f"A fork needs the reference, solutions/{old}/{old}.py, beside the assignments/ that "
            f"holds {old}. Give --from a path in a course that has it."
        )
    found = {}
    for part, own in (("assignments", original.folder), ("solutions", solutions)):
        for path, content in files_in(own).items():
            if path.endswith(_TEXT) and not path.startswith("data/"):
                content = _renamed(content, old, name)
            if path in (f"{old}.py", f"{old}.ipynb"):
                path = name + path.removeprefix(old)
            found[f"{part}/{name}/{path}"] = content
        shared = {
            f"{course.SHARED}/{p}": c for p, c in files_in(own.parent / course.SHARED).items()
        }
        shared |= {path.name: path.read_bytes() for path in own.parent.glob("*.py")}
        found |= {f"{part}/{path}": content for path, content in shared.items()}
    found.pop(f"assignments/{name}/{key.PUBLIC}", None)
    for path, content in found.items():
        if (here / path).exists() and (here / path).read_bytes() != content:
            raise GradeError(
                f"{path} differs from the one that {old} uses, and nothing is overwritten. Make "
                "them the same, or fork into another course."
            )
    return found


def _renamed(content: bytes, old: str, new: str) -> bytes:
    """Only where it plainly names the assignment, since a function may share its name."""
    word = re.escape(old)
    uses = (
        rf"(?m)(\bgrade (?:init |key |validate )?|\bgrade\(\\?[\"']|^# |\A\"\"\"){word}(?![\w(])"
        rf"|(?<![\w.-]){word}(?=\.py\b|\.ipynb\b|-handout|-report)"
    )
    return re.sub(uses.encode(), lambda use: (use[1] or b"") + new.encode(), content)
