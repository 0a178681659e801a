"""A class on an imported pandas notebook, graded by `grade batch` and by Otter."""

import csv
import json
import random
import subprocess

from benchmarks import measure
from benchmarks.tables import row, table

SIZE = 100
ROWS = 3000
SET_UP = """import numpy as np
import pandas as pd
import matplotlib.pyplot as plt

trips = pd.read_csv("trips.csv")
trips.head()"""
# The answer, a slip in it, a visible test and a hidden one. Each test gives True.
QUESTIONS = [
    ("count = len(trips)", ("len(trips)", "trips.size"), "type(count) == int", f"count == {ROWS}"),
    (
        "missing = trips.isna().sum()",
        (".sum()", ".mean()"),
        "isinstance(missing, pd.Series)",
        "bool(missing['fare'] > 1)",
    ),
    (
        "clean = trips.dropna().copy()",
        ("dropna()", "fillna(0)"),
        "clean.shape[1] == 5",
        "bool(len(clean) == trips['fare'].count())",
    ),
    (
        "clean['speed'] = clean['km'] / clean['minutes'] * 60",
        ("* 60", "/ 60"),
        "'speed' in clean.columns",
        "bool(np.allclose(clean['speed'] * clean['minutes'], clean['km'] * 60))",
    ),
    (
        "mean_fare = clean['fare'].mean()",
        ("mean()", "median()"),
        "bool(0 < mean_fare < 100)",
        "bool(np.isclose(mean_fare, trips['fare'].mean()))",
    ),
    (
        "by_zone = clean.groupby('zone')['fare'].mean()",
        ("mean()", "sum()"),
        "len(by_zone) == 6",
        "bool(by_zone.max() < 100)",
    ),
    (
        "dearest = by_zone.idxmax()",
        ("idxmax", "idxmin"),
        "isinstance(dearest, str)",
        "dearest == 'zone 5'",
    ),
    (
        "longest = clean.sort_values('km', ascending=False).head(10)",
        ("False", "True"),
        "longest.shape[0] == 10",
        "bool(longest['km'].min() > 19)",
    ),
    (
        "pivot = clean.pivot_table('fare', 'zone', 'day', aggfunc='mean')",
        ("'zone', 'day'", "'day', 'zone'"),
        "pivot.size == 42",
        "pivot.shape == (6, 7)",
    ),
    (
        "def standard_units(x):\n    return (x - np.mean(x)) / np.std(x)",
        ("np.std", "np.var"),
        "bool(np.allclose(standard_units(np.array([1, 5])), [-1, 1]))",
        "bool(np.isclose(np.std(standard_units(clean['km'])), 1))",
    ),
    (
        "r = np.mean(standard_units(clean['km']) * standard_units(clean['fare']))",
        ("np.mean", "np.sum"),
        "bool(-1 <= r <= 1)",
        "bool(np.isclose(r, clean['km'].corr(clean['fare'])))",
    ),
    (
        "ax = by_zone.plot.bar(title='Mean fare')",
        ("plot.bar", "plot.line"),
        "ax.get_title() == 'Mean fare'",
        "len(ax.patches) == 6",
    ),
]
BY_OTTER = """import sys
from otter.api import grade_submission
for path in sys.argv[2:]:
    print("total", grade_submission(path, sys.argv[1], quiet=True).total)"""


def beside_otter(grade, tools, work, sample):
    work.mkdir()
    _write_master(work)
    subprocess.run(
        [tools / "otter", "assign", "trips.ipynb", "dist", "--no-pdfs", "--no-run-tests"],
        cwd=work,
        env=measure.ENVIRONMENT,
        check=True,
        capture_output=True,
    )
    assert measure.run([grade, "import", "trips.ipynb"], work).status == 0
    paths = _write_class(work)
    [autograder] = work.glob("dist/autograder/*.zip")
    ours, theirs = measure.on_one_core(
        [
            ([grade, "batch", "trips", "class", "--out", "results"], work),
            ([tools / "python", "-c", BY_OTTER, autograder, *paths[:sample]], work),
        ]
    )
    with open(work / "results/grades.csv", encoding="utf-8") as file:
        marks = [float(student["raw_score"]) for student in csv.DictReader(file)]
    totals = [line.split()[1] for line in theirs.output.splitlines() if line.startswith("total")]
    assert list(map(float, totals)) == marks[:sample], (totals, marks)
    each, otters = ours.cpu * 1000 / SIZE, theirs.cpu * 1000 / sample
    table("An imported pandas notebook, on one core", "Tool", "Students", "CPU ms each")
    row("grade", SIZE, each)
    row("Otter", sample, otters)


def _write_master(work):
    chance = random.Random(0)
    lines = ["zone,day,km,minutes,fare"]
    for _ in range(ROWS):
        zone, km = chance.randrange(6), round(chance.uniform(1, 20), 2)
        fare = "" if chance.random() < 0.02 else round(3 + zone * 2 + km * chance.uniform(1, 2), 2)
        lines.append(f"zone {zone},{chance.randrange(7)},{km},{chance.randint(5, 60)},{fare}")
    (work / "trips.csv").write_text("\n".join(lines) + "\n")
    cells = [_cell("raw", "# ASSIGNMENT CONFIG\ngenerate: true\nfiles: [trips.csv]")]
    cells.append(_cell("code", SET_UP))
    for number, (answer, _, visible, hidden) in enumerate(QUESTIONS, 1):
        cells += [
            _cell("raw", f"# BEGIN QUESTION\nname: q{number}\npoints: 2"),
            _cell("markdown", f"Question {number}"),
            _cell("raw", "# BEGIN SOLUTION"),
            _cell("code", f"# BEGIN SOLUTION\n{answer}\n# END SOLUTION"),
            _cell("raw", "# END SOLUTION"),
            _cell("raw", "# BEGIN TESTS"),
            _cell("code", visible, "True"),
            _cell("code", f"# HIDDEN\n{hidden}", "True"),
            _cell("raw", "# END TESTS"),
            _cell("raw", "# END QUESTION"),
        ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {"cells": cells, "metadata": {"kernelspec": kernel}}
    (work / "trips.ipynb").write_text(json.dumps(notebook | {"nbformat": 4, "nbformat_minor": 4}))


def _cell(kind, source, gives=None):
    cell = {"cell_type": kind, "metadata": {}, "source": source}
    if kind != "code":
        return cell
    result = {"output_type": "execute_result", "execution_count": 1, "metadata": {}}
    outputs = [result | {"data": {"text/plain": gives}}] if gives else []
    return cell | {"execution_count": None, "outputs": outputs}


def _write_class(work):
    """Fill in Otter's own release for each student. Every fourth makes one slip."""
    paths = []
    for student in range(SIZE):
        notebook = json.loads((work / "dist/student/trips.ipynb").read_text())
        blanks = [cell for cell in notebook["cells"] if "".join(cell["source"]).strip() == "..."]
        slipped = student // 4 % len(QUESTIONS) if student % 4 == 3 else None
        for number, (cell, (answer, slip, _, _)) in enumerate(zip(blanks, QUESTIONS, strict=True)):
            code = answer.replace(*slip) if number == slipped else answer
            cell["source"] = f"{code}  # by student {student}"
        paths.append(work / f"class/s{student:03}/trips.ipynb")
        paths[-1].parent.mkdir(parents=True)
        paths[-1].write_text(json.dumps(notebook))
    return paths
