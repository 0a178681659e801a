"""What the commands share in writing to the terminal and to named files."""

import sys
from pathlib import Path

from grader.errors import GradeError


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def say(text: str = "") -> None:
    print(_one_line(text), flush=True)


def complain(message: str, status: int) -> int:
    print(f"grade: {_one_line(message)}", file=sys.stderr)
    return status


def check_output(path: Path | None, *suffixes: str) -> None:
    """A slip such as `--report ex2.py` must not cost anyone their work."""
    if path and path.is_file() and path.suffix.lower() not in suffixes:
        raise GradeError(f"{path} exists and is not a {suffixes[0]} file, so it is left alone.")
