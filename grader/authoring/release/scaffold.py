"""A complete assignment for an author to start from: a small one, or a fork."""

import re
from pathlib import Path

from grader.authoring.release import fork
from grader.checks.course import SHARED
from grader.errors import GradeError
from grader.files import BUNDLED, write_new


def create(name: str, here: Path, source: Path | None) -> list[str]:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,40}", name) or name in (SHARED, "checks", "mistakes"):
        raise GradeError(f"'{name}' will not do: use a name such as hw1, in a-z, 0-9 and _.")
    for folder in (here / "assignments" / name, here / "solutions" / name):
        if folder.exists():
            raise GradeError(f"{folder} exists already.")
    if source:
        return write_new(here, fork.files(name, source, here))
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
