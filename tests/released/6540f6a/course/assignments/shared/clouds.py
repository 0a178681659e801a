"""Cases that use every method of Draw."""

from grader import Draw


def clouds(draw: Draw):
    m, n = draw.integer(4, 6), draw.in_turn([1, 2, 3])
    return {
        "points": draw.grid((m, n), -3, 3)[draw.permutation(m)],
        "centre": draw.grid(n, 0.5, 2, step=0.5),
        "rate": draw.choice([0.1, 0.2]),
    }
