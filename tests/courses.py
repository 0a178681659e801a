import textwrap
from functools import partial

import pytest

from grader.authoring.keys.maker import KeyMaker
from grader.authoring.keys.solution import as_submission
from grader.authoring.solutions import load_solutions
from grader.checks import course, key
from grader.files import digest
from grader.grading.grader import Grader
from tests.shared_work import built_once
from tests.support import EXAMPLES, ROOT, save

CHECKS = """from collections.abc import Sequence
from typing import Any
import numpy as np
from grader import ArrayOf, Assignment, expect
ex = Assignment(__file__, "Homework")
"""


def files_of(checks, reference):
    """An assignment called hw. Its checks begin on line 6."""
    return {
        "assignments/hw/checks.py": CHECKS + textwrap.dedent(checks).lstrip(),
        "assignments/hw/handout.md": "# Homework",
        "solutions/hw/hw.py": "import numpy as np\n" + textwrap.dedent(reference),
    }


def _grades_edits(assignment, chosen, launcher, reference):
    """Takes pairs of old and new text, and grades the reference with those changes."""

    def graded(*edits, more="", feedback="full"):
        source = dict(reference)
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            [path] = [path for path, text in source.items() for _ in range(text.count(old))]
            source[path] = source[path].replace(old, new)
        if more:
            source[assignment.stub.name] += f"\n{textwrap.dedent(more)}"
        work = as_submission(assignment, source)
        return Grader(assignment, chosen, launcher, feedback=feedback).grade(work)

    return graded


@pytest.fixture
def authored(launcher, tmp_path_factory, shared_folder):
    """Build an assignment's key, once in a run, and return a function that grades work on it."""

    def built(checks, reference):
        files = files_of(checks, reference)
        root = save(tmp_path_factory.mktemp("course"), files)
        assignment = course.load("hw", root)
        solutions = load_solutions(assignment, root)
        stored = built_once(
            shared_folder / digest({name: text.encode() for name, text in files.items()}),
            lambda: key.dump(KeyMaker(assignment, solutions, launcher).public()),
        )
        chosen = key.parse(stored, "the key", assignment)
        return _grades_edits(assignment, chosen, launcher, solutions.reference)

    return built


@pytest.fixture
def example(launcher):
    """The same, for one of examples/course."""
    return partial(_example, EXAMPLES, launcher)


@pytest.fixture
def deep_example(launcher):
    """The same, for one of examples/deep."""
    return partial(_example, ROOT / "examples/deep", launcher)


def _example(folder, launcher, name):
    assignment = course.load(name, folder)
    launcher.preload(assignment.preload)
    reference = load_solutions(assignment, folder).reference
    return _grades_edits(assignment, key.read(assignment), launcher, reference)
