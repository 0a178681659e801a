"""Makes the course and the class that `grade tour` shows, from the files in templates/tour/."""

import io
import textwrap
import zipfile
from pathlib import Path

import yaml

from grader.authoring.release import scaffold
from grader.files import BUNDLED, write

NAME = "hw1"
DOWNLOAD = "submissions.zip"
GRADEBOOK = "gradebook.csv"
_TEMPLATES = BUNDLED / "templates" / "tour"
_NOTE = "made-up.txt"
_FIRST_ID = 101


def is_in(folder: Path) -> bool:
    """Say whether an earlier tour wrote this folder. A real course may have the same file names."""
    return (folder / _NOTE).is_file()


def write_course(folder: Path) -> None:
    """Write the assignment of `grade new`, with one written question added."""
    scaffold.create(NAME, folder, None)
    checks = folder / "assignments" / NAME / "checks.py"
    write(checks, checks.read_text("utf-8") + (_TEMPLATES / "question.txt").read_text("utf-8"))


def write_class(folder: Path) -> None:
    """Write a class's submissions and its gradebook, as Canvas would hand them over."""
    students = yaml.safe_load((_TEMPLATES / "class.yml").read_text("utf-8"))
    download = io.BytesIO()
    with zipfile.ZipFile(download, "w") as archive:
        for user, student in enumerate(students, _FIRST_ID):
            body = textwrap.indent(student["code"], "    ")
            code = f"import numpy as np\n\n\ndef spread(centre, points):\n{body}"
            answers = f"**Answer to `why_the_mean`:**\n\n{student['answer']}\n"
            owner = f"{_name(user).replace(' ', '').lower()}_{user}"
            archive.writestr(f"{owner}_{10 * user}_{NAME}.py", code)
            archive.writestr(f"{owner}_{10 * user + 1}_{NAME}-answers.md", answers)
    rows = [f"Student,ID,SIS Login ID,Section,{NAME} (7)", "Points Possible,,,,110"]
    for user in range(_FIRST_ID, _FIRST_ID + len(students) + 1):  # The last hands in nothing.
        rows.append(f"{_name(user)},{user},s{user},Tour,")
    write(folder / GRADEBOOK, "\n".join(rows) + "\n")
    write(folder / DOWNLOAD, download.getvalue())
    write(folder / _NOTE, "`grade tour` made up this course and its class. You may delete them.\n")


def _name(user: int) -> str:
    return f"Student {chr(ord('A') + user - _FIRST_ID)}"
