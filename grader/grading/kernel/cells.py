"""Writes the cells that a release adds to a notebook, and recognises them in a student's file."""

import json
import re

from grader.submission.screen import OUR_CELL

_IMPORT = f"{OUR_CELL} run this cell first. It loads the grader.\nfrom grader import grade, hand_in"
# `%pip` would tell every student to restart. Installing "numgrade" by name would ask PyPI for it.
_INSTALL = f"""{OUR_CELL} run this cell first. It installs the grader, and gets the assignment.
def _install_grader(wheel, version):
    import importlib.metadata, re, subprocess, sys

    if "grader" in sys.modules:
        return
    for found in importlib.metadata.distributions(name="numgrade"):
        if [int(part) for part in re.findall(r"\\d+", found.version)] >= version:
            return
    print("Installing the grader...")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--retries=1", wheel]
    done = subprocess.run(pip, capture_output=True, text=True, errors="replace", timeout=900)
    if done.returncode:
        raise RuntimeError(f"Cannot install the grader from {{wheel}}\\n{{done.stderr[-1000:]}}")
    importlib.invalidate_caches()


_install_grader(WHEEL)
from grader import fetch, grade, hand_in

fetch(ADDRESS)"""
_HAND_IN = f"{OUR_CELL} save the notebook, and run this cell last. It says what to hand in."

_CALL = re.compile(
    r'(?m)^(?:_install_grader\("[^"\n]+\.whl", \[[\d, ]*\]\)|fetch\("[^"\n]+\.zip"\)'
    r'|hand_in\("[\w.-]+"\)|(?:__import__\("grader"\)\.)?grade\("[\w.-]+", only="[\w.:-]+"\))$'
)
_ANY_CALL = "grade(...)"
# All that these cells say, once `without_arguments` has been applied to them.
FIXED_TEXT = "\n".join([_IMPORT, _INSTALL, _HAND_IN, _ANY_CALL])


def first_cell(address: str = "", wheel: str = "", version: list[int] | None = None) -> str:
    """Return the code that imports the grader.

    If the assignment is hosted at `address`, the code fetches it too. Before that it installs
    `wheel`, unless the grader is there in that `version` or a later one.
    """
    if not address:
        return _IMPORT
    above, _, below = _INSTALL.partition("WHEEL")
    return f"{above}{_quoted(wheel)}, {version}{below.replace('ADDRESS', _quoted(address))}"


def check_cell(assignment: str, task: str, *, is_grade_taken: bool = False) -> str:
    """Return the code that checks one task. The notebook may have a `grade` of its own."""
    function = '__import__("grader").grade' if is_grade_taken else "grade"
    return f"{function}({_quoted(assignment)}, only={_quoted(task)})"


def last_cell(assignment: str) -> str:
    """Return the code that checks the file to hand in."""
    return f"{_HAND_IN}\nhand_in({_quoted(assignment)})"


def without_arguments(code: str) -> str:
    """Replace each call that a release wrote with one fixed line, whatever its host or its task."""
    return _CALL.sub(_ANY_CALL, code)


def is_ours(code: str) -> bool:
    """Say whether a cell holds nothing but lines that a release wrote."""
    return set(without_arguments(code).split("\n")) <= set(FIXED_TEXT.split("\n"))


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
