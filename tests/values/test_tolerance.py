"""The default tolerance follows the size of the right answers."""

import msgspec
import numpy as np
import pytest

from grader.authoring.keys.hidden import hidden_suite
from grader.authoring.workspace import Workspace
from grader.checks import course, key
from grader.errors import GradeError
from tests.courses import files_of
from tests.support import batch, first, lost, run, save, scores


def chances(count):
    return f"draw.grid({count}, 0.05, 0.3, step=0.05)"


NUMBERS = "draw.grid(7, 0.5, 3, step=0.1)"
LOGITS = "draw.grid(3, -1, 1) + np.array([0, 17, 18])"
SOFTMAX = "(np.exp(x) / np.exp(x).sum())"


def task(cases, returns="()", check="work.matches(cases, points=10, count=8)"):
    return f"""
import pandas as pd
def cases(draw):
    return {{"x": {cases}}}
work = ex.task("work", takes=["x"], returns={{"y": {returns}}})
{check}
"""


def work(result):
    imports = "import pandas as pd\n" * ("pd." in result)
    return f"{imports}def work(x):\n    return {result}\n"


# The cases, the kind of result, the reference's result, other right ones, and wrong ones.
ANSWERS = {
    "a likelihood": (
        chances(8), "()", "np.prod(x)",
        ["np.exp(np.log(x).sum())", "np.prod(np.float32(x))"],
        ["-np.prod(x)", "2 * np.prod(x)", "x[0] * 1e-9", "round(np.prod(x), 4)", "1.05 * np.prod(x)"],
    ),
    "as small as rounding error": (
        chances(21), "()", "np.prod(x)", ["np.exp(np.log(x).sum())"], ["-np.prod(x)", "np.prod(x[1:])"],
    ),
    "of many sizes": (
        chances("draw.in_turn([8, 30, 120, 200])"), "()", "np.prod(x)",
        ["np.exp(np.log(x).sum())"], ["np.prod(x[:20])", "max(np.prod(x), 1e-12)"],
    ),
    "from text": (
        "' '.join(draw.choice(['a', 'bb', 'ccc']) for _ in range(draw.integer(9, 12)))", "()",
        "np.prod([len(word) / 71 for word in x.split()])",
        ["np.exp(sum(np.log(len(word) / 71) for word in x.split()))"], ["-np.prod([len(word) / 71 for word in x.split()])", "0.0"],
    ),
    "of either sign": (
        "draw.grid(3, -2, 2)", "(3,)", "x**3 * 1e-9", ["np.float32(x) ** 3 / 1e9"], ["-x**3 * 1e-9", "x**3 * 2e-9", "0 * x"],
    ),
    "just under the usual tolerance": (
        "draw.in_turn([22, 23, 25, 26, 35, 40, 52])", "()", "0.001 * 0.9**x",
        [f"round(0.001 * 0.9**x, {places})" for places in (4, 5, 6)], ["-0.001 * 0.9**x", "0.002 * 0.9**x", "0.0"],
    ),
    "rounded to five places, and looking like four": (
        "draw.in_turn([20, 22, 25, 30, 40, 52])", "()", "0.001 * 0.9**x", ["round(0.001 * 0.9**x, 5)"], ["0.0"],
    ),
    "a small loss": (
        "1 - draw.grid(8, 1, 5) * 1e-3", "()", "-np.log(x).mean()", ["-np.log(x + 1e-5).mean()"], ["np.log(x).mean()"],
    ),
    "a small variance": (
        "1 + draw.grid(10, -2, 2) * 0.02", "()", "x.var()", ["round(x.std(), 4) ** 2"], ["2 * x.var()"],
    ),
    "a tiny variance": (
        "1 + draw.grid(10, -2, 2) * 0.004", "()", "x.var()",
        ["round(x.std(), 4) ** 2", "np.mean(np.float32(x) ** 2) - np.float32(x).mean() ** 2"], ["2 * x.var()", "0.0"],
    ),
    "an epsilon in an ordinary array": (
        NUMBERS, "(7,)", "(x - x.min() + 1e-8) / (np.ptp(x) + 1e-8)", ["(x - x.min()) / np.ptp(x)"], ["x / x.max()"],
    ),
    "the trace of an epsilon": (
        "draw.grid((8, 3), -2, 2)", "(3,)", "(x / (x.std(0) + 1e-8)).std(0) - 1",
        ["(x / x.std(0)).std(0) - 1"], ["(x / x.std(0, ddof=1)).std(0) - 1"],
    ),
    "the residual of a solve with jitter": (
        "draw.grid((8, 3), -2, 2)", "()", "np.linalg.norm(x @ np.linalg.solve(x.T @ x + 1e-8 * np.eye(3), x.T @ x.sum(1)) - x.sum(1))",
        ["np.linalg.norm(x @ np.linalg.pinv(x) @ x.sum(1) - x.sum(1))"], ["np.linalg.norm(x.sum(1))"],
    ),
    "the error of a gradient check": (
        NUMBERS, "()", "np.linalg.norm((np.sin(x + 1e-4) - np.sin(x - 1e-4)) / 2e-4 - np.cos(x))",
        ["np.linalg.norm((np.sin(x + 1e-5) - np.sin(x - 1e-5)) / 2e-5 - np.cos(x))"], ["np.linalg.norm(np.cos(x))"],
    ),
    "softmax tails in a list": (
        LOGITS, "list[float]", f"{SOFTMAX}.tolist()", [f"{SOFTMAX}.round(4).tolist()"], [f"{SOFTMAX}[::-1].tolist()"],
    ),
    "softmax tails in a dict": (
        LOGITS, "dict[str, float]", f"dict(zip('abc', {SOFTMAX}))",
        [f"dict(zip('abc', {SOFTMAX}.round(4)))", f"dict(zip('abc', {SOFTMAX}.clip(1e-7)))"], [f"dict(zip('cba', {SOFTMAX}))"],
    ),
    "from a reference in float32": (
        chances(12), "()", "np.prod(np.float32(x))", ["np.prod(x)"], ["-np.prod(x)"],
    ),
    "with labels among the inputs": (
        f"[{chances(20)}, np.arange(20.0) % 2]", "()", "np.prod(np.where(x[1] == 1, x[0], x[0] / 2))",
        ["np.prod(x[0] / (2 - x[1]))"], ["np.prod(x[0])"],
    ),
    "from integers": (
        "draw.in_turn([30, 45, 60, 90])", "()", "0.3**x", ["np.exp(x * np.log(0.3))"], ["0.3 ** (x + 1)"],
    ),
    "small, and rounded": (
        NUMBERS, "()", "x.mean() / 700",
        ["round(x.mean() / 700, 4)", "round(x.mean() / 700, 5)"], ["x.mean() / 800", "round(x.mean() / 700, 3)"],
    ),
    "tiny, and rounded to suit": (
        NUMBERS, "()", "x.mean() / 7e6", ["round(x.mean() / 7e6, 9)"], ["round(x.mean() / 7e6, 6)"],
    ),
    "tiny under one key": (
        NUMBERS, "dict", "{'mean': x.mean(), 'p': [np.exp(-9 * x.sum())]}",
        ["{'p': [np.prod(np.exp(-9 * x))], 'mean': x.mean() + 1e-5}"], ["{'mean': x.mean(), 'p': [2 * np.exp(-9 * x.sum())]}"],
    ),
    "tiny in one column": (
        f"pd.DataFrame({{'a': {NUMBERS}}})", "pd.DataFrame", "x.assign(p=np.exp(-40 - x.a))",
        ["x.assign(p=np.exp(-40) / np.exp(x.a))"], ["x.assign(p=np.exp(-40 + x.a))"],
    ),
    "a zero's rounding error": (
        NUMBERS, "()", "(x - x.mean()).mean() / x.std()",
        ["(x - x.mean())[::-1].sum()", "(np.float32(x) - np.float32(x).mean()).mean()"], ["(x - x.mean()).mean() + 0.001 * x[0]"],
    ),
    "the size of an error": (
        "draw.grid((4, 4), 1, 9, step=1) + 20 * np.eye(4)", "()", "np.linalg.norm(x @ np.linalg.inv(x) - np.eye(4)) ** 2",
        ["np.linalg.norm(np.linalg.inv(np.float32(x)) @ x - np.eye(4)) ** 2"], ["np.linalg.norm(x * np.linalg.inv(x) - np.eye(4)) ** 2"],
    ),
    "rounding error in float32": (
        NUMBERS, "()", "(np.float32(x) - np.float32(x).mean()).sum()", ["(x - x.mean()).sum()"], ["x.sum() - x.mean()"],
    ),
    "the tails of an ordinary result": (
        "np.linspace(-40, 40, 17) + draw.grid(17, -1, 1)", "(17,)", "1 / (1 + np.exp(-x))",
        ["(1 + np.tanh(np.float32(x) / 2)) / 2", "np.clip(1 / (1 + np.exp(-x)), 1e-7, 1)", "np.round(1 / (1 + np.exp(-x)), 4)"],
        ["1 / (1 + np.exp(x))"],
    ),
    "the tails of a ratio": (
        "draw.grid(200, 1, 3, step=0.01)", "(200,)", "np.exp(-9 - x / x.mean()) ** (x > 2)",
        ["np.maximum(np.exp(-9 - x / x.mean()) ** (x > 2), 5e-5)"], ["np.exp(-9 - x / x.mean())"],
    ),
    "a tail in some cases": (
        "draw.in_turn([-40.0, -15.0, 0.5, 3.0])", "()", "np.logaddexp(0, x)",
        ["np.log(1 + np.exp(x))", "-np.log(1 / (1 + np.exp(x)) + 1e-8)"], ["max(x, 0)"],
    ),
    "a small difference of large inputs": (
        f"1 + {NUMBERS} * 1e-5", "()", "x.max() - x.min()", ["np.ptp(np.float32(x))"], ["x.min() - x.max()"],
    ),
    "an exact zero for the trace of an epsilon": (
        NUMBERS, "()", "np.sum(x * np.log(x / (x + 1e-10)))", ["np.sum(x * np.log(x / x))"], ["np.sum(x * np.log(x))", "0.0"],
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", ANSWERS)
def test_right_answers_pass_and_wrong_ones_fail(authored, name):
    cases, returns, answer, right, wrong = ANSWERS[name]
    grade = authored(task(cases, returns), work(answer))
    passes = {
        other: not lost(grade(f"return {answer}", f"return {other}")) for other in right + wrong
    }
    assert passes == dict.fromkeys(right, True) | dict.fromkeys(wrong, False)


def test_a_tiny_column_is_found_in_any_order(authored):
    check = "work.matches(cases, points=10, up_to='order')"
    answer = "pd.DataFrame({'a': x, 'p': x * 1e-9})"
    grade = authored(task(NUMBERS, "pd.DataFrame", check), work(answer))
    assert not lost(grade("1e-9})", "1e-9})[::-1]"))
    assert lost(grade("1e-9})", "-1e-9})[::-1]"))


DESCENT = """
def work(x):
    while np.abs(x).max() > 1e-6:
        x = 0.8 * x
    return x
"""
UNCLEAR = {
    "a descent that stops near zero": ("draw.grid(3, -2, 2)", "(3,)", DESCENT),
    "a difference of nearly equal inputs": (f"1 + {NUMBERS} * 1e-6", "()", work("np.ptp(x)")),
    "from text, and of one size": (
        "draw.choice(['ab', 'abc', 'abcd', 'abcde'])",
        "()",
        work("len(x) / 7e14"),
    ),
}


@pytest.mark.parametrize("name", UNCLEAR)
def test_the_author_is_asked_where_a_tiny_answer_may_mean_zero(authored, name):
    cases, returns, reference = UNCLEAR[name]
    with pytest.raises(GradeError, match=r"work\.value needs an atol"):
        authored(task(cases, returns), reference)
    grade = authored(task(cases, returns, "work.matches(cases, points=1, atol=0)"), reference)
    assert lost(grade("return ", "return -")) and not lost(grade())


def test_a_private_check_is_asked_about_when_the_key_is_built(tmp_path):
    files = files_of(task(NUMBERS, "(7,)", "work.matches(cases, points=1, atol=1e-4)"), DESCENT)
    files["solutions/hw/private/checks.py"] = (
        "def add_checks(public):\n    public.work.matches(public.cases, points=1, name='secret')\n"
    )
    finished = run("key", "hw", cwd=save(tmp_path, files))
    assert finished.returncode and "work.secret needs an atol" in finished.stderr


def test_an_alternative_shows_that_a_tiny_answer_means_zero(tmp_path):
    files = files_of(task("draw.grid(3, -2, 2)", "(3,)"), DESCENT) | {
        "solutions/hw/alternatives/exact.py": work("0 * x"),
        "other.py": "import numpy as np" + DESCENT.replace("0.8", "-0.5"),
    }
    assert run("key", "hw", cwd=save(tmp_path, files)).returncode == 0
    assert run("hw", "other.py", cwd=tmp_path).returncode == 0


def test_a_converged_gradient_may_come_from_another_method(authored):
    reference = """
    def work(x):
        X, y, t = x[:, :2], x[:, 2], np.zeros(2)
        for _ in range(80):
            t -= 0.3 * X.T @ (X @ t - y) / 30
        return X.T @ (X @ t - y) / 30
    """
    grade = authored(task("draw.grid((30, 3), -1.5, 1.5)", "(2,)"), reference)
    assert not lost(grade("    return", "    t = np.linalg.pinv(X) @ y\n    return"))
    assert lost(grade("range(80)", "range(5)"))


def test_the_authors_own_tolerance_stands(authored):
    check = "work.matches(cases, points=10, atol=1e-4)"
    assert not lost(
        authored(task(chances(9), check=check), work("np.prod(x)"))("np.prod", "-np.prod")
    )


@pytest.mark.parametrize(
    ("result", "words"),
    [("-np.prod(x)", "the opposite sign"), ("2 * np.prod(x)", "2 times"), ("np.prod(x) + 1e-6", "too large by 1e-06")],
)  # fmt: skip
def test_a_tiny_wrong_answer_is_explained(authored, result, words):
    grade = authored(task(chances(9)), work("np.prod(x)"))
    assert words in first(grade("np.prod(x)", result)).message


def test_tiny_answers_that_are_wrong_in_different_ways_are_not_grouped(authored):
    grade = authored(task(chances(9)), work("np.prod(x)"))
    ways = [grade("np.prod", other).functions[0].behaviour for other in ("-np.prod", "2 * np.prod")]
    assert ways[0] != ways[1]


RULES = """
@work.invariant(cases, points=1)
def splits(f, case):
    "It is the product of its halves."
    expect("the whole", f(case), equals=f(x=case.x[:4]) * f(x=case.x[4:]))
    expect("the change on reversing", f(case) - f(x=case.x[::-1]), equals=0)
@work.invariant(cases, points=1)
def positive(f, case):
    "It is never negative."
    expect("it", f(case), at_least=0)
@work.invariant(cases, points=1)
def vanishes(f, case):
    "It is next to nothing."
    expect("it", f(case), equals=0)
@work.measure(cases, points=1)
def doubled(f, case):
    "Its double is right."
    return 2 * f(case)
"""


def test_rules_are_scaled_too(authored):
    grade = authored(task(chances(10), check=RULES), work("np.prod(x)"))
    assert not lost(grade("np.prod(x)", "np.prod(np.float32(x))"))
    assert set(lost(grade("np.prod", "-np.prod"))) == {
        "work.splits",
        "work.positive",
        "work.doubled",
    }


def test_a_tiny_gradient_must_be_the_slope_of_its_cost(authored):
    grade = authored(
        f"""
        def cases(draw):
            return {{"x": {chances(10)}}}
        work = ex.task("work", takes=["x"], returns={{"L": (), "grad": (10,)}})
        work.gradient(cases, wrt="x", points=1)
        """,
        work("np.prod(x), np.prod(x) / x"),
    )
    assert not lost(grade("    return", "    x = np.float32(x)\n    return"))
    assert lost(grade("/ x", "/ -x")) and lost(grade("/ x", "/ x * 2"))


MISTAKES = """
from grader import Mistake
MISTAKES = [
    Mistake(name, function="work", idea="An idea.", question="Why?", old="np.prod(x)", new=new)
    for name, new in [("negated", "-np.prod(x)"), ("short", "np.prod(x[1:])")]
]
"""


@pytest.fixture
def likelihood(tmp_path):
    files = files_of(task(chances(8)), work("np.prod(x)")) | {
        "assignments/hw/hw.py": work("None"),
        "solutions/hw/mistakes.py": MISTAKES,
        "negated.py": "import numpy as np\n" + work("-np.prod(x)"),
    }
    assert run("key", "hw", cwd=save(tmp_path, files)).returncode == 0
    return tmp_path


def test_tiny_mistakes_are_caught_and_named_and_a_changed_reference_is_noticed(likelihood):
    finished = run("validate", "hw", "--seeds", "1", cwd=likelihood)
    assert finished.returncode == 0, finished.stdout
    save(likelihood, {"solutions/hw/hw.py": "import numpy as np\n" + work("np.prod(x) / 2")})
    assert "answers work.value differently" in run("validate", "hw", cwd=likelihood).stdout


def test_hidden_cases_are_scaled_too(likelihood):
    shown = key.read(course.load("hw", likelihood)).public["work.value"].expected
    remembered = [float(answers[0]) for answers in shown]
    knows = f"np.prod(x) if np.prod(x) in {remembered} else 0"
    results = {"right": "np.exp(np.log(x).sum())", "remembers": knows}
    save(
        likelihood, {f"in/{who}.py": f"import numpy as np\n{work(results[who])}" for who in results}
    )
    assert run("hw", "in/remembers.py", cwd=likelihood).returncode == 0
    batch("in", likelihood / "out", name="hw", cwd=likelihood)
    assert scores(likelihood / "out") == {"right": "10", "remembers": "0"}


SELDOM_TRUE = "draw.grid(1, 0, 1, step=0.05)", "()", "x[0] > 0.7"
MOSTLY_TINIER = chances(8), "()", "np.prod(x)"


@pytest.mark.parametrize(("cases", "returns", "right"), [SELDOM_TRUE, MOSTLY_TINIER])
def test_no_unlucky_seed_lets_zero_pass_the_hidden_cases(launcher, tmp_path, cases, returns, right):
    check = "work.matches(cases, points=10, count=4)"
    save(tmp_path, files_of(task(cases, returns, check), work(right)))
    run("key", "hw", cwd=tmp_path, check=True)
    workspace = Workspace.load(course.load("hw", tmp_path), tmp_path, launcher)
    [check] = workspace.assignment.checks

    def passes(suite):
        return all(check.accepts(np.array(0.0), a) for a in suite[check.id].answers)

    public, maker = workspace.public_key.public, workspace.maker
    assert not passes(public)
    seeds = [str(number) for number in range(25)]
    unlucky = [s for s in seeds if passes(maker.suite_like(public, maker.draw(s, hidden=True)))]
    assert unlucky
    assert not any(passes(hidden_suite(workspace, seed)) for seed in unlucky)


def test_drawing_again_brings_in_no_ties(launcher, tmp_path):
    checks = task("draw.grid(7, 0, 6, step=1)", check="work.matches(cases, points=10, count=3)")
    run("key", "hw", cwd=save(tmp_path, files_of(checks, work("int(np.argmax(x))"))), check=True)
    workspace = Workspace.load(course.load("hw", tmp_path), tmp_path, launcher)
    for seed in range(20):
        cases = hidden_suite(workspace, str(seed))["work.value"].cases
        assert 1 < len(cases) <= 3
        assert all(np.sum(case.x == case.x.max()) == 1 for case in cases), seed


def issue_without_scales(folder):
    """Make the public key as the released versions did, which measured nothing."""
    assignment = course.load("hw", folder)
    issued = key.read(assignment)
    issued.public["work.value"].scales = msgspec.UNSET
    (assignment.folder / key.PUBLIC).write_bytes(key.dump(issued))
    return assignment, issued


def test_an_issued_key_stays_lenient_in_public_and_hidden_cases_alike(tmp_path):
    files = files_of(task(NUMBERS), work("1e-8 / x.std()"))
    files["in/other.py"] = work("1e-12 / x.std()")
    assert run("key", "hw", cwd=save(tmp_path, files)).returncode == 0
    issue_without_scales(tmp_path)
    batch("in", tmp_path / "out", name="hw", cwd=tmp_path)
    assert scores(tmp_path / "out") == {"other": "10"}


def test_the_luck_of_an_issued_hidden_draw_tightens_nothing(likelihood):
    assignment, issued = issue_without_scales(likelihood)
    shown = issued.public["work.value"]
    issued.hidden = {"work.value": key.FrozenCases(shown.inputs, list(shown.expected))}
    assert issued.hidden["work.value"].scales_in_force
    shown.expected[0] = [0.5]
    opened = key.parse(key.dump(issued), "the key", assignment)
    assert not opened.hidden["work.value"].scales_in_force


def test_a_key_from_before_scales_were_measured_fails_the_wrong_sign(likelihood):
    issue_without_scales(likelihood)
    assert run("hw", "negated.py", cwd=likelihood).returncode == 1
    assert run("hw", "solutions/hw/hw.py", cwd=likelihood).returncode == 0
