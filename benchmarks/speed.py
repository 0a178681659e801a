"""Times one student, a class, and very large classes. Each function prints one table."""

import shutil
import statistics
import subprocess
import time

from playwright.sync_api import sync_playwright

from benchmarks import classes, measure, peers
from benchmarks.measure import batch
from benchmarks.tables import row, table

ROUNDS = 15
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

    def theirs(peer):
        runs = peer(tools, work / peer.__name__, list(classes.sources("ex2", sample)))[1]
        costs = [measure.run(*run, sample_every=0.25) for run in runs]
        assert costs[0].status == 0, costs[0].output
        return _each(peer.__name__, costs, sample)

    before = theirs(peers.check50)
    cpu = _each("grade", [batch(grade, "ex2", source, work / "ex2-out")], CLASS)
    check50 = (before + theirs(peers.check50)) / 2
    for peer in peers.ALL[1:]:
        theirs(peer)
    print(f"\ncheck50 costs {check50 / cpu:.1f} times as much as grade.")


def _each(label, costs, size):
    cpu, wall = (sum(getattr(cost, f) for cost in costs) * 1000 / size for f in ("cpu", "wall"))
    row(label, round(cpu), round(wall), round(max(cost.peak_mb for cost in costs)) or "")
    return cpu


def scale(grade, work):
    """The small class runs on both sides of the large one, to show how much the machine drifts."""
    table("Scaling, on ex2", "Students", "CPU ms each", "Wall ms each", "Peak MB")
    sources = {size: classes.write("ex2", size, work / f"class-{size}") for size in (1000, 10_000)}
    for size, out in ((1000, "before"), (10_000, "large"), (1000, "after")):
        _each(f"{size:,}", [batch(grade, "ex2", sources[size], work / out)], size)
    for size, out in ((1000, "after"), (10_000, "large")):
        _each(f"{size:,}, unchanged", [batch(grade, "ex2", sources[size], work / out)], size)
    if chromium := shutil.which("chromium"):
        print(f"\nThe class page of 10,000 opens in {_opening(chromium, work / 'large'):.2f} s.")


def _opening(chromium, out):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page, start = browser.new_page(), time.perf_counter()
        page.goto((out / "index.html").as_uri())
        page.screenshot()
        return time.perf_counter() - start
