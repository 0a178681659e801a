"""The gradient check is fair where a cost has kinks, and still strict there."""

import pytest

from tests.support import first

# With a step of 0.5, many points lie exactly on a kink. With 0.001, many lie beside one.
NETWORK = """
def nets(draw):
    return {{
        "W1": draw.grid((3, 8), -1, 1, step={step}),
        "W2": draw.grid((8, 2), -1, 1, step={step}),
        "X": draw.grid((6, 3), -1.5, 1.5, step={step}),
    }}
loss = ex.task("loss", takes=["W1", "W2", "X"], returns={{"J": (), "dW1": (3, 8)}})
loss.gradient(nets, wrt="W1", points=5, count=12)
"""
RELU = """
def loss(W1, W2, X):
    Z = X @ W1
    O = np.maximum(Z, 0) @ W2
    return (O**2).sum() / 2, X.T @ ((O @ W2.T) * (Z > 0))
"""
RIGHT = [
    ("(Z > 0)", "(Z >= 0)"),
    ("(Z > 0)", "np.heaviside(Z, 0.5)"),
    ("    Z = X", "    W1, W2, X = (np.float32(a) for a in (W1, W2, X))\n    Z = X"),
    ("(O**2).sum() / 2", "round((O**2).sum() / 2, 5)"),
]
WRONG = [
    (" * (Z > 0)", ""),
    ("(Z > 0)", "(Z > 0.1)"),
    ("(Z > 0)", "np.where(Z > 0, 1, 0.01)"),
    ("(Z > 0))", "(Z > 0)) * 1.01"),
    ("(Z > 0)", "(Z > 0) * 2 * (np.random.rand(6, 8) < 0.5)"),
]


@pytest.mark.parametrize("step", [0.001, 0.05, 0.5])
def test_a_relu_network(authored, step):
    graded = authored(NETWORK.format(step=step), RELU)
    assert [edit for edit in RIGHT if not graded(*edit).full_marks] == []
    wrong = WRONG if step < 0.1 else [edit for edit in WRONG if "0.1" not in edit[1]]
    assert {first(graded(*edit)).reason for edit in wrong} == {"wrong_gradient"}


KINKED = {
    "absolute value": ("np.abs(w).sum()", "np.sign(w)", "np.sign(w) / 2"),
    "hinge": ("np.maximum(0, 0.02 - w).sum()", "-1.0 * (w < 0.02)", "-1.0 * (w < 0)"),
    "largest": ("w.max() + w @ w", "np.eye(5)[w.argmax()] + 2 * w", "np.eye(5)[0] + 2 * w"),
    "clipped": ("np.clip(w, -0.01, 0.01).sum()", "1.0 * (abs(w) < 0.01)", "1.0 * (w < 0.01)"),
}


@pytest.mark.parametrize("kind", KINKED)
def test_other_costs_with_kinks(authored, kind):
    cost, right, wrong = KINKED[kind]
    checks = """
        def points(draw):
            return {"w": draw.grid(5, -0.03, 0.03, step=0.001)}
        ex.task("f", takes=["w"], returns={"J": (), "grad": (5,)}).gradient(
            points, wrt="w", points=5, count=10
        )
    """
    graded = authored(checks, f"def f(w):\n    return {cost}, {right}\n")
    assert graded().full_marks
    assert first(graded(f", {right}", f", {wrong}")).reason == "wrong_gradient"


def test_a_backward_pass_of_its_own_keeps_its_points_at_kinks(authored):
    checks = """
        def layers(draw):
            x = draw.grid(6, -0.02, 0.02, step=0.002)
            return {"x": x, "dout": draw.grid(6, 1, 2)}
        forward = ex.task("forward", takes=["x"], returns={"out": (6,), "mask": (6,)})
        forward.matches(layers, part="out", points=5)
        backward = ex.task("backward", takes=["dout", "mask"], returns={"dx": (6,)}, after=forward)
        backward.gradient(layers, wrt="x", cost=forward, upstream="dout", points=5, count=6)
    """
    layer = """
        def forward(x):
            return np.maximum(x, 0), 1.0 * (x > 0)
        def backward(dout, mask):
            return dout * mask
    """
    graded = authored(checks, layer)
    assert graded().score == 10
    assert graded("dout * mask", "dout").score == 5
    assert graded("np.maximum(x, 0), 1.0 * (x > 0)", "x, np.ones(6)").score == 5


def test_a_gradient_that_is_wrong_at_one_smooth_point_fails(authored):
    checks = """
        def points(draw):
            return {"x": np.append(draw.grid(3, -1, 1), 0.0)}
        ex.task("f", takes=["x"], returns={"J": (), "grad": (4,)}).gradient(
            points, wrt="x", points=5
        )
    """
    graded = authored(checks, "def f(x):\n    return np.exp(x).sum(), (x == x) * np.exp(x)")
    for wrong in ("(x != 0)", "(1 + 1000 * (x == 0))"):
        assert first(graded("(x == x)", wrong)).reason == "wrong_gradient"
