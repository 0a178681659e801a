"""Operators on a student's own class, and the example that uses them."""

import json

from grader.authoring.solutions import load_solutions
from grader.checks import course
from tests.classroom.test_gradescope import submit, unpack
from tests.support import (
    ROOT,
    batch,
    first,
    linux_only,
    marks,
    root_only,
    run,
    save,
    scores,
    zipped,
)

DEEP = ROOT / "examples/deep"
CHECKS = """
    def numbers(draw):
        return {"data": draw.integer(2, 9), "other": draw.integer(2, 9)}

    ex.class_task("Value", takes=["data"])
    times = ex.task("Value.__mul__", takes=["other"], returns={"product": object})

    @times.invariant(numbers, points=1, count=3)
    def multiplies(f, case):
        "It multiplies."
        a, b = f.instance(case), f.instance(data=case.other)
        product = case.data * case.other
        expect("a * b + 2", (a * b + 2).data, equals=product + 2)
        expect("f(case)", f(case).data, equals=product)
        expect("array * a", (np.ones(2) * a).data, equals=[case.data] * 2)
        expect("2 / a", (2 / a).data, equals=2 / case.data)
        expect("a > b", a > b, equals=case.data > case.other)
        assert (a * b).parents == (a, b) and [one for one, _ in (a * b).pairs()] == [a, b]
        with f.raises(TypeError):
            a @ b

    minus = ex.task("Value.__neg__", takes=[], returns={"negative": object})

    @minus.measure(numbers, points=1)
    def negates(f, case):
        "It negates."
        return (-f.instance(case)).data
"""
VALUE = """
    class Value:
        __array_ufunc__ = None
        def __init__(self, data, parents=()):
            self.data, self.parents = data, parents
        def __array__(self, *_, **__):
            return np.asarray(self.data)
        def __mul__(self, other):
            return Value(self.data * getattr(other, "data" * isinstance(other, Value), other), (self, other))
        __rmul__ = __mul__
        def __add__(self, number):
            return Value(self.data + number)
        def __rtruediv__(self, number):
            return Value(number / self.data)
        def __lt__(self, other):
            return self.data < other.data
        def __neg__(self):
            return self * -1
        def pairs(self):
            return zip(self.parents, "ab")
"""


def test_operators_follow_pythons_rules(authored):
    graded = authored(CHECKS, VALUE)
    assert graded().score == 2
    assert marks(graded("self * -1", "self * 1")) == {"Value.__mul__": 1, "Value.__neg__": 0}
    assert marks(graded("def __neg__", "def neg"))["Value.__neg__"] == 0
    both = graded("self.data * getattr", "self.data + getattr")
    assert [check.function for check in both.complaints()] == ["Value.__mul__"]
    assert "unsupported operand" in first(graded("__rtruediv__", "__truediv__")).message


def work_on_autodiff():
    """An alternative, and a mistake in a helper that is no task."""
    solutions = load_solutions(course.load("autodiff", DEEP), DEEP)
    mistake = solutions.mistakes[-1]
    return solutions.alternatives["tape"], mistake.sources(solutions.reference)[0], mistake


def test_autodiff_validates_and_no_mutant_survives():
    finished = run("validate", "autodiff", "--seeds", "0", "--mutate", cwd=DEEP)
    assert finished.returncode == 0 and " 0 differ and survive" in finished.stdout


@linux_only
def test_autodiff_from_release_to_marks(installed, open_folder, visit):
    right, wrong, mistake = work_on_autodiff()
    command, release = [installed / "venv/bin/grade"], open_folder / "release"
    assert run("release", "autodiff", "--out", release, cwd=DEEP, command=command).returncode == 0
    assert "Score: 0/100" in run("autodiff", cwd=release, command=command).stdout

    broken = wrong["nabla/values.py"].replace("largest + ", "largest - ")
    save(release, {**wrong, "nabla/values.py": broken})
    result = json.loads(run("autodiff", "--json", cwd=release, command=command).stdout)
    assert {check["mistake"] for check in result["checks"]} == {mistake.name, None}
    page = visit(release / "autodiff-report.html")
    page.click("a[href='#nabla.gradients:logsumexp']")
    assert page.inner_text(":target") == "nabla.gradients:logsumexp"

    source, out = open_folder / "in", open_folder / "out"
    source.mkdir()
    zipped(source / "right.zip", right), zipped(source / "wrong.zip", wrong)
    assert "Landlock" in batch(source, out, name="autodiff", cwd=DEEP, command=command).stdout
    assert scores(out) == {"right": "100", "wrong": "90"}


@root_only
def test_autodiff_on_gradescope(installed, open_folder):
    right, wrong, _ = work_on_autodiff()
    unpack(open_folder, "autodiff", DEEP)
    (open_folder / "venv").symlink_to(installed / "venv")
    one_by_one = {path.removeprefix("nabla/"): text for path, text in right.items()}
    assert submit(open_folder, one_by_one)["score"] == 100
    assert submit(open_folder, wrong)["score"] == 90
