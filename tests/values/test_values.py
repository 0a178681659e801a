"""Strings, containers, tables and functions, as arguments and as results."""

from itertools import combinations

import pytest

from grader.checks.draw import draw_with_hypothesis
from tests.courses import files_of
from tests.support import first, lost, marks, named, run, save


def one_task(cases, returns, takes='["x"]', how=""):
    return f"""
        import pandas as pd
        def cases(draw):
            n = draw.in_turn([3, 4, 5])
            return {{"x": {cases}}}
        work = ex.task("work", takes={takes}, returns={{"y": {returns}}})
        work.matches(cases, points=10, count=3{how})
    """


def test_each_argument_arrives_as_the_type_that_was_written(authored):
    written = (
        '["a" * n, None, (1, [2]), {n}, {(1, 2): b"x"}, np.arange(n, dtype="u1"), '
        'np.array(["a"]), pd.Series([n]), pd.DataFrame({"a": [n]}), True, 2**70]'
    )
    grade = authored(
        one_task(written, "str"),
        """
        def work(x):
            names = " ".join(type(one).__name__ for one in x)
            assert names == "str NoneType tuple set dict ndarray ndarray Series DataFrame bool int"
            assert (x[2], x[4], x[5].dtype, x[-1]) == ((1, [2]), {(1, 2): b"x"}, "u1", 2**70)
            return x[0].upper()
        """,
    )
    assert lost(grade()) == {}
    assert 'should be "AAA", and yours is "Aaa"' in first(grade("upper", "title")).message


def test_a_masked_array_keeps_its_mask_and_a_time_of_day_is_data(authored):
    grade = authored(
        one_task("np.ma.masked_greater(np.arange(9.0), n)", "tuple"),
        "import datetime\ndef work(x):\n return datetime.time(x.count()), 2 * x",
    )
    assert lost(grade("2 * x", "x + x")) == {}
    assert "should be 04:00:00" in first(grade("x.count()", "x.size")).message
    assert "should be nan" in first(grade("2 * x", "2 * x.data")).message


def test_work_that_needs_a_list_fails_on_a_tuple(authored):
    grade = authored(one_task("tuple(range(n))", "tuple"), "def work(x):\n return (*x, 0)")
    assert "AttributeError" in first(grade("return (*x, 0)", "x.append(0); return x")).message
    assert "should be a tuple, and yours is a list" in first(grade("(*x, 0)", "[*x, 0]")).message


