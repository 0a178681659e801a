"""What students are not handed: digits that no model can have been trained on."""

from pathlib import Path

import numpy as np


def add_checks(public):
    def new_digits(draw):
        ink, digits = public.read_digits()
        new, truth = public.read_digits(Path(__file__).parent / "new-digits.csv")
        return {"ink": ink, "digits": digits, "new": new, "truth": truth}

    @public.learn.accuracy(new_digits, tiers={0.7: 3, 0.85: 6})
    def held_out(f, case):
        """It reads digits that are not in your file."""
        return np.mean(f.run(public.learn_and_read, case) == case.truth)
