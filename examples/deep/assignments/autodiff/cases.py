"""Arrays of unequal sizes, so that a transposed matrix or a wrong axis shows."""

STRETCHES = [
    ((3, 4), (4,)),
    ((3, 4), (3, 1)),
    ((2, 3), ()),
    ((2, 3), (2, 3)),
    ((3, 3), (3,)),
    ((2, 3, 4), (1, 4)),
    ((2, 3, 4), (4,)),
    ((2, 3, 4), (1, 3, 1)),
]


def stretched(draw):
    large, small = draw.in_turn(STRETCHES)
    return {"grad": draw.grid(large, -3, 3), "shape": small}


def scores(draw):
    """Some rows lie so far from 0, and from each other, that exp overflows or vanishes."""
    rows, columns = draw.in_turn([(2, 3), (3, 3), (4, 2)])
    x = draw.grid((rows, columns), -2, 2)
    x[0] += draw.in_turn([0, 0, 800, -800])
    x[-1, 0] -= draw.in_turn([0, 0, 0, 0, 900])
    return {"x": x, "grad": draw.grid(rows, 0.5, 3) * draw.choice([1, -1])}


def factors(draw):
    shapes = [((2, 3), (2, 3)), ((2, 3), (3,)), ((2, 1), (2, 3)), ((2, 1), (1, 3)), ((), (2, 3))]
    left, right = draw.in_turn(shapes)
    data, other = draw.grid(left, 0.5, 3), draw.grid(right, -3, -0.5)
    return {"data": data, "other": other, "grad": draw.grid((2, 3), 0.5, 3)}


def matrices(draw):
    m, n, p = draw.in_turn([(3, 3, 3), (2, 3, 4), (4, 2, 3)])
    data, other = draw.grid((m, n), -2, 2), draw.grid((n, p), -2, 2)
    return {"data": data, "other": other, "grad": draw.grid((m, p), -2, 2)}


def powers(draw):
    """Only a whole power is taken of a negative number, and only a positive one of 0."""
    exponent = draw.in_turn([3, -1, 0.5, 2])
    data = draw.grid((2, 3), 0.5, 3)
    if exponent != 0.5:
        data[0, 0] *= -1
    if exponent > 1:
        data[1, 0] = 0
    return {"data": data, "exponent": exponent, "grad": draw.grid((2, 3), 0.5, 3)}


def pairs(draw):
    shape = draw.in_turn([(3,), (2, 2)])
    return {"data": draw.grid(shape, 0.25, 1), "other": draw.grid(shape, -1, -0.25)}