@pytest.mark.parametrize(
    ("returns", "how", "right", "also_right", "wrong", "phrase"),
    [
        ("int", "", "10**18 + x", "np.int64(10**18 + x)", "10**18 + x + 1", "1000000000000000003"),
        ("int", "", "1000 * x", "1000.0 * x", "1000 * x + 0.5", "should be an int"),
        ("ArrayOf(int)", "", "[10**6, x]", "np.array([1e6, x])", "[10**6 + 1, x]", "`y[0]`"),
        ("(None,)", "", "np.ones(x)", "[1] * x", "np.ones(x + 1)", "3"),
        ("(None,)", "", "np.ones(x)", "np.ones((x, 1))", "np.ones(x - x)", "3"),
        ("bool", "", "x > 3", "np.bool_(x > 3)", "x > 4", "should be True"),
        ("int | None", "", "x - 3 or None", "(None, 1, 2)[x - 3]", "x - 3", "should be None"),
        ("set[str]", "", "set('abcde'[:x])", "set('abcde'[:x][::-1])", "set('abcdef'[:x + 1])", '"d"'),
        ("list[str]", "", "list('abcde'[:x])", "[*np.array([*'abcde'[:x]])]", "'abcde'[:x]", "a list"),
        ("Sequence[int]", "", "list(range(x))", "(i for i in range(x))", "range(2, x + 2)", "`y` should be [0, 1, 2], and yours is [2, 3, 4]"),
        ("dict", "", "{'W': x * np.eye(3)}", "{'W': (x * np.eye(3)).tolist()}", "{'W': x * np.eye(3) + np.eye(3, k=2)}", '`y["W"][0, 2]`'),
        ("dict[str, int]", "", "{'a': x}", "__import__('collections').Counter('a' * x)", "{'a': x, 'b': 0}", 'key "b"'),
        ("(2,)", ", up_to='sign'", "[1, x]", "[-1, -x]", "[-1, x]", "The sign may differ"),
        ("(2, 2)", ", up_to='column sign'", "[[1, 2], [x, 3]]", "[[1, -2], [x, -3]]", "[[1, 2], [-x, -3]]", "`y[:, 0]"),
        ("list", ", up_to='order'", "['a', x, x]", "[x, 'a', x]", "[x, 'a', 'a']", "should hold 3"),
        ("ArrayOf(int)", ", up_to='relabelling'", "np.arange(x) // 2", "7 - np.arange(x) // 2", "np.arange(x)", "the same label"),
        ("ArrayOf(int)", ", up_to='relabelling'", "np.arange(x) // 2", "np.arange(x) // 2 + 1", "np.arange(x) // 3", "different labels"),
        ("pd.Series", "", "pd.Series({'a': x, 'b': None})", "pd.Series({'a': x, 'b': pd.NA})", "pd.Series({'a': x, 'b': 0})", '`y.loc["b"]`'),
        ("pd.Series", ", up_to='index'", "pd.Series([x, 1])", "pd.Series([x, 1], [5, 6])", "pd.Series([1, x], [1, 0])", "should be 3"),
    ],
)  # fmt: skip
def test_a_kind_of_result(authored, returns, how, right, also_right, wrong, phrase):
    imports = "import pandas as pd\n" * ("pd" in right)
    grade = authored(one_task("n", returns, how=how), f"{imports}def work(x):\n return {right}")
    assert lost(grade(f"return {right}", f"return {also_right}")) == {}
    assert phrase in lost(grade(f"return {right}", f"return {wrong}"))["work.value"]


def test_a_table_is_faulted_by_row_label_and_column(example):
    grade = example("frames")
    result = grade(".str.strip()", "")
    assert marks(result) == {"clean": 5, "summarise": 25, "stratified_split": 40}
    assert "`tidy.loc[" in first(result).message and ', "species"]`' in first(result).message
    assert 'have the column "count"' in first(grade('"count": groups', '"n": groups')).message
    assert named(grade(".nunique()", ".size()")) == {"islands-counted-twice"}
    assert '"species" as its index' in first(grade("(columns)", "(columns).reset_index()")).message
    # The rule itself breaks on this, which is no fault of the grader's.
    bare = grade("test.index), test", "test.index), test[[]]")
    assert "not in the form that this check needs" in lost(bare)["stratified_split.has_its_share"]


def test_arguments_must_be_left_unchanged(example):
    result = example("optimisers")("x = x + velocity", "x += velocity")
    assert list(lost(result)) == ["momentum.unchanged"]
    assert "changes the caller's `x`" in first(result).message
    result = example("frames")(
        "    tidy = birds.dropna",
        "    birds['seen'] = 1; birds = birds.iloc[:, :3]\n    tidy = birds.dropna",
    )
    assert list(lost(result)) == ["clean.unchanged"]


def test_a_function_that_works_in_place(authored):
    grade = authored(
        """
        def cases(draw):
            return {"params": {"W": draw.grid(3, 1, 2)}, "rate": 0.5}
        ex.task("decay", takes=["params", "rate"], sets={"params": dict}).matches(cases, points=1)
        """,
        "def decay(params, rate):\n params['W'] *= rate",
    )
    assert lost(grade("*= rate", "= params['W'] * rate")) == {}
    assert '`params["W"][' in first(grade("*= rate", "-= rate")).message
    assert grade("params['W'] *= rate", "params = {'W': params['W'] * rate}").score == 0


