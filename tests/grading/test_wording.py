"""What a failure says: only what is true, and in terms that a beginner has met."""

import textwrap

import pandas as pd
import pytest

from grader.values.difference import Comparison
from grader.values.side_by_side import plainest_difference, side_by_side
from tests.support import first, reference

PAIRS = """
    def cases(draw):
        return dict(pairs=[(draw.choice("abc"), int(n)) for n in draw.permutation(9)[:3]])
    ex.task("work", takes=["pairs"], returns=dict(ranked=list)).matches(cases, points=1)
"""
RANK = """
    def work(pairs):
        ranked = sorted(pairs, key=lambda pair: pair[1])
        return ranked
"""
TABLE = pd.DataFrame({"count": [2, 5, 7], "mass": [1.5, 2.5, 3.5]}, index=["jay", "owl", "wren"])


def test_a_short_list_is_given_whole(authored):
    lead = first(authored(PAIRS, RANK)("pair[1]", "-pair[1]"))
    expected, actual = lead.evidence.expected, lead.evidence.actual
    assert lead.message == f"On this input `ranked` should be {expected}, and yours is {actual}."


@pytest.mark.parametrize(
    ("new", "said"),
    [
        ("return ranked.sort()", "That is the value of `ranked.sort()` at hw.py, line 5."),
        ("if not ranked:\n        return ranked", "it gets to its end without meeting a `return`."),
        ("print(ranked)", "Is `return` missing?"),
        (
            "if ranked:\n        return\n    return ranked",
            "`return` at hw.py, line 6 has no value.",
        ),
        ("def inner():\n        return ranked\n    inner()", "Is `return` missing?"),
    ],
)
def test_return_is_asked_for_only_where_there_is_none(authored, new, said):
    assert first(authored(PAIRS, RANK)("return ranked", new)).message.endswith(said)


def test_a_crash_is_shown_though_the_other_calls_hand_back_an_argument(authored):
    checks = """
        def cases(draw):
            return dict(items=draw.in_turn([[], [1], [2, 3], [4, 5, 6], [7, -1, 8]]))
        ex.task("work", takes=["items"], returns=dict(kept=list)).matches(cases, points=1, count=5)
    """
    right = "def work(items):\n    return [item for item in items if item > 0]"
    wrong = "for i in range(len(items) + 0):\n        if items[i] < 0:\n            del items[i]\n    return items"
    lead = first(authored(checks, right)("return [item for item in items if item > 0]", wrong))
    assert lead.message.startswith("IndexError was raised") and lead.suspects
    assert lead.evidence.inputs == {"items": "[7, -1, 8]"}


def test_a_generator_lacks_no_return(authored):
    checks = PAIRS.replace("ranked=list", "ranked=Sequence[Any]")
    grade = authored(
        f"\n    from collections.abc import Sequence\n    from typing import Any{checks}", RANK
    )
    lead = first(grade("return ranked", "for pair in ranked:\n        yield (str(pair) * 2, 0.5)"))
    assert lead.suspects and not any(clue.gap for clue in lead.clues)


@pytest.mark.parametrize(("ending", "is_advised"), [("J, 'grad'", False), ("{'J': J}", True)])
def test_a_return_that_is_there_is_not_advised(grade, ending, is_advised):
    code = f"""
        import numpy as np
        def cost_function(theta, X, y):
            J = np.mean(np.logaddexp(0, X @ theta) - y * (X @ theta))
            return {ending}
    """
    lead = first(grade("ex2", textwrap.dedent(code), only="cost_function"))
    assert ("`return J, grad`" in lead.message) == is_advised


@pytest.mark.parametrize(
    ("up_to", "rearranged", "cell"),
    [
        ([], TABLE, '.loc["owl", "mass"]'),
        (["order", "column order"], TABLE.iloc[::-1, ::-1], '.loc["owl", "mass"]'),
        (["order", "index"], TABLE.iloc[[1, 2, 0]].reset_index(drop=True), '.loc[0, "mass"]'),
    ],
)
def test_the_cell_that_differs_is_named_and_marked(up_to, rearranged, cell):
    wrong, comparison = rearranged.replace(2.5, 9.25), Comparison(up_to=frozenset(up_to))
    assert plainest_difference(wrong, TABLE, comparison).where == cell
    expected, actual = side_by_side(wrong, TABLE, comparison)
    assert "»2.5«" in expected and "»9.25«" in actual and (expected + actual).count("»") == 2


def test_a_marked_cell_is_in_sight_in_a_long_table():
    right = pd.Series(range(100))
    assert "»-1«" in side_by_side(right.replace(70, -1), right, Comparison())[1]


def test_a_table_in_any_order_is_faulted_by_its_column(example):
    lead = first(example("frames")(".nunique()", ".count()"))
    assert '"islands"]` should be' in lead.message and "»" in lead.evidence.actual


def test_a_method_is_shown_in_the_stubs_names(example):
    lead = first(example("estimator")("def predict_proba(self, X):", "def predict_proba(self, X):\n        X = X + 1"))  # fmt: skip
    assert "`predict_proba(X)[" in lead.message and "`P" not in lead.message
    assert list(lead.evidence.inputs) == ["smoothing", "X in fit", "y", "X"]


@pytest.mark.skipif(int(pd.__version__.split(".")[0]) < 3, reason="It works before pandas 3.")
def test_a_librarys_warning_is_passed_on(example):
    code = """
        def clean(birds):
            tidy = birds.dropna(subset=["species"]).copy()
            tidy["species"] = tidy["species"].str.strip().str.lower()
            middle = tidy.groupby("species")["mass"].transform("median")
            tidy["mass"][tidy["mass"].isna()] = middle
            return tidy
    """
    lead = first(example("frames")(more=code))
    assert lead.suspects[0].code.strip().startswith('tidy["mass"][')
    assert f"At {lead.suspects[0]} a library warned:" in lead.message
    assert "chained assignment" in lead.message


def test_a_method_that_is_not_called_is_said_to_be_so(example):
    code = """
        def clean(birds):
            tidy = birds.dropna(subset=["species"]).copy
            tidy["species"] = tidy["species"].str.strip().str.lower()
            middle = tidy.groupby("species")["mass"].transform("median")
            return tidy.assign(mass=tidy["mass"].fillna(middle))
    """
    assert "but not called" in first(example("frames")(more=code)).clues[0].kind


def test_the_note_names_the_file_that_was_graded(grade):
    unwritten = "import numpy as np\ndef sigmoid(z):\n    g = np.zeros(np.shape(z))\n    return g\n"
    result = grade("ex2", {"ex2.py": unwritten, "work.py": reference("ex2")})
    graded = {function.name: function.listing[0].file for function in result.functions}
    assert graded["sigmoid"] == "work.py"
    assert not any("the one in ex2.py was graded" in note for note in result.notes)


@pytest.mark.parametrize(("old", "new"), [("applymap", "`map`"), ("append", "`pd.concat`"), ("iteritems", "`items`")])  # fmt: skip
def test_a_method_that_pandas_removed_is_given_its_replacement(example, old, new):
    if hasattr(pd.DataFrame, old):
        pytest.skip("this pandas still has it")
    said = first(example("frames")("    return tidy", f"    return tidy.{old}(str)")).message
    assert new in said and "Did you mean" not in said
