"""A notebook of variables: a table, a number, a choice, an array and a fitted model."""

from pathlib import Path

import numpy as np
import pandas as pd

from grader import Assignment

ex = Assignment(__file__, "Which seedlings survive?")

ex.variable("clean", pd.DataFrame, points=2, up_to="index", reveal="verdict")
ex.variable("survival_rate", float, points=2, atol=0.005)
ex.variable(
    "by_soil",
    pd.DataFrame,
    points=3,
    columns=["light", "water", "survived"],
    up_to=["order", "column order"],
)
ex.variable("best_soil", str, points=1, choices=["clay", "loam", "sand"])
ex.variable("features", np.ndarray, points=2)
model = ex.variable("model", object)


def cases_from(path):
    """Make a generator that gives 200 of a file's seedlings."""

    def seedlings(draw):
        table = pd.read_csv(path).dropna()
        table = table.iloc[draw.permutation(len(table))[:200]]
        return {"X": table[["light", "water"]].to_numpy(float), "y": table["survived"].to_numpy()}

    return seedlings


@model.accuracy(cases_from(Path(__file__).parent / "data/seedlings.csv"), points=2, at_least=0.75)
def fitted(model, case):
    """It predicts most of the seedlings that it was fitted to."""
    return np.mean(model.predict(case.X) == case.y)


ex.question(
    "next_step",
    "What would you add to `features` to predict better, and why?",
    points=2,
    rubric={"Names the soil": 1, "Gives a reason from the data": 1},
)