def test_functions_of_every_sort_can_be_passed(authored):
    grade = authored(
        """
        import functools, math
        from scipy.special import expit
        SCALE = 3
        def scaled(x, by=SCALE):
            return by * math.sin(x)
        class Shift:
            def __init__(self, x):
                self.x = x + SCALE
            def __float__(self):
                return self.x
        def cases(draw):
            a = draw.integer(1, 9)
            options = [np.tanh, expit, abs, scaled, functools.partial(scaled, by=a), Shift]
            options.append(lambda x: a * scaled(x))
            return {"g": draw.in_turn(options), "x": draw.integer(1, 9) / 4}
        twice = ex.task("twice", takes=["g", "x"], returns={"y": ()})
        twice.matches(cases, points=1, count=7)
        @twice.invariant(cases, points=1)
        def two_calls(f, case):
            "It calls g twice."
            expect("the number of calls", len(f.calls_to("g", case)), equals=2)
            expect("y", f(case), equals=float(case.g(float(case.g(case.x)))))
        """,
        "def twice(g, x):\n return float(g(float(g(x))))",
    )
    assert lost(grade()) == {}
    assert list(lost(grade(" return", " g(x); return"))) == ["twice.two_calls"]
    crash = first(grade("g(x))))", "g())))"))
    assert "TypeError" in crash.message and crash.place.line == 3


def test_methods_can_be_passed(authored):
    grade = authored(
        """
        import operator, re
        WORD = re.compile("[a-z]+", re.IGNORECASE)
        OPTIONS = [
            (str.split, ["Ab", "c"]),
            (WORD.findall, ["Ab", "c"]),
            (lambda text: WORD.sub("x", text), "x x"),
            ({"Ab c": 7}.get, 7),
            ("-".join, "A-b- -c"),
            (dict.fromkeys, {"A": None, "b": None, " ": None, "c": None}),
            (operator.itemgetter(1), "b"),
        ]
        def cases(draw):
            g, result = draw.in_turn(OPTIONS)
            return {"g": g, "text": "Ab c", "result": result}
        apply = ex.task("apply", takes=["g", "text"], returns={"y": Any})
        @apply.accuracy(lambda draw: {"options": OPTIONS}, points=1, margin=0)
        def all_arrive(f, case):
            "Each arrives."
            for g, result in case.options:
                expect("y", f(g=g, text="Ab c"), equals=result)
            return 1
        apply.matches(cases, points=1)
        """,
        "def apply(g, text):\n return g(text)",
    )
    assert lost(grade()) == {}
    assert grade("g(text)", "g(text + 'd')").score == 0


def test_objects_can_be_passed(authored):
    grade = authored(
        """
        import collections, dataclasses, enum
        class Move(enum.Enum):
            UP = 1
            DOWN = -1
        @dataclasses.dataclass
        class Ladder:
            height: int
            best: Move = Move.UP
            def step(self, move):
                assert isinstance(move, Move)
                self.height += move.value
                self.seen.append(self.height)
                return sum(self.seen)
        def cases(draw):
            ladder = Ladder(draw.integer(1, 99))
            ladder.seen = collections.deque([5], maxlen=2)
            return {"ladder": ladder, "moves": [Move.UP, Move.UP, draw.choice(list(Move))]}
        climb = ex.task("climb", takes=["ladder", "moves"], returns={"totals": list[int]})
        climb.matches(cases, points=1)
        @climb.invariant(cases, points=1)
        def starts_afresh(f, case):
            "Each call starts from the same height."
            expect("the first", [f(case)[0], f(case)[0]], equals=case.ladder.height + 6)
        """,
        "def climb(ladder, moves):\n return [ladder.step(move) for move in moves]",
    )
    assert lost(grade()) == {}
    wrong = grade("step(move)", "step(move) + ladder.best.value")
    assert wrong.score == 0 and "class Ladder" in first(wrong).evidence.inputs["ladder"]


def test_a_librarys_object_can_be_passed(authored):
    grade = authored(
        """
        from scipy.stats import norm
        def cases(draw):
            return {"law": norm(draw.integer(0, 9), 2)}
        ex.task("top", takes=["law"], returns={"y": ()}).matches(cases, points=1, count=4)
        """,
        "def top(law):\n return law.ppf(0.9)",
    )
    assert (grade().score, grade("0.9", "0.1").score) == (1, 0)


