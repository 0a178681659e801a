"""An author's slip gives the file, the line and what to write. So do ties and idle waivers."""

import sys

import pytest
from msgspec.structs import replace

from grader.authoring.keys.private import private_key
from grader.authoring.keys.solution import as_submission
from grader.checks import course, key
from grader.grading.grader import Grader
from tests.courses import files_of
from tests.support import refused, run, save

CHECKS = """
    def cases(draw):
        return {"x": draw.grid(4, -2, 2)}
    top = ex.task("top", takes=["x"], returns={"y": ()})
    top.matches(cases, points=1)
    @top.invariant(cases, points=1)
    def up_to_sign(f, case):
        "It is an entry."
        expect("y", f(case), at_most=case.x.max())
"""
DECORATED = 10 if sys.version_info >= (3, 11) else 11  # Python 3.10 gives the line of the `def`.
REFERENCE = "def top(x):\n    return x[x.argmax()]  # SOLUTION\n"
LOOPS = """
def best_so_far(x):
    best = (-9.0, 0)
    for i in range(4):
        if x[i] > best[0]:
            best = (x[i], i)
    return best
def wrapped(x):
    total = x.sum()
    if total > 0:
        total = -7
    return total
"""


@pytest.mark.parametrize(
    ("old", "new", "line", "advice"),
    [
        ('takes=["x"]', 'takes="x"', 8, 'takes=["x"]'),
        ('{"y": ()}', '["y"]', 8, 'returns={"J": ()}'),
        ('{"y": ()}', '{"y": "float"}', 8, "a type such as int"),
        ('{"y": ()}', '{"y": 3}', 8, "(3,)"),
        ('"top"', '"Model.top"', 8, 'ex.class_task("Model"'),
        ("returns=", 'after="fit", returns=', 8, "what ex.task(…) returned"),
        ("returns=", 'optional=["k"], returns=', 8, "must be in takes too"),
        ("top.matches(cases", 'top.matches(cases, up_to="signs"', 9, "'sign'"),
        ("top.matches(cases, points=1", "top.matches(cases", 9, "points"),
        ("top.matches(cases", "top.match(cases", 9, "matches"),
        ("top.matches(cases, points", "top.matches(cases, point", 9, "points"),
        ("draw.grid(4, -2, 2)", "open(__file__)", 9, "not plain data"),
        ("draw.grid(4, -2, 2)", "np.zeros(10**7)", 9, "64 MB"),
        ("draw.grid(4, -2, 2)", "eval('[' * 20 + ']' * 20)", 9, "16 levels"),
        ("draw.grid(", "draw.normal(", 7, "grid"),
        ('return {"x": draw.grid(4, -2, 2)}', "return draw.grid(4, -2, 2)", 9, "dict"),
        ("(f, case):", "(f):", DECORATED, "write def up_to_sign(f, case)"),
        ("f(case),", "f(case.x),", 13, "write f(case) or f(x=…)"),
        ("case.x.max()", 'case["x"].max()', 13, "write case.x"),
        ("case.x.max()", "case.X.max()", 13, "its generator gives x"),
        ('expect("y", f(case),', "expect(f(case), 1,", 13, 'expect("the cost"'),
        ("f(case),", "f.instance(case),", 13, "Write f(case)"),
        ("at_most=case.x.max()", "mean=0", 13, "at_least and at_most"),
    ],
)
def test_a_slip(tmp_path, old, new, line, advice):
    assert CHECKS.count(old) == 1
    finished = run("key", cwd=save(tmp_path, files_of(CHECKS.replace(old, new), REFERENCE)))
    refused(finished, f"checks.py, line {line}", advice)
    assert "Error:" not in finished.stderr


def test_a_rules_name_is_not_used_as_a_noun(authored):
    measure = """
    @top.measure(cases, points=1)
    def up_to_scale(f, case):
        "Its size is right."
        return abs(f(case))
    """
    result = authored(CHECKS + measure, REFERENCE)("x[x.argmax()]", "x.max() + 9")
    assert result.score == 0
    for check in result.checks:
        assert "up to s" not in check.message and "up_to_s" not in check.message


