"""Over made-up master notebooks, students get just what Otter and nbgrader would give them."""

import json
import random

import nbformat
import pytest
from nbgrader import preprocessors
from otter.assign.assignment import Assignment as OtterAssignment
from otter.assign.output import write_output_directories

from grader import Assignment
from grader.authoring.stubs import generate
from grader.authoring.stubs.leftovers import refuse_markers_in_file
from tests.authoring.masters import NbgraderWriter, OtterWriter, tokens_in
from tests.authoring.test_stubs import CHECKS, CUBE
from tests.courses import files_of
from tests.support import run, save

NOTEBOOKS = 100


def by_otter(path):
    assignment = OtterAssignment()
    assignment.master, assignment.result = path, path.parent / "dist"
    write_output_directories(assignment)
    return nbformat.read(path.parent / "dist/student" / path.name, 4)


def by_nbgrader(path):
    """The steps of `generate_assignment` that remove anything, in its order."""
    notebook, resources = nbformat.read(path, 4), {}
    for step in ("ClearSolutions", "ClearOutput", "ClearHiddenTests", "ClearMarkScheme"):
        notebook, resources = getattr(preprocessors, step)().preprocess(notebook, resources)
    return notebook


TOOLS = {"otter": (OtterWriter, by_otter), "nbgrader": (NbgraderWriter, by_nbgrader)}


def shown(notebook):
    return tokens_in("\n".join(cell["source"] for cell in notebook["cells"]))


@pytest.mark.parametrize("tool", TOOLS)
def test_a_stub_holds_nothing_that_they_remove_and_all_that_they_keep(tmp_path, tool):
    writer, oracle = TOOLS[tool]
    assignment, path = Assignment(str(tmp_path / "hw/checks.py"), "Homework"), tmp_path / "hw.ipynb"
    kept = removed = 0
    for seed in range(NOTEBOOKS):
        nbformat.write(writer(random.Random(seed)).notebook(), path)
        theirs, ours = shown(oracle(path)), generate.students_notebook(assignment, path)
        assert tokens_in(json.dumps(ours)) - theirs == set(), f"seed {seed} leaks"
        assert theirs - shown(ours) == set(), f"seed {seed} loses lines"
        nbformat.validate(ours)
        refuse_markers_in_file("assignments/hw/hw.ipynb", json.dumps(ours))
        kept += len(theirs)
        removed += len(tokens_in(path.read_text("utf-8")) - theirs)
    assert min(kept, removed) > 5 * NOTEBOOKS


@pytest.mark.parametrize("tool", TOOLS)
def test_no_file_of_a_release_holds_what_they_remove(tmp_path, tool):
    writer, oracle = TOOLS[tool]
    notebook = writer(random.Random(0)).notebook()
    nbformat.write(notebook, tmp_path / "master.ipynb")
    theirs = shown(oracle(tmp_path / "master.ipynb"))
    notebook.cells.insert(0, nbformat.v4.new_code_cell(f"import numpy as np\n{CUBE}"))
    files = files_of(CHECKS, "") | {"solutions/hw/hw.ipynb": nbformat.writes(notebook)}
    del files["solutions/hw/hw.py"]
    save(tmp_path, files)
    for words in (["key"], ["release", "hw"]):
        finished = run(*words, cwd=tmp_path)
        assert finished.returncode == 0, finished.stderr
    texts = [path.read_text("latin-1") for path in (tmp_path / "hw-release").rglob("*.*")]
    assert tokens_in("\n".join(texts)) == theirs
