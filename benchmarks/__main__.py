"""Measures grade, installed from a wheel, beside its peers. Run it with `make bench`."""

import argparse
import os
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks import answers, classes, faults, finding, measure, notebooks, review, similar, speed
from benchmarks.bulk import BULK
from benchmarks.classes import ROOT
from benchmarks.measure import batch, install
from benchmarks.tables import row, table

PEER_PACKAGES = ["check50", "pytest", "nbgrader", "otter-grader", "ipykernel", "numpy", "scipy"]
TABLES = ["pandas", "matplotlib"]


def reading(grade, work):
    table("A right ex2 with bulk added", "Added", "Characters", "Wall s")
    right = next(classes.sources("ex2", 1))
    (work / "bulk").mkdir()
    for kind, bulk in BULK.items():
        size = (work / "bulk/ex2.py").write_text(right + bulk(30_000))
        cost = measure.run([grade, "ex2"], work / "bulk")
        assert cost.status == 0, cost.output
        row(kind, f"{size:,}", cost.wall)


def slips(grade, work):
    table(
        "One-line slips, by where the faulty line is among the suspects", "File", *finding.OUTCOMES
    )
    total = Counter()
    for file in sorted(finding.SLIPS.glob("*.txt")):
        total += (counts := finding.count(grade, file, work / "slips" / file.stem))
        row(file.stem, *(counts[outcome] for outcome in finding.OUTCOMES))
    row(f"All {total.total()}", *(total[outcome] for outcome in finding.OUTCOMES))


def two_faults(grade, work):
    grade = install(work / "with-torch", [ROOT, "pandas", "pip"]) / "grade"
    pip = [grade.with_name("python"), "-m", "pip", "install", "--quiet", "torch==2.13.0"]
    subprocess.run(pip, check=True)
    headings = "File", "Both in turn", "Only the first", "None given", "Missed"
    table("Programs with two faults, by how many get their line", *headings)
    total = Counter()
    for file in sorted(finding.TWO_FAULTS.glob("*.txt")):
        graded = finding.by_the_command(grade, file, work / "two-faults" / file.stem)
        counts = Counter(finding.faults_found(one, graded) for one in finding.two_faults_in(file))
        total += counts
        row(file.stem, *(counts[found] for found in (2, 1, 0, -1)))
    row(f"All {total.total()}", *(total[found] for found in (2, 1, 0, -1)))


def copying(grade, work):
    headings = "Class", "grade", "Dolos, defaults", "Dolos, best setting", "Honest pairs in ours"
    table("Of 15 copies: above every honest pair (and among the first 15 pairs)", *headings)
    dolos = similar.install_dolos(work / "dolos")
    for name in ("ex1", "ex2", "ex3"):
        batch(grade, name, similar.write(name, work / f"copies-{name}"), work / f"found-{name}")
        pairs, theirs = (
            similar.pairs_in(work / f"found-{name}"),
            list(similar.by_dolos(dolos, name)),
        )
        cells = []
        for runs in ([pairs], theirs[:1], theirs):
            above = max(map(similar.above_every_honest_pair, runs))
            cells.append(f"{above} ({max(map(similar.among_the_first, runs))})")
        row(name, *cells, sum(not similar.is_copy(pair) for pair in pairs))
    table("A batch on one core, CPU ms each", "Class", "--no-similar", "With it", "Ratio")
    sources = {name: work / f"copies-{name}" for name in ("ex1", "ex2", "ex3")}
    for name, source in [*sources.items(), ("ex2", classes.write("ex2", 1000, work / "thousand"))]:
        size, out = len(list(source.iterdir())), work / f"timed-{source.name}"
        command = [grade, "batch", name, source, "--out"]
        runs = [([*command, f"{out}-a", "--no-similar"], ROOT), ([*command, f"{out}-b"], ROOT)]
        without, with_it = (cost.cpu * 1000 / size for cost in measure.on_one_core(runs))
        row(f"{name}, {size:,}", without, with_it, with_it / without)
    table("Comparing ex1s, CPU ms each", "Students", "Reading", "Ranking and writing", "Pairs")
    for size in (1000, 3000, 10_000):
        reading, ranking, pairs = similar.seconds_to_compare("ex1", size)
        row(f"{size:,}", reading * 1000 / size, ranking * 1000 / size, pairs)


def marking(grade, work):
    source, out = answers.write(2000, work / "answers"), work / "answers-out"
    assert measure.run([grade, "batch", "rates", source, "--out", out], answers.COURSE).status == 0
    headings = "Question", "Answers", "Median", "95th percentile", "Longest"
    table("From `n` to the next answer on screen, with 2,000 students, in ms", *headings)
    for cells in review.waits(grade, out, shutil.which("chromium"), steps=2000):
        row(*cells)


def with_frameworks(grade, work):
    python = install(work / "with-frameworks", [ROOT, "jax", "pip", "pytest"]) / "python"
    subprocess.run([python, "-m", "pip", "install", "--quiet", "torch==2.13.0"], check=True)
    subprocess.run([python, "-m", "benchmarks.deep", work / "deep"], cwd=ROOT, check=True)


def main():
    alone = {"scale": speed.scale, "reading": reading}
    alone |= {"slips": slips, "copying": copying, "marking": marking, "deep": with_frameworks}
    alone |= {"two-faults": two_faults}
    parts = ["students", "class", "faults", "notebooks", *alone]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--peer-sample", type=int, default=20, help="of the class, for the peers")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it there")
    options = parser.parse_args()
    chosen = options.only or parts
    with tempfile.TemporaryDirectory() as temporary:
        work = (options.keep or Path(temporary)).resolve()
        grade = install(work / "ours", [f"{ROOT}[review]", *TABLES]) / "grade"
        if {"students", "class", "faults", "notebooks"} & set(chosen):
            tools = install(work / "theirs", PEER_PACKAGES + TABLES)
            measure.ENVIRONMENT["PATH"] = f"{tools}{os.pathsep}{os.environ['PATH']}"
        if "students" in chosen:
            speed.students(grade, tools, work)
        if "class" in chosen:
            speed.whole_class(grade, tools, work, options.peer_sample)
        if "faults" in chosen:
            faults.compare(grade, tools, work)
        if "notebooks" in chosen:
            notebooks.beside_otter(grade, tools, work / "notebooks", options.peer_sample)
        for name, part in alone.items():
            if name in chosen:
                part(grade, work)


main()
