"""Random work is really run, repeats exactly, and is judged at a known false-alarm rate."""

import numpy as np
import pytest
from scipy import stats

from grader import GradeError, expect
from grader.checks.expect import FALSE_ALARM
from tests.support import first, lost

CHECKS = """
    def cases(draw):
        return {"n": draw.integer(2000, 3000), "seed": draw.integer(0, 99)}
    coins = ex.task("coins", takes=["n"], returns={"heads": ArrayOf(bool)})
    @coins.invariant(cases, points=1, count=2)
    def differ(f, case):
        "Two calls differ."
        assert (f(case) != f(case)).any()
    @coins.invariant(cases, points=1, count=2)
    def fair(f, case):
        "Half are heads."
        expect("the share of heads", f(case), mean=0.5)
    seeded = ex.task("seeded", takes=["n", "seed"], returns={"x": (None,)})
    @seeded.invariant(cases, points=1, count=2)
    def agree(f, case):
        "Two calls agree."
        expect("the second", f(case), equals=f(case))
"""
REFERENCE = """
    import random
    def coins(n):
        return np.random.rand(n) < 0.5
    def seeded(n, seed):
        return np.random.default_rng(seed).random(n)
"""
SOURCES = [
    "np.random.rand(n)",
    "np.random.default_rng().random(n)",
    "np.random.RandomState().rand(n)",
    "np.array([random.random() for _ in range(n)])",
    "np.array([random.Random().random() for _ in range(n)])",
]


def test_two_calls_are_really_made(authored):
    grade = authored(CHECKS, REFERENCE)
    assert list(lost(grade("default_rng(seed)", "default_rng()"))) == ["seeded.agree"]
    assert list(lost(grade("def coins(n):", "def coins(n):\n    np.random.seed(0)"))) == [
        "coins.differ"
    ]
    assert (
        lost(grade("return np.random.default_rng(seed)", "np.random.seed(seed); return np.random"))
        == {}
    )


@pytest.mark.parametrize("source", SOURCES)
def test_any_source_of_chance_will_do_and_repeats(authored, source):
    grade = authored(CHECKS, REFERENCE)
    assert lost(grade("np.random.rand(n)", source)) == {}
    once, again = (grade("np.random.rand(n) < 0.5", f"{source} < 0.3") for _ in range(2))
    assert "too far off to be chance" in first(once).message
    assert once.to_dict() == again.to_dict()


def passes(draws, **stated):
    try:
        expect("it", draws, **stated)
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize("count", [40, 100, 1000])
@pytest.mark.parametrize("share", [0.01, 0.3, 0.5])
def test_the_exact_chance_of_failing_right_draws(count, share):
    outcomes = range(count + 1)
    for stated in ({"mean": share}, {"follows": stats.bernoulli(share)}):
        if count > 40 or "mean" in stated:
            failing = [k for k in outcomes if not passes(np.arange(count) < k, **stated)]
            assert 0 < stats.binom(count, share).pmf(failing).sum() < FALSE_ALARM < 1e-6


@pytest.mark.parametrize(
    ("count", "off"), [(100, 0.33), (1000, 0.10), (10**4, 0.033), (10**5, 0.010)]
)
def test_the_smallest_fault_that_is_seen(count, off):
    for stated in ({"mean": 0.5}, {"follows": stats.bernoulli(0.5)}):
        assert passes(np.arange(count) < count * (0.5 + 0.9 * off), **stated)
        assert not passes(np.arange(count) < count * (0.5 + 1.1 * off), **stated)


def test_a_distribution_and_a_bounded_mean():
    rng = np.random.default_rng(0)
    assert passes(rng.normal(0, 2, 20_000), follows=stats.norm(0, 2))
    assert not passes(rng.normal(0, 2.5, 20_000), follows=stats.norm(0, 2))
    assert not passes(rng.uniform(-(3**0.5), 3**0.5, 20_000), follows=stats.norm)
    dice = rng.integers(1, 7, (5000, 2))
    assert passes(dice, mean=[3.5, 3.5], at_least=1, at_most=6)
    assert not passes(dice.clip(max=[6, 4]), mean=[3.5, 3.5], at_least=1, at_most=6)


def test_a_test_that_could_not_fail_is_refused(authored):
    with pytest.raises(GradeError, match="too few to judge"):
        authored(CHECKS.replace("f(case), mean", "f(case)[:20], mean"), REFERENCE)


def test_a_gradient_is_checked_under_one_mask_from_the_global_generator(authored):
    grade = authored(
        """
        def cases(draw):
            return {"w": draw.grid(12, 1, 2)}
        ex.task("cost", takes=["w"], returns={"J": (), "g": (12,)}).gradient(cases, wrt="w", points=1)
        """,
        "def cost(w):\n keep = np.random.rand(12) < 0.5\n return (keep * w**2).sum(), 2 * w * keep",
    )
    assert lost(grade("np.random.rand(12)", "np.random.default_rng().random(12)")) == {}
    assert grade("w * keep", "w").score == 0


def test_one_draw_a_call(authored):
    checks = """
        def cases(draw):
            return {"p": draw.integer(1, 3) / 10, "rng": np.random.default_rng(draw.integer(0, 99))}
        flip = ex.task("flip", takes=["p", "rng"], returns={"heads": bool})
        @flip.invariant(cases, points=1, count=1)
        def share(f, case):
            "A share p is heads."
            expect("heads", [f(case, rng=rng) for rng in case.rng.spawn(100)], mean=case.p)
        ex.class_task("Coin", takes=["p"])
        toss = ex.task("Coin.toss", takes=["rng"], returns={"heads": bool})
        @toss.invariant(cases, points=1, count=1)
        def moves_on(f, case):
            "A share p is heads, by draws from `rng`."
            coins = f.instance(case), f.instance(case)
            one, other = ([coin.toss(case.rng) for _ in range(100)] for coin in coins)
            expect("heads", one, mean=case.p)
            expect("another coin's tosses", other, equals=one)
    """
    reference = """
        def flip(p, rng):
            return rng.random() < p
        class Coin:
            def __init__(self, p):
                self.p = p
            def toss(self, rng):
                return self.p > rng.random()
    """
    grade = authored(checks, reference)
    assert lost(grade()) == lost(grade("rng.random() < p", "rng.spawn(1)[0].random() < p")) == {}
    assert list(lost(grade("< p", "> p"))) == ["flip.share"]
    assert list(lost(grade("> rng.random()", "> np.random.rand()"))) == ["Coin.toss.moves_on"]
    copies = checks.replace("f(case, rng=rng)", "f(case)").replace("(100)]", "(1000)]", 1)
    with pytest.raises(GradeError, match=r"Every draw is the same.*case\.rng\.spawn"):
        authored(copies, reference)