@pytest.mark.parametrize(
    ("numbers", "answer", "is_tied"),
    [
        ("draw.grid(4, -1, 1).round()", "x.argmax()", True),
        ("draw.grid(4, -1, 1).round()", "max(range(4), key=lambda i: x[i])", True),
        ("draw.grid(4, -1, 1).round()", "x[x.argmax()]", False),
        ("draw.grid(4, -1, 1).round()", "sorted((x[i], i) for i in range(4))[0][1]", True),
        ("draw.grid(4, -1, 1).round()", "sorted(x)[0] + min(abs(x))", False),
        ("draw.grid(4, -1, 1).round()", "best_so_far(x)[1]", True),
        ("draw.grid(4, -1, 1).round()", "best_so_far(x)[0]", False),
        ("draw.grid(4, -1, 1).round()", "wrapped(x)", False),
        ("np.array([0.1 + 0.2, 0.3, draw.integer(-9, 0)])", "x.argmax()", True),
        ("draw.grid(4, -1, 1) + np.arange(4) / 99", "x.argmax()", False),
    ],
)
def test_a_tie_is_warned_of(tmp_path, numbers, answer, is_tied):
    checks = CHECKS.replace("draw.grid(4, -2, 2)", numbers).partition("    @top")[0]
    save(tmp_path, files_of(checks, LOOPS + REFERENCE.replace("x[x.argmax()]", answer)))
    run("key", cwd=tmp_path)
    finished = run("validate", "--seeds", "0", cwd=tmp_path)
    assert finished.returncode == 0 and ("hangs on a tie" in finished.stdout) == is_tied


@pytest.mark.parametrize(("ties", "last_score"), [("draw.integer(0, 1)", 1), ("1", 0)])
def test_a_hidden_tie_costs_nothing_unless_every_case_has_one(tmp_path, launcher, ties, last_score):
    checks = f"""
        def cases(draw):
            x = np.arange(5.0)[draw.permutation(5)]
            return {{"x": np.minimum(x, 4 - {ties})}}
        ex.task("top", takes=["x"], returns={{"y": ()}}).matches(cases, points=1, count=12)
    """
    reference = "def top(x):\n    return x.argmax()  # SOLUTION\n"
    run("key", cwd=save(tmp_path, files_of(checks, reference)))
    assignment = course.load("hw", tmp_path)
    hidden = private_key(assignment, tmp_path, launcher, "seed").hidden
    on_hidden_cases = replace(key.read(assignment), public=hidden)
    grader = Grader(assignment, on_hidden_cases, launcher, feedback="off")
    for answer, score in [("4 - x[::-1].argmax()", last_score), ("x.argmin()", 0)]:
        work = as_submission(
            assignment, {assignment.stub.name: reference.replace("x.argmax()", answer)}
        )
        assert grader.grade(work).score == score


def test_a_right_mutant_can_be_waived(tmp_path):
    checks = """
        def cases(draw):
            return {"x": draw.grid(4, -2, 2)}
        pick = ex.task("pick", takes=["x"], returns={"y": ()})
        @pick.invariant(cases, points=1, count=12)
        def an_entry(f, case):
            "It is one of the entries."
            assert f(case) in case.x
    """

    def mutated(lines, reason="Any will do."):
        waivers = ", ".join(f"Waiver('pick', line={line!r}, reason={reason!r})" for line in lines)
        text = f"from grader import Waiver\nMISTAKES = []\nWAIVERS = [{waivers}]"
        save(tmp_path, {"solutions/hw/mistakes.py": text})
        return run("validate", "--mutate", "--seeds", "0", cwd=tmp_path)

    save(tmp_path, files_of(checks, "def pick(x):\n    return x[0]  # SOLUTION\n"))
    run("key", cwd=tmp_path)
    plain = mutated([])
    survivors = [line.strip() for line in plain.stdout.splitlines() if line.startswith("  +")]
    assert plain.returncode == 1 and survivors and "WAIVERS" in plain.stdout
    waived = mutated(survivors)
    assert waived.returncode == 0 and f"{len(survivors)} are waived" in waived.stdout
    idle = mutated([*survivors, "return x[9]"])
    assert idle.returncode == 1 and "line 3: no surviving mutant of pick" in idle.stdout
    refused(mutated(survivors, reason=""), "mistakes.py, line 3", "reason")
