"""Large values are compared by whole columns, with the same outcome as one cell at a time."""

import datetime
import itertools
import math
import random

import numpy as np
import pandas as pd
import pytest

from grader.values.columns import Matrices, sort_key
from grader.values.difference import Comparison
from grader.values.show import brief
from grader.values.tree import key_name

DAY = datetime.datetime(2020, 1, 1)
# Many of the floats are within a tolerance of one another, and on both sides of a rounding.
CELLS = {
    "float64": lambda r: r.choice([r.randrange(40) * 6e-5, r.random(), math.nan, math.inf]),
    "float32": lambda r: r.randrange(9) / 7,
    "int64": lambda r: r.randrange(-3, 3),
    "uint64": lambda r: 2**60 + r.randrange(3),
    "bool": lambda r: r.random() < 0.5,
    "Int64": lambda r: r.choice([1, 2, None]),
    "boolean": lambda r: r.choice([True, False, None]),
    "string": lambda r: r.choice(["a", "a b", "", 'a"', None]),
    "category": lambda r: r.choice(["x", "y", None]),
    "datetime64[ns]": lambda r: r.choice([DAY, DAY.replace(year=2021), None]),
    "object": lambda r: r.choice(["1", 1, 1.00001, True, np.True_, None, b"1", DAY, 0.5]),
}
COMPARISONS = [{}, {}, {"rtol": 0, "atol": 0}, {"atol": 2}, {"finer": {1.0: 1e-9, 6e-5: 1e-9}}]


def tables(chance):
    """Make an expected table, and one that is nearly the same."""
    dtypes = chance.choices(list(CELLS), k=chance.randint(1, 3))
    rows = [[CELLS[dtype](chance) for dtype in dtypes] for _ in range(chance.randint(64, 90))]
    copy = [list(row) for row in rows]
    for _ in range(chance.choice([0, 0, 1, 5])):
        column = chance.randrange(len(dtypes))
        chance.choice(copy)[column] = CELLS[dtypes[column]](chance)
    noise = chance.choice([0, 2e-5, 1.1e-4])
    for row in copy:
        row[:] = [x + chance.uniform(-noise, noise) if type(x) is float else x for x in row]
    return [
        pd.DataFrame({i: pd.Series([r[i] for r in side], dtype=d) for i, d in enumerate(dtypes)})
        for side in (copy, rows)
    ]


def rows_of(table):
    return [list(row) for row in zip(*(table[label].array for label in table), strict=True)]


def plainly_in_order(comparison, actual, expected):
    for label in expected:
        for row, pair in enumerate(zip(actual[label].array, expected[label].array, strict=True)):
            yield from comparison.differences(*pair, f".loc[{row}, {key_name(label)}]")


def plainly_in_any_order(comparison, actual, expected):
    """Kuhn's matching: a row whose partner is taken asks the taker to find another."""
    theirs, ours = sorted(actual, key=sort_key), sorted(expected, key=sort_key)
    partners = {}

    def pair(row, asked):
        free = (i for i in range(len(theirs)) if i not in partners)
        for i in itertools.chain(free, list(partners)):
            if i not in asked and not comparison.first(theirs[i], row):
                asked.add(i)
                if i not in partners or pair(partners[i], asked):
                    partners[i] = row
                    return True
        return False

    for row in ours:
        if not pair(row, set()):
            return "missing_item", brief(row)
    left = [row for i, row in enumerate(theirs) if i not in partners]
    return ("extra_item", brief(left[0])) if left else None


def code_and_item(difference):
    if difference:
        data = difference.how.data
        return difference.how.code, data.get("expected", data.get("actual"))
    return None


@pytest.mark.parametrize("rounds", [50, pytest.param(1000, marks=pytest.mark.slow)])
def test_whole_columns_give_the_same_differences_as_single_cells(rounds):
    outcomes = set()
    for seed in range(rounds):
        chance = random.Random(seed)
        options = chance.choice(COMPARISONS)
        plain = Comparison(**options)
        actual, expected = tables(chance)
        wanted = list(plainly_in_order(plain, actual, expected))
        assert list(plain.differences(actual, expected)) == wanted, seed
        assert len(list(plain.differences(rows_of(actual), rows_of(expected)))) == len(wanted), seed

        order = chance.sample(range(len(actual)), len(actual))
        actual = actual.iloc[chance.choice([order, order, order[1:], order + order[:40]])]
        forms = [(rows_of(actual), rows_of(expected))]
        forms.append((list(actual[0].array), list(expected[0].array)))
        if set(expected.dtypes.astype(str)) <= {"float64", "int64"} and len(actual) == len(order):
            forms.append((actual.to_numpy(), expected.to_numpy()))
        any_order = Comparison(**options, up_to=frozenset({"order", "index"}))
        wanted = [plainly_in_any_order(plain, *form) for form in forms]
        assert [code_and_item(any_order.first(*form)) for form in forms] == wanted, seed
        assert code_and_item(any_order.first(actual, expected)) == wanted[0], seed
        outcomes.add(wanted[0] and wanted[0][0])
    assert outcomes == {None, "missing_item", "extra_item"}


@pytest.mark.parametrize("up_to", [(), ("order",), ("order", "index")])
def test_the_work_on_a_large_table_is_not_quadratic_nor_done_cell_by_cell(monkeypatch, up_to):
    count, rng = 10_000, np.random.default_rng(0)
    expected = pd.DataFrame({"k": rng.choice(["a", "b"], count), "n": rng.permutation(count)})
    expected["x"] = rng.random(count)
    wrong = expected.assign(x=expected.x + (expected.index == count - 1))
    with_extras = pd.concat([expected.assign(x=-1.0), expected])
    work = {"cells": 0, "rows": 0}
    error, agree = Comparison._error, Matrices._agree

    def counted_error(*arguments):
        work["cells"] += 1
        return error(*arguments)

    def counted_agree(*arguments):
        agrees = agree(*arguments)
        work["rows"] += agrees.size
        return agrees

    monkeypatch.setattr(Comparison, "_error", counted_error)
    monkeypatch.setattr(Matrices, "_agree", counted_agree)
    comparison = Comparison(up_to=frozenset(up_to))
    assert comparison.first(expected.assign(x=np.float32(expected.x)), expected) is None
    assert comparison.first(wrong, expected) and comparison.first(with_extras, expected)
    assert work["cells"] < 100 and work["rows"] < 100 * count


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("as_items", [np.array, lambda rows: [{"x": row} for row in rows.tolist()]])
def test_crowded_values_are_accepted_in_any_order(columns, as_items):
    """Many lie within a tolerance of several others, so the first partner is not always right."""
    rng, comparison = np.random.default_rng(0), Comparison(up_to=frozenset(["order"]))
    for _ in range(10):
        expected = 1 + rng.random((40, columns)) * 0.008
        actual = rng.permutation(expected + rng.uniform(-9e-4, 9e-4, expected.shape))
        assert comparison.first(as_items(actual), as_items(expected)) is None
        actual[:20] = actual.max(axis=0)
        assert comparison.first(as_items(actual), as_items(expected)).how.code == "missing_item"


@pytest.mark.parametrize("size", [300, 1000, 100_000])
def test_a_shuffle_of_random_numbers_is_accepted(size):
    rng, comparison = np.random.default_rng(size), Comparison(up_to=frozenset(["order"]))
    for _ in range(3):
        expected = rng.random(size)
        assert comparison.first(rng.permutation(expected).astype("f4"), expected) is None
