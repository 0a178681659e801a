"""Classes, marked method by method."""

import pytest

from tests.support import first, lost, marks, named, reasons

FULL = {"NaiveBayes.fit": 40, "NaiveBayes.predict_proba": 30, "NaiveBayes.predict": 20}
PREDICTION = "return self.classes_[self.predict_proba(X).argmax(axis=1)]"


@pytest.mark.parametrize(
    ("edits", "reason", "name"),
    [
        (("argmax", "argmin"), "wrong_value", "`labels["),
        ((PREDICTION, "raise NotImplementedError"), "not_implemented", "predict"),
        ((PREDICTION, "return ("), "raised", "syntax"),
        ((PREDICTION, "return self.labels"), "raised", "AttributeError"),
        ((PREDICTION, "import os; os._exit(1)"), "exited", "`NaiveBayes.predict`"),
        (("def predict(", "def guess("), "undefined", "predict"),
    ],
)
def test_a_wrong_predict_does_not_cost_fit(example, edits, reason, name):
    result = example("estimator")(*edits)
    assert marks(result) == FULL | {"NaiveBayes.predict": 0}
    assert first(result).reason == reason and name.lower() in first(result).message.lower()


def test_the_place_is_in_the_method(example):
    grade = example("estimator")
    assert "argmin" in first(grade("argmax", "argmin")).place.code
    assert "self.labels" in first(grade(PREDICTION, "return self.labels")).place.code


@pytest.mark.parametrize(
    "edits",
    [
        ("rows.mean(axis=0)", "rows.sum(axis=0)"),
        ("        if len(X) != len(y):", "        raise NotImplementedError\n        if 0:"),
        ("groups = [X", "groups = [[X"),
        ("self.priors_ = ", "self.prior = "),
    ],
)
def test_a_wrong_fit_does_not_cost_predict(example, edits):
    result = example("estimator")(*edits)
    assert {name.rpartition(".")[0] for name in lost(result)} == {"NaiveBayes.fit"}


def test_a_mistake_is_named_in_its_method(example):
    grade = example("estimator")
    assert named(grade("+ self.smoothing", "+ 0")) == {"no-smoothing"}
    result = grade("np.log(self.priors_) - ", "0 - ")
    assert [(c.function, c.mistake) for c in result.complaints()] == [
        ("NaiveBayes.predict_proba", "no-priors")
    ]


@pytest.mark.parametrize(
    ("new", "phrase"),
    [
        ("pass", "yours raises IndexError"),
        ("return self", "yours raises nothing"),
        ("raise TypeError", "yours raises TypeError"),
        ("raise UnicodeError", None),
    ],
)
def test_a_required_exception(example, new, phrase):
    result = example("estimator")('raise ValueError("X and y differ in length")', new)
    assert list(lost(result)) == ["NaiveBayes.fit.refuses_other_lengths"] * bool(phrase)
    assert not phrase or phrase in first(result).message


def test_other_ways_to_write_a_class(example):
    more = """
        from dataclasses import dataclass
        @dataclass
        class NaiveBayes(Base):
            smoothing: float
            def predict(self, rows):
                return super().predict(rows).tolist()
    """
    assert lost(example("estimator")("class NaiveBayes", "class Base", more=more)) == {}


def test_a_missing_class_is_said_once(example):
    result = example("estimator")("class NaiveBayes", "class Other")
    assert result.score == 0 and "NaiveBayes" in first(result).message


def test_an_instance_keeps_its_state_from_call_to_call(authored):
    grade = authored(
        """
        def cases(draw):
            return {"size": draw.integer(2, 3), "items": list("abcde"[: draw.integer(4, 5)])}
        buffer = ex.class_task("Buffer", takes=["size"])
        @buffer.invariant(cases, points=1)
        def keeps_the_last(f, case):
            "It keeps the latest items."
            one, other = f.instance(case), f.instance(case)
            for item in case.items:
                one.push(item)
            expect("its items", list(one), equals=case.items[-case.size :])
            expect("its first", one[0], equals=case.items[-case.size])
            expect("the length of another", len(other), equals=0)
            one.size = 1
            one.push("z")
            expect("its items", one.items, equals=["z"])
        """,
        """
        class Buffer:
            def __init__(self, size):
                self.size, self.items = size, []
            def push(self, item):
                self.items.append(item)
                del self.items[: -self.size]
            def __len__(self):
                return len(self.items)
            def __iter__(self):
                yield from self.items
            def __getitem__(self, index):
                return self.items[index]
        """,
    )
    assert lost(grade()) == {}
    assert grade("[: -self.size]", "[self.size :]").score == 0
    shared = grade("(self, size)", "(self, size, items=[])", "size, []", "size, items")
    assert "the length of another should be 0" in first(shared).message


