"""What version 0.1.0 made still opens, and grades the same. tests/released/make.py wrote it."""

import json
import shutil
import sys

import pytest
from msgspec import UNSET

from grader.authoring.keys.solution import as_submission
from grader.authoring.solutions import load_solutions
from grader.checks import course, key
from grader.grading.grader import Grader
from tests.classroom.conftest import table
from tests.support import ROOT, batch, grades, linux_only, reference, run, save, scores

HERE = ROOT / "tests/released"
COURSE = HERE / "course"
MARKS = json.loads((HERE / "marks.json").read_text("utf-8"))
UNTIMED = "accept work without a time = yes"
# Every mark that has changed since, with its reason.
CORRECTED = {
    # A fault that shows only on integers costs those two cases of ten, and is charged once.
    f"ex1: feature_normalize integer-features 17.{way}": {"feature_normalize.X_norm": 1.4}
    for way in range(5)
}
# Under a key that records its helpers' answers, the caller of a wrong one keeps its points.
CALLERS = {
    "compute_cost": "gradient_descent",
    "ridge_cost": "ridge_gradient_descent",
    "cost_function_reg": "gradient_descent_reg",
    "lr_cost_function": "one_vs_all",
}
# The first is measured with the student's own cost. The second makes too many calls to record.
STILL_LOST = {"one_vs_all.cost_above_minimum", "one_vs_all.accuracy"}