def test_a_cache_may_be_anything(example):
    grade = example("layers")
    edits = ("(X, hidden, mask)\n", "lambda: (X, hidden, mask)\n", "= cache\n", "= cache()\n")
    assert lost(grade(*edits)) == {}
    result = grade('"b1": back.sum(axis=0)', '"b1": back.max(axis=0)')
    assert list(lost(result)) == ["backward.value", "backward.gradient"]
    assert all('grads["b1"][' in message for message in lost(result).values())
    result = grade("    hidden = np.tanh(X @", "    1 / 0\n    hidden = np.tanh(X @")
    assert [check.function for check in result.complaints()] == ["forward"]


def test_a_backward_pass_may_be_the_slope_of_a_wrong_forward_pass(example):
    grade = example("layers")
    unscaled = ("(rng.random(shape) >= p) / (1 - p)", "(rng.random(shape) >= p) * 1.0")
    assert list(lost(grade(*unscaled))) == ["dropout_mask.two_values"]
    assert "backward.gradient" in lost(grade(*unscaled, "dout @ params", "2 * dout @ params"))
    all_zeros = ('(hidden * mask) @ params["W2"] + params["b2"]', '0 * hidden @ params["W2"]')
    assert "backward.gradient" in lost(grade(*all_zeros, "= cache\n", "= cache; dout = 0 * dout\n"))


def test_a_gradient_through_nested_parameters(authored):
    grade = authored(
        """
        def cases(draw):
            return {"params": {"W": draw.grid((2, 3), 1, 2), "b": [draw.grid(2, 1, 2), 0.5]}}
        cost = ex.task("cost", takes=["params"], returns={"J": (), "grads": dict})
        cost.gradient(cases, wrt="params", points=1)
        """,
        """
        def cost(params):
            W, (b, c) = params["W"], params["b"]
            return (W**2).sum() + c * b.sum(), {"dW": 2 * W, "db": [c + 0 * b, b.sum()]}
        """,
    )
    assert lost(grade()) == {}
    assert '`grads["db"][1]`' in first(grade("b.sum()]", "b.mean()]")).message
    assert "should have the key" in first(grade('"dW"', '"V"')).message


def test_a_failed_rule_is_shrunk(authored):
    grade = authored(
        """
        def cases(draw):
            return {"words": [draw.choice(["a", "bb", "ccc"]) for _ in range(draw.integer(0, 30))]}
        counts = ex.task("counts", takes=["words"], returns={"counts": dict[str, int]})
        @counts.invariant(cases, points=1)
        def total(f, case):
            "The counts add up."
            expect("their total", sum(f(case).values()), equals=len(case.words))
        """,
        "def counts(words):\n return {word: words.count(word) for word in words}",
    )
    evidence = first(grade("words.count(word)", "1")).evidence
    assert evidence.shrunk and evidence.inputs == {"words": '["a", "a"]'}


@pytest.mark.parametrize(
    ("result", "phrase"),
    [
        ("x.append(x) or x", "nested too deeply"),
        ("iter(int, 1)", "more than 16 MB"),
        ("['x' * 10**8]", "more than 16 MB"),
        ("[10**9000]", "4,000 digits"),
        ("[open]", "`y[0]` is a"),
    ],
)
def test_a_result_past_the_limits(authored, result, phrase):
    grade = authored(one_task("[n]", "list"), "def work(x):\n return x * 2")
    assert phrase in lost(grade("x * 2", result))["work.value"]


def test_an_optional_argument_is_tried_with_and_without(authored):
    grade = authored(
        """
        def cases(draw):
            more = draw.in_turn([{}, {"power": 3}, {"shift": 2.0}, {"power": 1, "shift": 1.0}])
            return {"x": draw.grid(3, 2, 4), **more}
        takes, optional = ["x", "power", "shift"], ["power", "shift"]
        lift = ex.task("lift", takes=takes, optional=optional, returns={"y": (3,)})
        lift.matches(cases, points=1)
        lift.unchanged(cases, points=1)
        ex.class_task("Lift", takes={"by": "shift"}, optional=["by"])
        ex.task("Lift.on", takes=["x"], returns={"y": (3,)}).matches(cases, points=1)
        """,
        """
        def lift(x, power=2, shift=0.5):
            return x**power + shift
        class Lift:
            def __init__(self, by=1.5):
                self.by = by
            def on(self, x):
                return x + self.by
        """,
    )
    assert lost(grade("x**power + shift", "shift + x**power")) == {}
    assert list(lost(grade("power=2", "power=1"))) == ["lift.value"]
    assert list(lost(grade("x**power + shift", "x**2 + shift"))) == ["lift.value"]
    assert list(lost(grade("by=1.5", "by=1"))) == ["Lift.on.value"]
    assert "without `power`, which needs a default" in first(grade("power=2", "power")).message


