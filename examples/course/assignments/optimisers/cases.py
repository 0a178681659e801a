"""Functions to go down, and data to take batches of."""

import numpy as np


def slopes(draw):
    """A bowl, a valley or some ripples."""
    n = draw.in_turn([2, 1, 3, 2])
    centre, widths = draw.grid(n, -2, 2) + 0.1, draw.grid(n, 0.5, 2)

    def bowl(x):
        return widths * (x - centre)

    def valley(x):
        return np.tanh(x - centre) + 0.5 * np.sum(x - centre)

    def ripples(x):
        return np.sin(widths * (x - centre)) + 0.2 * x

    return {
        "gradient": draw.in_turn([bowl, valley, ripples]),
        "x": draw.grid(n, -3, 3),
        "rate": draw.choice([0.1, 0.25]),
        "steps": draw.in_turn([2, 1, 5, 12, 3]),
        "beta": draw.choice([0.5, 0.9]),
        "beta1": draw.choice([0.5, 0.9]),
        "beta2": draw.choice([0.7, 0.99]),
        "epsilon": draw.in_turn([1e-8, 0.5]),
    }


def batches(draw):
    m, size = draw.in_turn([(7, 3), (8, 4), (3, 5), (9, 2)])
    return {"m": m, "size": size, "rng": np.random.default_rng(draw.integer(0, 999))}


def toward_their_mean(x, rows):
    return x - rows.mean(axis=0)


def datasets(draw):
    """The first column tells the rows apart."""
    m = draw.integer(17, 20)
    return {
        "gradient": toward_their_mean,
        "x": draw.grid(2, -3, 3),
        "data": np.column_stack([np.arange(m), draw.grid(m, -3, 3)]),
        "rate": draw.choice([0.1, 0.25]),
        "size": draw.integer(5, 8),
        "epochs": draw.integer(2, 3),
        "rng": np.random.default_rng(draw.integer(0, 999)),
    }
