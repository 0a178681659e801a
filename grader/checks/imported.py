"""The tests that `grade import` took from an Otter or nbgrader notebook, and their stored form.

There are two files of one format. The assignment's has what students may see. The one in the
solution's private folder has the hidden tests, and those that could not be carried over.
"""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from grader.checks.check import Check
from grader.checks.notebook_task import NotebookTask, no_inputs
from grader.errors import GradeError
from grader.runner.notebook_protocol import TestCode
from grader.stored import from_json

FILE = "imported.json"
FILES = "files"  # the folder of data that lies beside the notebook when it runs
VERSION = 1


class StoredTest(msgspec.Struct, frozen=True, omit_defaults=True):
    """One test. `number` counts a task's tests from 1, hidden or not."""

    number: int
    cell: int  # of the master notebook
    points: float
    code: TestCode
    success_message: str = ""
    failure_message: str = ""
    includes: int = 0  # the number of the visible test that is a part of this hidden one


class StoredTask(msgspec.Struct, omit_defaults=True):
    """One of Otter's questions, or one of nbgrader's test cells."""

    name: str
    tests: list[StoredTest]
    names: list[str] = []  # that its answer sets
    all_or_nothing: bool = False


class StoredQuestion(msgspec.Struct, omit_defaults=True):
    """An answer that a person marks."""

    name: str
    prompt: str
    points: float
    is_plot: bool = False


class Seed(msgspec.Struct, frozen=True):
    """What `variable` is set to before each cell. With no variable, the generators are seeded."""

    value: int
    variable: str = ""


class LeftOut(msgspec.Struct, frozen=True):
    """A test that could not be carried over."""

    id: str
    cell: int
    points: float
    reason: str


class Imported(msgspec.Struct, kw_only=True):
    """The contents of either file."""

    version: int = VERSION
    master: str = ""  # a digest of the notebook that it was made from
    tasks: list[StoredTask] = []
    questions: list[StoredQuestion] = []
    seed: Seed | None = None
    left_out: list[LeftOut] = []
    model_answers: dict[str, str] = {}  # in Markdown, by question
    files: dict[str, str] = {}  # a digest of each that was copied, by its path in FILES
    # These two are limits, where the reference needs more than the default.
    cell_seconds: float = 0
    scratch_mb: int = 0


@dataclass(frozen=True, kw_only=True, eq=False)
class ImportedTest(Check):
    """A check that is one of the other tool's tests, unchanged."""

    kind = "test"
    stored: StoredTest


def read(folder: Path) -> Imported:
    """Read the file in an assignment's folder, or in a private one."""
    path = folder / FILE
    try:
        return from_json(path.read_bytes(), Imported, VERSION, path)
    except (OSError, msgspec.DecodeError) as error:
        raise GradeError(
            f"{path} is missing or damaged. `grade import` writes it, from the master notebook."
        ) from error


def dump(imported: Imported) -> bytes:
    """Return the contents of a file, laid out so that a change shows in a diff."""
    return msgspec.json.format(msgspec.json.encode(imported), indent=1) + b"\n"


def id_of(task: str, number: int) -> str:
    """Return the id of a test's check, such as "q1.test_2"."""
    return f"{task}.test_{number}"


def add_tests(task: NotebookTask, stored: StoredTask, *, are_hidden: bool) -> None:
    """Add a check to `task` for each stored test."""
    task.all_or_nothing = stored.all_or_nothing
    for test in stored.tests:
        task.checks.append(
            ImportedTest(
                id=id_of(task.name, test.number),
                title=f"{'Hidden test' if are_hidden else 'Test'} {test.number}.",
                points=test.points,
                cases=no_inputs,
                count=1,
                where=f"cell {test.cell} of the master notebook",
                stored=test,
            )
        )
