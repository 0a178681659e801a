"""Writes small master notebooks, and grades edited copies of their solutions."""

import json
import textwrap

from grader.authoring.keys.notebook_keys import reference_work
from grader.authoring.keys.private import private_key
from grader.authoring.solutions import load_solutions
from grader.checks import course, key
from grader.grading.grader import Grader
from grader.submission.files import from_memory
from tests.support import run, save

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def cell(kind, source, **metadata):
    made = {"cell_type": kind, "metadata": metadata, "source": textwrap.dedent(source).strip("\n")}
    return made | {"execution_count": None, "outputs": []} if kind == "code" else made


def code(source, gives=None):
    made = cell("code", source)
    if gives is not None:
        result = {"output_type": "execute_result", "execution_count": 1, "metadata": {}}
        made["outputs"] = [result | {"data": {"text/plain": gives}}]
    return made


def book(*cells):
    flat = []
    for one in cells:
        flat += one if isinstance(one, list) else [code(one) if isinstance(one, str) else one]
    return json.dumps(
        {"cells": flat, "metadata": {"kernelspec": KERNEL}, "nbformat": 4, "nbformat_minor": 4}
    )


def solved(source):
    return f"# BEGIN SOLUTION\n{textwrap.dedent(source).strip()}\n# END SOLUTION"


def config(text):
    return cell("raw", f"# ASSIGNMENT CONFIG\ngenerate: true\n{textwrap.dedent(text)}")


def question(name, answer, *tests, settings=""):
    """One of Otter's questions. A test that is only a string must give True."""
    answer = code(solved(answer)) if isinstance(answer, str) else answer
    cells = [cell("raw", f"# BEGIN QUESTION\nname: {name}\n{settings}"), cell("markdown", name)]
    cells += [cell("raw", "# BEGIN SOLUTION"), answer, cell("raw", "# END SOLUTION")]
    if tests:
        cells.append(cell("raw", "# BEGIN TESTS"))
        cells += [code(test, "True") if isinstance(test, str) else test for test in tests]
        cells.append(cell("raw", "# END TESTS"))
    return [*cells, cell("raw", "# END QUESTION")]


def role(kind, source, name, *, grade=False, solution=False, task=False, points=None):
    flags = {"grade": grade, "solution": solution, "locked": not solution, "task": task}
    nbgrader = flags | {"schema_version": 3, "grade_id": name}
    return cell(kind, source, nbgrader=nbgrader | ({} if points is None else {"points": points}))


def graded(name, answer, test, points=1):
    """An answer cell and a test cell of nbgrader's."""
    return [
        role("code", solved(answer), f"{name}_answer", solution=True),
        role("code", test, name, grade=True, points=points),
    ]


def imported(folder, master, files=None, status=0):
    """Run `grade import` on hw.ipynb, in a course of its own."""
    save(
        folder,
        {"masters/hw.ipynb": master, **{f"masters/{k}": v for k, v in (files or {}).items()}},
    )
    finished = run("import", "masters/hw.ipynb", cwd=folder)
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished


class Course:
    """Grades copies of an assignment's reference notebook, at home and as a batch does."""

    def __init__(self, folder, launcher, name="hw"):
        self.folder, self.name = folder, name
        self.assignment = assignment = course.load(name, folder)
        self.home = Grader(assignment, key.read(assignment), launcher)
        self.batch = Grader(assignment, private_key(assignment, folder, launcher, "s"), launcher)
        work = reference_work(assignment, load_solutions(assignment, folder))
        self.cells = [one["source"] for one in json.loads(work.files[work.name])["cells"]]

    def work(self, *edits, first="", last=""):
        """Return the reference with each old text, which must be in it once, replaced."""
        cells = list(self.cells)
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            [index] = [i for i, text in enumerate(cells) for _ in range(text.count(old))]
            cells[index] = cells[index].replace(old, textwrap.dedent(new))
        return self.written(*filter(None, [first, *cells, last]))

    def written(self, *cells):
        return from_memory("It", {f"{self.name}.ipynb": book(*cells).encode()})

    def script(self, text):
        return from_memory("It", {f"{self.name}.py": textwrap.dedent(text).encode()})

    def losses(self, *edits, **more):
        """Return the names of the tasks that lose points in a batch."""
        return losers(self.batch.grade(self.work(*edits, **more)))


def losers(result):
    assert result.score is not None, [check.message for check in result.checks]
    return [function.name for function in result.functions if function.score < function.max_score]