def test_a_layer_with_known_weights(authored):
    grade = authored(
        """
        def cases(draw):
            shapes = {"self.W": (3, 2), "X": (4, 3), "dout": (4, 2)}
            return {"n": 3, "k": 2, **{name: draw.grid(s, -2, 2) for name, s in shapes.items()}}
        ex.class_task("Dense", takes=["n", "k"])
        forward = ex.task("Dense.forward", takes=["X"], returns={"out": (4, 2)})
        forward.matches(cases, points=1)
        backward = ex.task(
            "Dense.backward", takes=["dout"], returns={"dX": (4, 3)}, sets={"dW": (3, 2)}, after=forward
        )
        backward.gradient(cases, wrt={"X": "dX", "self.W": "dW"}, cost=forward, upstream="dout", points=1)
        """,
        """
        class Dense:
            def __init__(self, n, k):
                self.W = np.random.randn(n, k)
            def forward(self, X):
                self.X = X
                return X @ self.W
            def backward(self, dout):
                self.dW = self.X.T @ dout
                return dout @ self.W.T
        """,
    )
    assert lost(grade("self.X = X", "self.seen = X", "self.X.T", "self.seen.T")) == {}
    result = grade("T @ dout", "T @ dout / 4")
    assert reasons(result) == {"Dense.backward.gradient": "wrong_gradient"}
    assert "`dW[" in first(result).message
    assert reasons(grade("return X @", "return 2 * X @")) == {"Dense.forward.value": "wrong_value"}


def test_a_method_that_calls_an_unwritten_function(authored):
    grade = authored(
        """
        def cases(draw):
            return {"text": "abcde"[: draw.integer(2, 5)], "n": draw.integer(1, 2)}
        pieces = ex.task("pieces", takes=["text", "n"], returns={"found": list[str]})
        pieces.matches(cases, points=1)
        @pieces.invariant(cases, points=1)
        def refuses_zero(f, case):
            "It refuses n = 0."
            with f.raises(ValueError):
                f(case, n=0)
        ex.class_task("Model", takes=["n"])
        ex.task("Model.fit", takes=["text"], sets={"seen": set}).matches(cases, points=1)
        """,
        """
        def pieces(text, n):
            if n < 1:
                raise ValueError
            return [text[i : i + n] for i in range(len(text) - n + 1)]
        class Model:
            def __init__(self, n):
                self.n = n
            def fit(self, text):
                self.seen = set(pieces(text, self.n))
        """,
    )
    unwritten = grade("if n < 1:", "raise NotImplementedError\n    if n < 1:")
    assert marks(unwritten) == {"pieces": 0, "Model.fit": 1}  # The key answers for `pieces`.
    assert first(unwritten).reason == "not_implemented"
    assert first(grade("n < 1", "n < 0")).evidence.inputs["n"] == "0"


def test_the_students_own_instance_as_an_argument(authored):
    grade = authored(
        """
        def cases(draw):
            return {"start": draw.integer(1, 9), "times": draw.integer(1, 3)}
        counter = ex.class_task("Counter", takes=["start"], sets={"count": int})
        counter.matches(cases, points=1)
        wind = ex.task("wind", takes=["counter", "times"], returns={"count": int}, after=counter)
        @wind.invariant(cases, points=1)
        def adds(f, case):
            "It adds to the counter."
            mine = f.using(counter).instance(case)
            expect("the count", f(case, counter=mine, times=7), equals=case.start + 8)
            expect("the counter's own", mine.count, equals=case.start + 8)
        """,
        """
        class Counter:
            def __init__(self, start):
                self.count = start + 1
        def wind(counter, times):
            counter.count += times; return counter.count
        """,
    )
    assert lost(grade()) == {}
    assert first(grade("+= times", "-= times")).evidence.inputs == {"times": "7"}
    unwritten = grade("counter.count += times; return counter.count", "raise NotImplementedError")
    assert first(unwritten).status == "not_attempted"


def test_any_of_several_exceptions_will_do(authored):
    work = authored(
        """
        def cases(draw):
            return {"n": draw.integer(1, 5)}
        half = ex.task("half", takes=["n"], returns={"y": ()})
        @half.invariant(cases, points=1)
        def refuses_zero(f, case):
            "It refuses n = 0."
            with f.raises(ValueError, RuntimeError):
                f(n=0)
            with f.raises((ValueError, RuntimeError)):
                f(n=-1)
            with f.raises("TooSmall", "RuntimeError"):
                f(n=-2)
        """,
        """
        class TooSmall(ValueError):
            pass
        def half(n):
            if n < 1:
                raise TooSmall
            return n / 2
        """,
    )
    assert work("raise TooSmall", "raise RuntimeError").score == 1
    assert work("raise TooSmall", "raise ValueError").score == 0
    [check] = work("raise TooSmall", "raise KeyError").checks
    assert "should raise ValueError or RuntimeError, and yours raises KeyError" in check.message


def test_a_rule_that_alters_its_case_leaves_the_next_students_alone(authored):
    work = authored(
        """
        def cases(draw):
            return {"counts": {"a": draw.integer(1, 5), "b": 2}}
        total = ex.task("total", takes=["counts"], returns={"y": ()})
        @total.invariant(cases, points=1)
        def adds_up(f, case):
            "Each count adds to it."
            expect("the fall", f(case) - case.counts.pop("b"), equals=f(case))
        """,
        "def total(counts):\n    return sum(counts.values())\n",
    )
    assert [work("sum", "1 * sum").score for _ in range(2)] == [1, 1]
