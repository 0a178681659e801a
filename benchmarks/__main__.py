"""Measures grade, installed from a wheel, beside its peers. Run it with `make bench`."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks import answers, classes, finding, measure, peers, review, similar
from benchmarks.bulk import BULK
from benchmarks.classes import ROOT

PEER_PACKAGES = ["check50", "pytest", "nbgrader", "otter-grader", "ipykernel", "numpy", "scipy"]
ROUNDS = 9
RELEASE = "cbf158b"


def install(folder, packages):
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    into = ["--python", folder / "bin/python", "--compile-bytecode", "--refresh-package", "grade"]
    subprocess.run([*uv, "pip", "install", *into, *packages], check=True)
    return folder / "bin"


def row(*cells):
    print(
        "| " + " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells) + " |",
        flush=True,
    )


def table(title, *headings):
    print(f"\n{title}\n")
    row(*headings)
    row(*["---"] * len(headings))


def batch(grade, name, source, out, *flags):
    cost = measure.run([grade, "batch", name, source, "--out", out, *flags], ROOT, sample_every=0.5)
    assert cost.status == 0 and " 0 without a mark" in cost.output, cost.output
    return cost


def students(grade, tools, work):
    """The commands take turns, so that a noisy machine is equally unfair to each."""
    right, *_, wrong = classes.sources("ex2", 4)
    commands = {}
    for label, source in (("right", right), ("wrong", wrong)):
        (work / label).mkdir()
        (work / label / "ex2.py").write_text(source)
        commands[f"grade, {label}"] = [grade, "ex2"], work / label
        commands[f"check50, {label}"] = peers.check50(tools, work / f"check50-{label}", [source])[0]
    for peer in peers.ALL[1:]:
        commands[f"{peer.__name__}, right"] = peer(tools, work / f"own-{peer.__name__}", [right])[0]
    peaks = {label: measure.run(*run, sample_every=0.02) for label, run in commands.items()}
    costs = {label: [] for label in commands}
    for turn in range(ROUNDS):
        for label, run in commands.items():
            if turn < 3 or label.startswith(("grade", "check50")):
                costs[label].append(measure.run(*run))
    table("One student's check of ex2 (medians)", "Tool", "Wall s", "CPU s", "Peak MB")
    for label, runs in costs.items():
        assert (runs[0].status == 0) == label.endswith("right"), runs[0].output
        row(
            label,
            measure.median(runs, "wall"),
            measure.median(runs, "cpu"),
            round(peaks[label].peak_mb),
        )
    for label in ("right", "wrong"):
        row(f"grade --watch, save to report, {label}", regrade_seconds(grade, work / label), "", "")


def regrade_seconds(grade, folder):
    file, times = folder / "ex2.py", []
    with subprocess.Popen(
        [grade, "ex2", "--watch", "--json"], cwd=folder, stdout=subprocess.PIPE
    ) as watch:
        watch.stdout.readline()
        for turn in range(ROUNDS):
            time.sleep(0.2 + turn / 100)
            start = time.perf_counter()
            file.write_text(file.read_text() + "# saved again\n")
            watch.stdout.readline()
            times.append(time.perf_counter() - start)
        watch.terminate()
    return sorted(times)[ROUNDS // 2]


def whole_class(grade, tools, work, sample):
    table("A class, set-up included", "Tool", "Students", "CPU ms each", "Wall ms each", "Peak MB")
    for name in ("ex2", "ex1", "ex2_reg", "ex3"):
        cost = batch(grade, name, classes.write(name, 200, work / name), work / f"{name}-out")
        row(f"grade {name}", 200, round(cost.cpu * 5), round(cost.wall * 5), round(cost.peak_mb))
        if name == "ex2":
            cost = batch(grade, name, work / name, work / "unsearched", "--no-search")
            row(
                "grade ex2 --no-search",
                200,
                round(cost.cpu * 5),
                round(cost.wall * 5),
                round(cost.peak_mb),
            )
        for peer in peers.ALL if name == "ex2" else ():
            runs = peer(tools, work / peer.__name__, list(classes.sources("ex2", sample)))[1]
            costs = [measure.run(*run, sample_every=0.25) for run in runs]
            assert costs[0].status == 0, costs[0].output
            cpu, wall = (sum(getattr(c, f) for c in costs) * 1000 / sample for f in ("cpu", "wall"))
            row(
                f"{peer.__name__} ex2",
                sample,
                round(cpu),
                round(wall),
                round(max(c.peak_mb for c in costs)),
            )


def scale(grade, work):
    table("Scaling, on ex2", "Run", "Wall s", "Wall ms each", "CPU ms each", "Peak MB")
    sources = {size: classes.write("ex2", size, work / f"class-{size}") for size in (1000, 10_000)}
    # The small class runs on both sides of the large one, to show how much the machine drifts.
    for size, jobs, out, again in (
        (1000, 1, "one", ""),
        (1000, 2, "before", ""),
        (10_000, 2, "large", ""),
        (1000, 2, "after", ""),
        (1000, 2, "after", "again"),
        (10_000, 2, "large", "again"),
    ):
        cost = batch(grade, "ex2", sources[size], work / out, "--jobs", jobs)
        label = f"{size:,} students, --jobs {jobs}" + (", unchanged" if again else "")
        row(
            label,
            cost.wall,
            cost.wall * 1000 / size,
            cost.cpu * 1000 / size,
            round(cost.peak_mb) or "",
        )
    if chromium := shutil.which("chromium"):
        row(
            "Opening the class page of 10,000",
            opening_seconds(chromium, work / "large"),
            "",
            "",
            "",
        )


def reading(grade, work):
    table("A right ex2 with bulk added", "Added", "Characters", "Wall s")
    right = next(classes.sources("ex2", 1))
    (work / "bulk").mkdir()
    for kind, bulk in BULK.items():
        size = (work / "bulk/ex2.py").write_text(right + bulk(30_000))
        cost = measure.run([grade, "ex2"], work / "bulk")
        assert cost.status == 0, cost.output
        row(kind, f"{size:,}", cost.wall)


def beside_the_release(grade, work):
    """Both run at once on one core, so that the machine's drift falls on them alike."""
    table("A class of 200, CPU ms each", "Assignment", RELEASE, "Now", "Ratio")
    checkout = work / "release"
    subprocess.run(["git", "clone", "-q", ROOT, checkout], check=True)
    subprocess.run(["git", "-C", checkout, "checkout", "-q", RELEASE], check=True)
    versions = [(install(work / "released", [checkout]) / "grade", checkout), (grade, ROOT)]
    for name in ("ex2", "ex1", "ex2_reg", "ex3"):
        source, runs = classes.write(name, 200, work / f"beside-{name}"), []
        for number, (command, course) in enumerate(versions):
            key, out = work / f"{name}-{number}.key", work / f"{name}-{number}"
            measure.run([command, "key", name, "--private", key, "--seed", "same"], course)
            runs.append(([command, "batch", name, source, "--key", key, "--out", out], course))
        then, now = measure.on_one_core(runs)
        assert then.status == now.status == 0, then.output + now.output
        row(name, round(then.cpu * 5), round(now.cpu * 5), now.cpu / then.cpu)


