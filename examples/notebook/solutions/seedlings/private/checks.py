"""Judges the model on seedlings that students never get."""

from pathlib import Path

import numpy as np


def add_checks(public):
    unseen = public.cases_from(Path(__file__).parent / "held_out.csv")

    @public.model.accuracy(unseen, points=6, margin=0.07)
    def held_out(model, case):
        """It predicts seedlings that it has not seen."""
        return np.mean(model.predict(case.X) == case.y)
