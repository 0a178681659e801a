"""Feedback on large cases, whose work is counted in calls and comparisons."""

from collections import Counter

import pytest

from grader.checks import course, key
from grader.checks.check import Value
from grader.grading.feedback import sizes
from grader.grading.feedback.search.edits import Slip
from grader.runner.runner import Runner
from tests.support import ASSIGNMENTS, EXAMPLES, ROOT, first

CHECKS = """
import pandas as pd
def made(draw, n):
    g = np.random.default_rng(draw.integer(0, 999))
    return dict(t={make})
def large(draw):
    return made(draw, 10_000)
def small(draw):
    return made(draw, 4)
f = ex.task("scale", takes=["t"], returns=dict(out={returns}))
"""
# How a case is made, the kind of the result, and the body of the reference.
KINDS = {
    "table": (
        "pd.DataFrame(dict(k=g.choice(['x', 'y'], n), a=g.random(n), b=g.random(n)))",
        "pd.DataFrame",
        "t.assign(a=t.a * 2)",
    ),
    "array": ("g.random((n, 60))", "lambda case: case.t.shape", "t * 2"),
    "list": ("g.random(n // 2).tolist()", "list[float]", "[x * 2 for x in t]"),
}
ON_LARGE = "f.matches(large, points=1, count=3)"
HOPELESS = ("* 2", "** 0.3 * 7 + len(t) / 9")  # No one edit mends this.
MANY_BYTES = 20_000


@pytest.fixture
def work(monkeypatch):
    """Counts the large calls that go to a worker, and the large answers that are compared."""
    counts, send, accepts = Counter(), Runner.send, Value.accepts

    def sending(self, program, private, request):
        counts["calls"] += sum(len(call) > MANY_BYTES for call in request.arguments)
        return send(self, program, private, request)

    def accepting(self, actual, expected):
        counts["comparisons"] += len(expected[0]) > 1000
        return accepts(self, actual, expected)

    monkeypatch.setattr(Runner, "send", sending)
    monkeypatch.setattr(Value, "accepts", accepting)
    return counts


@pytest.fixture
def scaling(authored, work):
    def built(kind, checks=ON_LARGE):
        make, returns, body = KINDS[kind]
        reference = f"def scale(t):\n    return {body}\n"
        grade = authored(CHECKS.format(make=make, returns=returns) + checks, reference)
        work.clear()
        return grade

    return built


@pytest.mark.parametrize("kind", KINDS)
def test_feedback_costs_at_most_twice_the_marking(scaling, work, monkeypatch, kind):
    monkeypatch.setattr(sizes, "ALWAYS_ALLOWED", 0)  # as if the cases were far larger
    grade = scaling(kind)
    assert grade().full_marks
    marking = work.copy()
    assert marking == {"calls": 3, "comparisons": 3}
    for edit in (HOPELESS, ("return", "return t.missing +")):
        work.clear()
        result = grade(*edit)
        assert result.score == 0 and first(result).evidence.trace and not result.notes
        assert work["calls"] <= 3 * marking["calls"]
        assert work["comparisons"] <= 3 * marking["comparisons"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_line_is_still_found_and_no_answer_is_compared_twice(scaling, work, kind):
    lead = first(scaling(kind)("* 2", "* 3"))
    assert [(clue.part, clue.kind) for clue in lead.clues] == [("3", Slip.CONSTANT.value)]
    # Two of marking's three calls are never compared, and nor is the traced one.
    assert 0 < work["comparisons"] <= work["calls"] - 3


def test_the_search_prefers_a_smaller_case_from_another_check(scaling, work, monkeypatch):
    monkeypatch.setattr(sizes, "ALWAYS_ALLOWED", 0)
    grade = scaling("array", f"{ON_LARGE}\nf.matches(small, points=1, name='small')")
    lead = first(grade("t * 2", "np.abs(t) * 2 + np.size(t) * 0 + t"))  # too far in for large cases
    assert lead.id == "scale.value" and lead.clues[0].kind and work["calls"] <= 9


def test_a_convention_is_recognised_on_a_large_case(scaling, work):
    lead = first(scaling("array")("t * 2", "(t * 2).T"))
    assert lead.convention and "transposed" in lead.message


def test_a_large_case_of_an_invariant_is_not_drawn_a_hundred_times(scaling, work, monkeypatch):
    monkeypatch.setattr(sizes, "ALWAYS_ALLOWED", 0)
    checks = """
@f.invariant(large, points=1, count=3)
def doubles(f, case):
    "It doubles."
    expect("the result", f(case), equals=2 * case.t)
"""
    assert scaling("array", checks)(*HOPELESS).score == 0
    assert work["calls"] <= 9


def test_large_calls_that_a_rule_makes_from_a_small_case_are_charged(scaling, work):
    checks = """
@f.invariant(small, points=1, count=3)
def doubles(f, case):
    "It doubles."
    many = np.tile(case.t, (2500, 1))
    expect("the result", f(t=many), equals=2 * many)
"""
    grade = scaling("array", checks)
    assert grade(*HOPELESS).score == 0
    assert work["calls"] < 100


def test_a_long_sound_loop_is_not_called_endless(authored):
    checks = """
        def many(draw):
            return dict(t=np.random.default_rng(draw.integer(0, 99)).random(25_000).tolist())
        ex.task("total", takes=["t"], returns=dict(out=())).matches(many, points=1, count=1)
    """
    reference = """
        def total(t):
            i = out = 0
            while i < len(t):
                out += t[i]
                i += 1
            return out
    """
    lead = first(authored(checks, reference)("return out", "return out ** 0.3 * 7"))
    assert lead.status == "failed" and lead.suspects == ()


def test_every_bundled_case_is_small():
    assignments = [course.load(name, ROOT) for name in ASSIGNMENTS]
    assignments += [course.load(name, EXAMPLES) for name in ("frames", "layers", "optimisers")]
    for assignment in assignments:
        for frozen in key.read(assignment).public.values():
            assert not any(map(sizes.size_of, [*frozen.inputs, *frozen.expected]))
