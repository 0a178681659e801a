"""The marking scheme for frames."""

import numpy as np
import pandas as pd

from grader import Assignment, expect

from .cases import messy, splits, tidy

ex = Assignment(__file__, "Cleaning, grouping and splitting")

clean = ex.task("clean", takes=["birds"], returns={"tidy": pd.DataFrame})
clean.matches(messy, points=30, count=4)
clean.unchanged(messy, points=5, count=1)

summarise = ex.task("summarise", takes=["birds"], returns={"summary": pd.DataFrame})
summarise.matches(tidy, up_to=["order", "column order"], points=25, count=4)

split = ex.task(
    "stratified_split",
    takes=["table", "column", "share", "rng"],
    returns={"train": pd.DataFrame, "test": pd.DataFrame},
)


@split.measure(splits, points=20, count=3, what="the number of rows in `test`")
def has_its_share(f, case):
    """`test` has its share of each group."""
    values = list(f(case).test[case.column])
    return {value: values.count(value) for value in sorted(set(case.table[case.column]))}


@split.invariant(splits, points=10, count=2)
def loses_nothing(f, case):
    """Each row is in either `train` or `test`, with its label."""
    expect("the two together", pd.concat(f(case)), equals=case.table, up_to="order")


@split.invariant(splits, points=10, count=1)
def is_up_to_rng(f, case):
    """It is `rng` that decides which rows are held out."""
    others = [f(case, rng=np.random.default_rng(seed)).test.index for seed in range(6)]
    assert len(set(map(frozenset, others))) > 1, "Six generators all give the same rows."
    expect("`test` from an equal generator", f(case).test, equals=f(case).test)
