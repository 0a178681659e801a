"""The parts that have an aim. Each prints its own table, and gives its rows of the aims'."""

import shutil
import statistics
import subprocess
import sys
import time

from playwright.sync_api import sync_playwright

from benchmarks import classes, measure, peers
from benchmarks.classes import ROOT
from benchmarks.measure import batch, install
from benchmarks.tables import row, table

ROUNDS = 15
RELEASE = "cbf158b"
CLASS = 200
IMPORTS = "import numpy, scipy.optimize"


def students(grade, tools, work):
    """The commands take turns, so that a noisy machine is equally unfair to each."""
    right, *_, wrong = classes.sources("ex2", 4)
    commands = {}
    for label, source in (("right", right), ("wrong", wrong)):
        (work / label).mkdir()
        (work / label / "ex2.py").write_text(source)
        commands[f"grade, {label}"] = [grade, "ex2"], work / label
        commands[f"check50, {label}"] = peers.check50(tools, work / f"check50-{label}", [source])[0]
    commands[IMPORTS] = [tools / "python", "-c", IMPORTS], work
    slow = [f"{peer.__name__}, right" for peer in peers.ALL[1:]]
    for label, peer in zip(slow, peers.ALL[1:], strict=True):
        commands[label] = peer(tools, work / f"own-{peer.__name__}", [right])[0]
    peaks = {label: measure.run(*run, sample_every=0.02) for label, run in commands.items()}
    costs = {label: [] for label in commands}
    for turn in range(ROUNDS):
        for label, run in commands.items():
            if turn < 3 or label not in slow:
                costs[label].append(measure.run(*run))
    table("One student's check of ex2 (medians)", "Tool", "Wall s", "CPU s", "Peak MB")
    walls = {label: measure.median(runs, "wall") for label, runs in costs.items()}
    for label, runs in costs.items():
        assert bool(runs[0].status) == label.endswith("wrong"), runs[0].output
        row(label, walls[label], measure.median(runs, "cpu"), round(peaks[label].peak_mb))
    for label in ("right", "wrong"):
        row(
            f"grade --watch, save to report, {label}", _regrade_seconds(grade, work / label), "", ""
        )
    theirs = walls["check50, right"]
    whole = f"{walls['grade, right'] / theirs:.2f}; the imports alone {walls[IMPORTS] / theirs:.2f}"
    return [
        ("A student's whole right ex2", "Under 0.6 of it", whole),
    ]


def _regrade_seconds(grade, folder):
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
    return statistics.median(times)


def whole_class(grade, tools, work, sample):
    """check50 runs on both sides of `grade`, so that drift shows, and mostly cancels."""
    table("A class on ex2, set-up included", "Tool", "CPU ms each", "Wall ms each", "Peak MB")
    source = classes.write("ex2", CLASS, work / "ex2")

    def ours(*flags):
        cost = batch(grade, "ex2", source, work / f"ex2-out-{len(flags)}", *flags)
        return _each(" ".join(["grade", *flags]), [cost], CLASS)

    def theirs(peer):
        runs = peer(tools, work / peer.__name__, list(classes.sources("ex2", sample)))[1]
        costs = [measure.run(*run, sample_every=0.25) for run in runs]
        assert costs[0].status == 0, costs[0].output
        return _each(peer.__name__, costs, sample)

    before = theirs(peers.check50)
    bare, full = ours("--no-search", "--no-similar"), ours()
    check50 = (before + theirs(peers.check50)) / 2
    for peer in peers.ALL[1:]:
        theirs(peer)
    return [
        ("ex2 in a class of 200, `--no-search`", "20 times check50", f"{check50 / bare:.1f}"),
        ("The same, with the search and the copying check", "10 times", f"{check50 / full:.1f}"),
    ]


def _each(label, costs, size):
    cpu, wall = (sum(getattr(cost, f) for cost in costs) * 1000 / size for f in ("cpu", "wall"))
    row(label, round(cpu), round(wall), round(max(cost.peak_mb for cost in costs)) or "")
    return cpu


def beside_the_release(grade, work):
    """All run at once on one core, so that the machine's drift falls on them alike."""
    headings = "Assignment", RELEASE, "Now", "With `--no-search`", "The students' own code"
    table("A class of 200, CPU ms each. The release has no search or copying check", *headings)
    checkout, aims = work / "release", []
    subprocess.run(["git", "clone", "-q", ROOT, checkout], check=True)
    subprocess.run(["git", "-C", checkout, "checkout", "-q", RELEASE], check=True)
    versions = [(install(work / "released", [checkout]) / "grade", checkout), (grade, ROOT)]
    for name in ("ex1", "ex2_reg", "ex3"):
        source, runs = classes.write(name, CLASS, work / f"beside-{name}"), []
        for number, (command, course) in enumerate(versions):
            key, out = work / f"{name}-{number}.key", work / f"{name}-{number}"
            measure.run([command, "key", name, "--private", key, "--seed", "same"], course)
            runs.append(([command, "batch", name, source, "--key", key, "--out", out], course))
        flags = "--key", key, "--out", f"{out}-bare", "--no-search", "--no-similar"
        runs.append(([grade, "batch", name, source, *flags], ROOT))
        runs.append(([sys.executable, "-m", "benchmarks.floor", name, key, source], ROOT))
        then, now, bare, floor = costs = measure.on_one_core(runs)
        assert not any(cost.status for cost in costs), [cost.output for cost in costs]
        own = float(floor.output.split()[-1])
        seconds = then.cpu, now.cpu, bare.cpu, own
        row(name, *(round(each * 1000 / CLASS) for each in seconds))
        reach = f"{now.cpu / then.cpu:.2f}, or {bare.cpu / then.cpu:.2f} with `--no-search`"
        reach += f"; the students' code alone {own / then.cpu:.2f}"
        aims.append((name, f"0.67 of {RELEASE}'s CPU time", reach))
    return aims


def scale(grade, work):
    """The small class runs on both sides of the large one, to show how much the machine drifts."""
    table("Scaling, on ex2", "Students", "CPU ms each", "Wall ms each", "Peak MB")
    sources = {size: classes.write("ex2", size, work / f"class-{size}") for size in (1000, 10_000)}
    costs = []
    for size, out in ((1000, "before"), (10_000, "large"), (1000, "after")):
        costs.append(batch(grade, "ex2", sources[size], work / out))
        _each(f"{size:,}", costs[-1:], size)
    for size, out in ((1000, "after"), (10_000, "large")):
        _each(f"{size:,}, unchanged", [batch(grade, "ex2", sources[size], work / out)], size)
    if chromium := shutil.which("chromium"):
        print(f"\nThe class page of 10,000 opens in {_opening(chromium, work / 'large'):.2f} s.")
    before, large, after = costs
    ratio = (large.cpu / 10_000) / ((before.cpu + after.cpu) / 2000)
    reach = f"{ratio:.2f} of it, in {large.peak_mb:.0f} MB"
    return [("10,000 students", "The cost each of 1,000, under 400 MB", reach)]


def _opening(chromium, out):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page, start = browser.new_page(), time.perf_counter()
        page.goto((out / "index.html").as_uri())
        page.screenshot()
        return time.perf_counter() - start