@pytest.fixture
def released(tmp_path):
    shutil.copytree(HERE, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pyc*"))
    return tmp_path


def sources(name, root):
    """Return the reference, every alternative and every mistake, under marks.json's labels."""
    solutions = load_solutions(course.load(name, root), root)
    found = {"reference": solutions.reference, **solutions.alternatives}
    for number, mistake in enumerate(solutions.mistakes):
        for way, source in enumerate(mistake.sources(solutions.reference)):
            found[f"{mistake.function} {mistake.name} {number}.{way}"] = source
    return found


def losses(result):
    """Return the points lost, by check."""
    lost = {c["id"]: round(c["max_score"] - c["score"], 6) for c in result["checks"]}
    return {check: points for check, points in lost.items() if points}


def marks_of(result):
    return [(c["id"], c["status"], c["score"], c["max_score"]) for c in result["checks"]]


def still_holds(old, new):
    """Later releases may add fields."""
    if isinstance(old, dict):
        return all(name in new and still_holds(value, new[name]) for name, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(still_holds, old, new))
    return old == new


@pytest.mark.parametrize(
    "name",
    ["kit", "ex1", "ex2", "ex2_reg", "ex3"],
)
def test_every_mark_is_as_released_with_feedback_on_or_off(launcher, name):
    root = COURSE if name == "kit" else ROOT
    assignment = course.load(name, root)
    on, off = (
        Grader(assignment, key.read(assignment), launcher, feedback=setting)
        for setting in ("full", "off")
    )
    as_issued = key.read(assignment)
    for frozen in as_issued.public.values():
        frozen.helper_calls = UNSET
    without_records = Grader(assignment, as_issued, launcher, feedback="off")
    work = {f"{name}: {label}": source for label, source in sources(name, root).items()}
    assert work.keys() == {label for label in MARKS if label.startswith(f"{name}: ")}
    for label, source in work.items():
        explained, bare = (g.grade(as_submission(assignment, source)).to_dict() for g in (on, off))
        expected, now = CORRECTED.get(label, MARKS[label]), losses(explained)
        if caller := CALLERS.get(label.split()[1]):
            issued = without_records.grade(as_submission(assignment, source)).to_dict()
            assert losses(issued) == expected, label
            kept = {check for check in expected if check.startswith(f"{caller}.")} - STILL_LOST
            expected = {check: lost for check, lost in expected.items() if check not in kept}
        assert now == expected, label
        assert marks_of(bare) == marks_of(explained), label
        assert not any(check["message"] for check in bare["checks"])


def test_an_authored_assignment_still_validates(released):
    finished = run("validate", "--seeds", "1", cwd=released / "course")
    assert finished.returncode == 0 and "10 of 10 requirements are met" in finished.stdout, (
        finished.stdout
    )


def test_a_program_gets_the_same_answers(released):
    finished = run(released / "program.py", cwd=released / "course", command=[sys.executable])
    assert still_holds(json.loads((HERE / "program.json").read_text()), json.loads(finished.stdout))


def test_a_students_release_grades(released):
    folder = released / "release"
    assert json.loads(run("kit", "--json", cwd=folder).stdout)["score"] == 0
    for student in ("right", "uphill"):
        stored = json.loads((HERE / f"batch/students/{student}/result.json").read_text())
        finished = run(
            "kit", f"../class/{student}.py", "--json", "--key", "../keys/kit.key", cwd=folder
        )
        assert marks_of(json.loads(finished.stdout)) == marks_of(stored)


def test_a_private_key_for_a_bundled_assignment_grades(launcher):
    assignment = course.load("ex1", ROOT)
    private = key.read(assignment, HERE / "keys/ex1.key")
    assert private.hidden.keys() == private.public.keys()
    grader, work = Grader(assignment, private, launcher), sources("ex1", ROOT)
    for label in [label for label in work if "integer-features" not in label][::9]:
        result = grader.grade(as_submission(assignment, work[label])).to_dict()
        assert losses(result) == MARKS[f"ex1: {label}"], label


@linux_only
@pytest.mark.parametrize("where", ["course", "release"])
def test_a_batch_keeps_its_key_its_adjustments_and_its_marks(released, where):
    out = released / "batch"
    kept = ["private/kit.private.key", "late-policy.txt", "extensions.csv", "overrides.csv"]
    save(out, {"mark-policy.txt": UNTIMED})
    shown = batch(released / "class", out, name="kit", cwd=released / where).stdout
    assert (
        "3 graded now" in shown
        and "key" not in shown.partition("Notices")[2].partition("Written")[0]
    )
    for name in kept:
        assert (out / name).read_bytes() == (HERE / "batch" / name).read_bytes(), name
    assert still_holds(grades(HERE / "batch"), grades(out))
    for path in (HERE / "batch").glob("students/*/result.json"):
        old, new = (
            json.loads(p.read_text()) for p in (path, out / path.relative_to(HERE / "batch"))
        )
        assert marks_of(new) == marks_of(old) and new["adjustments"] == old["adjustments"]
        assert old.keys() <= new.keys()


@linux_only
def test_a_class_is_graded_on_a_released_private_key(tmp_path):
    save(tmp_path, {"in/a.py": reference("ex1")})
    shown = batch(tmp_path / "in", tmp_path / "out", "--key", HERE / "keys/ex1.key", name="ex1")
    assert "now draws other cases" in shown.stdout  # ex1 has had new cases since.
    assert "Notices" not in shown.stdout and grades(tmp_path / "out")["a"]["held_score"] == "100"


def test_a_mark_in_a_released_batch_is_explained_as_it_stands(released):
    before = {path: path.read_bytes() for path in (released / "batch").rglob("*.*")}
    shown = run("show", "batch", "uphill", cwd=released).stdout
    for phrase in ("uphill, kit: 85/100", "step.value: ", "60  From the checks", "85  Set by the"):
        assert phrase in shown
    assert {path: path.read_bytes() for path in (released / "batch").rglob("*.*")} == before


@linux_only
@pytest.mark.parametrize("lms", ["moodle", "canvas"])
def test_a_released_batch_for_an_lms_keeps_its_marks_and_its_upload(released, lms):
    folder = released / "lms" / lms
    out, old = folder / "out", HERE / "lms" / lms / "out"
    flags = "--gradebook", folder / "book.csv"
    policy = (old / "late-policy.txt").read_text() + f"{lms} deducts = no"
    save(out, {"late-policy.txt": policy, "mark-policy.txt": "accept one day late = yes"})
    shown = batch(folder / "in", out, *flags, name="kit", cwd=released / "release").stdout
    assert "Changed marks" not in shown and "edited" not in shown
    assert {who: mark for who, mark in scores(out).items() if mark} == scores(old)
    (header, *rows), (kept, *uploaded) = (
        table((f / "upload-book.csv").read_bytes()) for f in (old, out)
    )
    # Two rows had no mark from the batch, and were carried along.
    rows = [row for row in rows if row[0] not in ("Four, S", "Participant 12")]
    assert uploaded == [[row[header.index(name)] for name in kept] for row in rows]


@linux_only
def test_changes_to_a_released_batch_are_listed(released):
    save(released / "batch", {"overrides.csv": "student,score\n"})
    shown = batch("../class", "../batch", name="kit", cwd=released / "release").stdout
    assert "uphill: 85 → 60. No longer applies: Set by the instructor: Only the sign." in shown