def test_calls_are_listed_alike_however_their_arguments_are_passed(authored):
    grade = authored(
        """
        def gap(a, b, scale=1):
            return scale * (a - b)
        def cases(draw):
            return {"g": gap, "x": draw.integer(2, 9)}
        use = ex.task("use", takes=["g", "x"], returns={"y": ()})
        @use.invariant(cases, points=1)
        def passes_x_first(f, case):
            "It passes x and 1."
            assert f.calls_to("g", case) == [(case.x, 1, 1)]
        """,
        "def use(g, x):\n    return g(x, 1)\n",
    )
    for call, score in [("g(b=1, a=x)", 1), ("g(x, scale=1, b=1)", 1), ("g(b=x, a=1)", 0)]:
        assert grade("g(x, 1)", call).score == score


def test_each_gives_what_a_loop_of_calls_gives(authored):
    grade = authored(
        """
        def cases(draw):
            return {"x": draw.integer(2, 9), "k": 0}
        noisy = ex.task("noisy", takes=["x", "k"], returns={"y": ()})
        @noisy.invariant(cases, points=1)
        def adds_k(f, case):
            "It adds k, and some noise."
            results = f.each(case, k=[10, 20, 10])
            expect("the whole part", np.floor(results), equals=case.x + np.array([10, 20, 10]))
            assert results[0] != results[2]
        """,
        "import random\ndef noisy(x, k):\n    return x + k + random.random()\n",
    )
    assert grade("x + k", "k + x").score == 1
    assert grade("x + k", "x + 10").score == grade("random.random()", "0.5").score == 0


@pytest.mark.parametrize("how", ['new="3 *"', 'new="{} *", between=(2.5, 5)'])
def test_a_mistake_is_named_though_the_right_answer_holds_nan(tmp_path, how):
    checks = one_task("np.append(draw.grid(n, 1, 5), np.nan)", "ArrayOf(float)")
    files = files_of(checks, "def work(x):\n    return 2 * x  # SOLUTION\n")
    files["solutions/hw/mistakes.py"] = (
        "from grader import Mistake\n"
        'MISTAKES = [Mistake("large", function="work", idea="Too large.", question="Why?", '
        f'old="2 *", {how})]\n'
    )
    run("key", cwd=save(tmp_path, files | {"hw.py": "def work(x):\n    return x * 3\n"}))
    assert "Too large. On this input" in run("hw", cwd=tmp_path).stdout


@pytest.mark.parametrize("seed", "abcde")
def test_an_invariants_cases_are_no_near_copies(seed):
    cases = draw_with_hypothesis(lambda draw: {"x": draw.grid(20, -50, 50)}, 6, seed)
    assert len(cases) == 6
    for one, other in combinations(cases, 2):
        assert (one["x"] == other["x"]).mean() < 0.75


@pytest.mark.parametrize(
    ("kind", "result"),
    [("(None,)", "np.array(x)"), ("()", "sum(x)"), ("float", "sum(x)"), ("list[float]", "x"), ("list", "x"), ("np.ndarray", "np.array(x)"), ("ArrayOf(float)", "np.array(x)")],
)  # fmt: skip
def test_a_complex_number_with_no_imaginary_part_is_a_real_one(authored, kind, result):
    """Newer releases of NumPy's `eig` return such numbers, even for a symmetric matrix."""
    reference = (
        f"import numpy as np\ndef work(x):\n    x = [v + 0.5 for v in x]\n    return {result}\n"
    )
    graded = authored(one_task("list(draw.grid(n, 1, 9))", kind), reference)
    assert graded("v + 0.5", "v + 0.5 + 0j").score == 10
    assert graded("v + 0.5", "v + 0.5 + 1j").score == 0
