"""The marking scheme for autodiff."""

from typing import Any

import numpy as np

from grader import Assignment, expect

from .cases import factors, matrices, pairs, powers, scores, stretched

ex = Assignment(__file__, "Reverse-mode differentiation")

unbroadcast = ex.task("unbroadcast", takes=["grad", "shape"], returns={"summed": Any})
unbroadcast.matches(stretched, points=10, count=16)


@unbroadcast.invariant(stretched, points=5, count=16)
def exact_shape(f, case):
    """The result has exactly the shape asked for, with every axis of length 1."""
    expect("its shape", np.shape(f(case)), equals=case.shape)


value = ex.task("nabla.values:logsumexp", takes=["x"], returns={"y": lambda c: (len(c.x),)})
value.matches(scores, points=10, rtol=1e-6)

slope = ex.task(
    "nabla.gradients:logsumexp", takes=["grad", "x"], returns={"dx": lambda c: c.x.shape}
)
slope.matches(scores, points=10)

ex.class_task("Tensor", takes=["data"])


def passed_back(node, grad, leaf):
    """The gradient that reaches `leaf` from `node`. It does not rely on the student's backward."""
    if node == leaf or not node.parents:
        return grad if node == leaf else 0
    grads = node.pullback(grad)
    assert len(grads) == len(node.parents), "A pullback must give one gradient for each parent."
    pairs = zip(node.parents, grads, strict=True)
    return sum(passed_back(parent, one, leaf) for parent, one in pairs)


def outcome(result, grad, **leaves):
    """An operation's value, and the gradient that it passes back to each of `leaves`."""
    found = {"data": result.data}
    for name, leaf in leaves.items():
        found[f"gradient for {name}"] = reached = passed_back(result, grad, leaf)
        expect(f"the shape of the gradient for `{name}`", np.shape(reached), equals=leaf.shape)
    return found


multiply = ex.task("Tensor.__mul__", takes=["other"], returns={"product": object})


@multiply.measure(factors, points=10, count=5, what="`a * b`")
def two_tensors(f, case):
    """`a * b` has the right value, and passes a gradient back to both."""
    a, b = f.instance(case), f.instance(data=case.other)
    return outcome(a * b, case.grad, a=a, b=b)


@multiply.measure(factors, points=5, count=5, what="`2 * a * array`")
def constants(f, case):
    """A tensor can be multiplied by a number or an array."""
    a = f.instance(case)
    return outcome(2 * a * case.other, case.grad, a=a)


matmul = ex.task("Tensor.__matmul__", takes=["other"], returns={"product": object})


@matmul.measure(matrices, points=12, count=3, what="`a @ b`")
def two_matrices(f, case):
    """`a @ b` has the right value, and passes a gradient back to both."""
    a, b = f.instance(case), f.instance(data=case.other)
    return outcome(a @ b, case.grad, a=a, b=b)


@matmul.measure(matrices, points=3, count=3, what="`a @ array`")
def with_an_array(f, case):
    """The second matrix may be an array."""
    a = f.instance(case)
    return outcome(a @ case.other, case.grad, a=a)


power = ex.task("Tensor.__pow__", takes=["exponent"], returns={"power": object})


@power.measure(powers, points=10, what="`a ** exponent`")
def any_exponent(f, case):
    """`a ** exponent` has the right value, and passes a gradient back."""
    a = f.instance(case)
    return outcome(a**case.exponent, case.grad, a=a)


# Its checks use only the operations that are handed out, so no other task's fault costs it.
backward = ex.task("Tensor.backward", takes=[])


@backward.measure(pairs, points=10, what="`.grad`")
def a_chain(f, case):
    """Gradients flow back through `(-a.tanh()).sum()`."""
    a = f.instance(case)
    loss = (-a.tanh()).sum()
    loss.backward()
    return {"a": a.grad, "loss": loss.grad}


@backward.measure(pairs, points=10, what="`.grad`")
def used_twice(f, case):
    """A tensor that is used twice gets the sum of both gradients, before it passes any back."""
    a, b = f.instance(case), f.instance(data=case.other)
    shared = (a - b).tanh()
    ((shared + shared.tanh()).tanh() + shared + (a + a) + 2).sum().backward()
    return {"a": a.grad, "b": b.grad, "shared": shared.grad}


@backward.invariant(pairs, points=5, count=2)
def starts_afresh(f, case):
    """A second `backward` replaces the gradients, and does not add to them."""
    a = f.instance(case)
    a.tanh().sum().backward()
    a.sum().backward()
    expect("`a.grad`", a.grad, equals=np.ones(case.data.shape))


@backward.note
def all_together(f):
    """It passes, but with your operators `a * b + 2 / a` does not get the right gradient yet."""
    a, b = f.instance(data=2.0), f.instance(data=3.0)
    (a * b + 2 / a).backward()
    expect("`a.grad`", a.grad, equals=2.5)