def slips(grade, work):
    table(
        "One-line slips, by where the faulty line is among the suspects", "File", *finding.OUTCOMES
    )
    total = Counter()
    for file in sorted(finding.SLIPS.glob("*.txt")):
        total += (counts := finding.count(grade, file, work / "slips" / file.stem))
        row(file.stem, *(counts[outcome] for outcome in finding.OUTCOMES))
    row(f"All {total.total()}", *(total[outcome] for outcome in finding.OUTCOMES))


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


def opening_seconds(chromium, out):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page, start = browser.new_page(), time.perf_counter()
        page.goto((out / "index.html").as_uri())
        page.screenshot()
        return time.perf_counter() - start


def main():
    alone = {"scale": scale, "reading": reading, "release": beside_the_release, "slips": slips}
    alone |= {"copying": copying, "marking": marking}
    parts = ["students", "class", *alone]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--peer-sample", type=int, default=20, help="of the class, for the peers")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it there")
    options = parser.parse_args()
    chosen = options.only or parts
    with tempfile.TemporaryDirectory() as temporary:
        work = (options.keep or Path(temporary)).resolve()
        grade = install(work / "ours", [f"{ROOT}[review]", "pandas"]) / "grade"
        if {"students", "class"} & set(chosen):
            tools = install(work / "theirs", PEER_PACKAGES)
            measure.ENVIRONMENT["PATH"] = f"{tools}{os.pathsep}{os.environ['PATH']}"
        if "students" in chosen:
            students(grade, tools, work)
        if "class" in chosen:
            whole_class(grade, tools, work, options.peer_sample)
        for name, part in alone.items():
            if name in chosen:
                part(grade, work)


main()
