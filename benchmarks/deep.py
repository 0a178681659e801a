"""Measures the PyTorch and JAX examples. Run it with a Python that has those and pytest."""

import pickle
import shutil
import sys
from pathlib import Path

from benchmarks import classes, measure
from benchmarks.classes import ROOT
from benchmarks.tables import row, table
from grader.checks import course, key
from grader.checks.check import Value
from grader.values.code import built

COURSE = ROOT / "examples/deep"
GRADE = Path(sys.executable).with_name("grade")
ROUNDS = 5
PYTEST_SAMPLE = 8
# For each assignment: the size of its class, and what any run of it has to import.
MEASURED = {
    "classifier": (100, "import torch; torch.optim.SGD([torch.ones(1)])"),
    "functional": (20, "import jax.numpy"),
}


def one_student(name, work):
    right, *_, wrong = classes.sources(name, 4, COURSE)
    imports = MEASURED[name][1]
    commands = {}
    for label, source in (("grade, right", right), ("grade, wrong", wrong)):
        folder = work / label
        shutil.copytree(COURSE / "assignments" / name, folder / "assignments" / name)
        (folder / f"{name}.py").write_text(source)
        commands[label] = [GRADE, name], folder
    commands[f"`{imports}`"] = [sys.executable, "-c", imports], work
    costs = {label: [] for label in commands}
    for _ in range(ROUNDS):
        for label, run in commands.items():
            costs[label].append(measure.run(*run))
    table(f"One student's check of {name} (medians)", "Command", "Wall s", "CPU s", "Ratio of wall")
    floor = measure.median(costs[f"`{imports}`"], "wall")
    for label, runs in costs.items():
        assert "Score" in runs[0].output or runs[0].status == 0, runs[0].output
        wall = measure.median(runs, "wall")
        row(label, wall, measure.median(runs, "cpu"), wall / floor)


def whole_class(name, work):
    """pytest runs on both sides of `grade`, so that the machine's drift mostly cancels."""
    size = MEASURED[name][0]
    source = classes.write(name, size, work / "class", COURSE)
    sample = [_for_pytest(name, file, work) for file in sorted(source.iterdir())[:PYTEST_SAMPLE]]
    theirs = [measure.run(*run) for run in sample[: PYTEST_SAMPLE // 2]]
    command = [GRADE, "batch", name, source, "--out", work / "out", "--jobs", "2"]
    ours = measure.run(command, COURSE, sample_every=0.5)
    assert ours.status == 0 and " 0 without a mark" in ours.output, ours.output
    theirs += [measure.run(*run) for run in sample[PYTEST_SAMPLE // 2 :]]
    assert theirs[0].status == 0, theirs[0].output
    each = sum(cost.cpu for cost in theirs) / len(theirs)
    table(
        f"A class of {size} on {name}, set-up included", "Tool", "CPU ms each", "Peak MB", "Ratio"
    )
    row("One pytest process each", round(1000 * each), "", "")
    row(
        "grade, on two jobs",
        round(1000 * ours.cpu / size),
        round(ours.peak_mb),
        each * size / ours.cpu,
    )


def _for_pytest(name, file, work):
    """Put a submission in a folder with the tests and the public cases. Return how to run them."""
    folder = work / f"pytest-{file.stem}"
    folder.mkdir()
    shutil.copy(file, folder / "student.py")
    shutil.copy(ROOT / "benchmarks/deep_by_pytest.py", folder / "test_student.py")
    assignment, stored = course.load(name, COURSE), []
    suite = key.read(assignment).public
    for task in assignment.graded:
        for check in task.checks:
            frozen = suite[check.id]
            is_direct = isinstance(check, Value) and not check.measure
            for inputs, expected in zip(frozen.inputs, frozen.expected, strict=True):
                if is_direct or (expected and name == "classifier"):
                    signature = task.signature
                    call = task.name, list(signature.takes), signature.returned
                    stored.append(
                        (check.id, call, getattr(check, "part", ""), built(inputs, {}), expected[0])
                    )
    (folder / "cases.pickle").write_bytes(pickle.dumps(stored))
    alone = ["env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"]  # Loading plugins would only slow it down.
    return [*alone, sys.executable, "-m", "pytest", "-q"], folder


if __name__ == "__main__":
    for assignment_name in sys.argv[2:] or MEASURED:
        one_student(assignment_name, Path(sys.argv[1], assignment_name))
        whole_class(assignment_name, Path(sys.argv[1], assignment_name))
