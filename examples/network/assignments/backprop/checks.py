"""The marking scheme for backprop."""

from grader import Assignment, expect

ex = Assignment(__file__, "Backpropagation")


def networks(draw):
    m, (n, hidden, outputs) = draw.integer(5, 7), draw.in_turn([(1, 2, 1), (3, 4, 2), (4, 2, 3)])
    return {
        "W1": draw.grid((n, hidden), -1, 1),
        "b1": draw.grid(hidden, -1, 1),
        "W2": draw.grid((hidden, outputs), -2, 2),
        "X": draw.grid((m, n), -1.5, 1.5),
        "Y": draw.grid((m, outputs), -2, 2),
    }


loss = ex.task(
    "loss",
    takes=["W1", "b1", "W2", "X", "Y"],
    returns={
        "J": (),
        "dW1": lambda case: case.W1.shape,
        "db1": lambda case: case.b1.shape,
        "dW2": lambda case: case.W2.shape,
    },
    formula=r"J = \frac{1}{2m} \lVert \tanh(X W_1 + b_1) W_2 - Y \rVert^2",
)
for part in ("J", "dW1", "db1", "dW2"):
    loss.matches(networks, part=part, points=15)
loss.gradient(networks, wrt=["W1", "b1", "W2"], points=25)


@loss.invariant(networks, points=15)
def hidden_units_have_no_order(f, case):
    """Listing the hidden units backwards gives the same network."""
    mirrored = f(case, W1=case.W1[:, ::-1], b1=case.b1[::-1], W2=case.W2[::-1])
    expect("the loss", mirrored.J, equals=f(case).J)
