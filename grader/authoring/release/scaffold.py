"""Creates an assignment for an author to start from: a small template, or a fork of another."""

import re
from pathlib import Path

from grader.authoring.solutions import solutions_folder
from grader.checks import course, key
from grader.checks.assignment import Assignment
from grader.checks.course import SHARED, files_in
from grader.checks.layout import beside_the_work
from grader.errors import GradeError
from grader.files import BUNDLED, write_new

_TEXT = (".py", ".md", ".ipynb")  # the files in which a fork is renamed


def create(name: str, here: Path, source: Path | None) -> list[str]:
    """Write a new assignment and its solutions into the course folder `here`, and list the paths.

    The files are copied from the existing assignment `source`, or from the template if it is None.
    """
    refuse_unless_a_name(name)
    for folder in (here / "assignments" / name, here / "solutions" / name):
        if folder.exists():
            raise GradeError(f"{folder} exists already.")
    if source:
        return write_new(here, _forked_files(name, source, here))
    places = {
        "stub": f"assignments/{name}/{name}.py",
        "checks": f"assignments/{name}/checks.py",
        "handout": f"assignments/{name}/handout.md",
        "reference": f"solutions/{name}/{name}.py",
        "alternative": f"solutions/{name}/alternatives/loops.py",
        "mistake": f"solutions/{name}/mistakes.py",
    }
    templates = BUNDLED / "templates" / "new"
    texts = {path: (templates / f"{part}.txt").read_text("utf-8") for part, path in places.items()}
    return write_new(here, {path: text.replace("NAME", name) for path, text in texts.items()})


def refuse_unless_a_name(name: str) -> None:
    """Raise GradeError if an assignment cannot have this name."""
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,40}", name) or name in (SHARED, "checks", "mistakes"):
        raise GradeError(f"'{name}' will not do: use a name such as hw1, in a-z, 0-9 and _.")


def _forked_files(name: str, source: Path, here: Path) -> dict[str, bytes]:
    """Return copies of an assignment's files, solutions and shared code, renamed to `name`.

    `source` is the original assignment's folder, or its name. The result maps each path within the
    course folder `here` to its content. Nothing is written.
    """
    original, solutions = _find_original(source, here)
    old, found = original.name, {}
    script = rf"^(alternatives/[^/]+/)?{re.escape(old)}(?=\.(py|ipynb)$)"
    for part, own in (("assignments", original.folder), ("solutions", solutions)):
        for path, content in files_in(own).items():
            if path.endswith(_TEXT) and not beside_the_work(path):
                content = _renamed(content, old, name)
            path = re.sub(script, rf"\g<1>{name}", path)
            found[f"{part}/{name}/{path}"] = content
        for path, content in files_in(own.parent / SHARED).items():
            found[f"{part}/{SHARED}/{path}"] = content
        found |= {f"{part}/{file.name}": file.read_bytes() for file in own.parent.glob("*.py")}
    found.pop(f"assignments/{name}/{key.PUBLIC}", None)
    for path, content in found.items():
        if (here / path).exists() and (here / path).read_bytes() != content:
            raise GradeError(
                f"{path} differs from the one that {old} uses, and nothing is overwritten. Make "
                "them the same, or fork into another course."
            )
    return found


def _find_original(source: Path, here: Path) -> tuple[Assignment, Path]:
    """Load the assignment that is to be forked, and find the folder of its solutions."""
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
    return original, solutions


def _renamed(content: bytes, old: str, new: str) -> bytes:
    """Replace the assignment's name in a file's commands, headings and file names.

    Other uses of the word stay, since a function may share the assignment's name.
    """
    word = re.escape(old)
    uses = (
        rf"(?m)(\bgrade (?:init |key |validate )?|\bgrade\(\\?[\"']|^# |\A\"\"\"){word}(?![\w(])"
        rf"|(?<![\w.-]){word}(?=\.py\b|\.ipynb\b|-handout|-report)"
    )
    return re.sub(uses.encode(), lambda use: (use[1] or b"") + new.encode(), content)
