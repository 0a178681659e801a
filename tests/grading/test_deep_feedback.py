"""What a student is told about work in PyTorch and JAX."""

import pytest

from grader.grading import version_losses
from grader.runner.protocol import ErrorOrigin, Raised
from tests.deep_course import DEEP, FUNCTIONAL, NET, edited
from tests.support import marks

pytestmark = pytest.mark.deep
FORWARD, HIDDEN = "Net.forward", "self.dropout(h)"
PICKED = "-logs[range(len(labels)), labels].mean()"


@pytest.fixture
def complaint(examine):
    def first(task, *pairs, name="net", **options):
        source = edited(NET if name == "net" else FUNCTIONAL, *pairs)
        [check] = examine(name, source, task, **options).result.complaints()[:1]
        return check

    return first


def traced(check):
    return {line.place.line: " | ".join(line.made) for line in check.evidence.trace}


@pytest.mark.parametrize(
    ("task", "old", "new", "said"),
    [
        (FORWARD, HIDDEN, "h + x", "line 18: `h` is (2, 3, 5) and `x` is (2, 3, 4)."),
        (FORWARD, HIDDEN, "x", "18: `Linear(in_features=5, out_features=2, bias=True)` is given"),
        (FORWARD, HIDDEN, "h.view(7, -1)", "input of size 30. Here `h` is (2, 3, 5)."),
        (FORWARD, HIDDEN, "h.double()", "convert with `.float()`"),
        (FORWARD, HIDDEN, "h.numpy()", "`.detach().numpy()`"),
        (FORWARD, HIDDEN, "h.add_(0)", "while gradients were taken through `Net.forward`"),
        (FORWARD, HIDDEN, "self.dropuot(h)", "Did you mean `dropout`?"),
        (FORWARD, HIDDEN, "(h - 1).log()", "first nan is made at net.py, line 18, by `(h - 1).log"),
        (FORWARD, "        super().__init__()\n", "", "with `super().__init__()`"),
        ("train", "model(x), labels", "model(x), labels.float()", "with `.long()`"),
        ("train", "model(x), labels", "model(x[:, 1:]), labels", "bias=True)` is given (4, 3)."),
        ("train", "value.backward()", "value.backward(); value.backward()", "pass of its own"),
        ("Descent.step", "p.data -=", "p -=", "`with torch.no_grad():`"),
        ("Descent.step", "def step(self)", "def step(self, a)", "in the check's own code"),
        ("loss", "loss(logits, labels)", "loss(labels, logits)", "in the order `(logits, labels)`"),
    ],
)
def test_an_error_is_explained(complaint, task, old, new, said):
    check = complaint(task, old, new)
    assert said in check.message and "retain_graph" not in check.message
    assert not check.circumstances


def test_a_mask_is_not_blamed_for_its_infinity(complaint):
    masked = "masked = h - torch.inf\n        return self.second(masked.softmax(-1))"
    check = complaint(FORWARD, "return self.second(self.dropout(h))", masked)
    assert "first nan is made at net.py, line 19, by `masked.softmax(-1)`" in check.message


def test_the_report_shows_tensors_weights_and_each_line(complaint):
    check = complaint(FORWARD, HIDDEN, "2 * h")
    inputs = check.evidence.inputs
    assert list(inputs) == ["inputs", "hidden", "classes", "x", "self.training", "weights"]
    assert inputs["x"].startswith("tensor([[[") and inputs["x"].count("\n") == 5
    assert inputs["x"].endswith("shape=(2, 3, 4), requires_grad=True)")
    assert "first.weight (5, 4)" in inputs["weights"]
    assert check.evidence.expected.startswith("[[[")
    assert traced(check)[10] == "self.first: Linear(in_features=4, out_features=5, bias=True)"
    assert traced(check)[17].startswith("h: (2, 3, 5) [[[")


def test_a_trace_leaves_a_tensor_free_to_be_resized(complaint):
    grown = "a = torch.ones(1)\n    a.resize_(99)\n    return logs.sum()"
    assert traced(complaint("loss", f"return {PICKED}", grown))[27].startswith("returns: -")


def test_the_trace_is_of_the_steps_that_the_script_took(complaint):
    check = complaint("Descent.step", "p.data -=", "p.data +=")
    assert check.evidence.inputs["scale"] == "1.5"
    assert "and in the end (3,)" in traced(check)[47]


def test_advice_that_is_for_numpy_is_not_given(complaint):
    turned = "logs = logits.T.log_softmax(dim=1)"
    assert (
        "mathematics" not in complaint("loss", "logs = logits.log_softmax(dim=1)", turned).message
    )
    on_a_gpu = "labels].to(device).abs().sqrt().mean()\n\n\ndevice = torch.device('cuda')"
    assert "global" not in complaint("loss", "labels].mean()", on_a_gpu).message


def test_an_untouched_stub_is_not_attempted(examine, net_course):
    stub = (net_course / "assignments/net/net.py").read_text("utf-8")
    assert {check.status for check in examine("net", stub).result.checks} == {"not_attempted"}


@pytest.mark.parametrize(
    ("error", "origin", "is_blamed"),
    [
        ("expected target dtype to be Long", ErrorOrigin("torch.nn.functional"), False),
        ("Linear.forward() takes 2 positional arguments but 3 were given", None, False),
        ("no attribute", ErrorOrigin("torch", "attribute", "Tensor", "astype"), False),
        ("no attribute", ErrorOrigin("torch.nn", "attribute", "torch.nn", "Relu", True), False),
        ("no attribute", ErrorOrigin("torch.nn", "attribute", "torch.nn", "Novel"), True),
    ],
)
def test_another_version_is_blamed_only_for_a_missing_name(error, origin, is_blamed):
    raised = Raised("TypeError", error, frames=[("net.py", 1)], origin=origin)
    library = version_losses.library_behind(raised, ["torch"], [{"torch": "2.1.0"}], [])
    assert library == ("torch" if is_blamed else None)


@pytest.mark.parametrize(
    ("task", "pairs", "called"),
    [
        (FORWARD, ["self.first(x)", "F.linear(x, *self.first.parameters())"], "functional.linear"),
        (FORWARD, ["nn.Dropout(0.5)", "nn.Dropout(0.5); nn.Bilinear(1, 1, 1)"], "nn.Bilinear"),
        ("loss", ["logits.log_softmax(dim=1)", "logits - logits.logsumexp(1, True)"], "logsumexp"),
        (
            "loss",
            [
                PICKED,
                "MADE(logits, labels)",
                "class Net",
                "MADE = nn.CrossEntropyLoss()\nclass Net",
            ],
            "nn.CrossEntropyLoss",
        ),
    ],
)
def test_a_forbidden_call_is_seen(complaint, task, pairs, called):
    assert f"{called}` (net.py" in complaint(task, *pairs).message


def test_a_function_that_workers_wrap_is_seen_and_a_layers_own_calls_are_not(examine):
    result = examine("net", edited(NET, HIDDEN, "h + torch.zeros(1, device='cuda')")).result
    assert result.full_marks and len(result.notes) == 1 and "`torch.zeros`" in result.notes[0]


def test_jax_is_traced_under_jit(complaint):
    pairs = "def clip", "@jax.jit\ndef clip", "jnp.sum(leaf**2)", "jnp.sum(-(leaf**2))"
    check = complaint("clip", *pairs, name="functional")
    assert "first nan is made" in check.message and "root of a negative" in check.message
    assert "norm: nan" in traced(check).values()


def test_edits_are_tried_under_jit(complaint):
    pairs = "def clip", "@jax.jit\ndef clip", "most / norm", "norm / most"
    check = complaint("clip", *pairs, name="functional", search=True)
    assert "norm / most" in check.suspects[0].code


def test_jax_shows_values_and_shapes_inside_vmap_and_grad(complaint):
    check = complaint(
        "example_gradients", "(params, xs, ys)\n    #", "(params, xs, xs)\n    #", name="functional"
    )
    assert "`predict(params, x)` is (2,) and `y` is (3,)" in check.message
    assert check.evidence.inputs["xs"].startswith("Array([[")
    assert "for the first example" in traced(check)[14]


def test_an_error_that_only_jit_raises_is_not_traced_away(complaint):
    pairs = "def clip", "@jax.jit\ndef clip", "jnp.minimum(1,", "min(1,"
    check = complaint("clip", *pairs, name="functional", search=True)
    assert "Use `jnp.where`" in check.message and "line 41" in check.message
    assert not check.evidence.trace


@pytest.mark.parametrize("call", ["jnp.linalg.norm(leaf) ** 2", "(leaf**2).sum()"])
def test_a_forbidden_call_is_seen_under_jit(examine, call):
    source = edited(FUNCTIONAL, "def clip", "@jax.jit\ndef clip", "jnp.sum(leaf**2)", call)
    forbidden = ["jax.numpy.linalg", "jax.Array.sum"]
    result = examine("functional", source, "clip", forbid=forbidden).result
    assert result.score == 0 and "(functional.py, line 40)" in result.complaints()[0].message


@pytest.mark.parametrize("style", ["functional.py", "alternatives/compiled.py"])
def test_a_faulty_helper_costs_no_caller_under_grad_vmap_or_jit(examine, style):
    source = (DEEP / "solutions/functional" / style).read_text("utf-8")
    wrong = edited(source, "jnp.tanh", "jnp.sin")
    result = examine("functional", wrong, ["predict", "loss", "example_gradients"]).result
    assert marks(result) == {"predict": 0, "loss": 15, "example_gradients": 20}


def test_a_stand_in_does_not_hide_a_callers_own_fault(examine):
    wrong = edited(
        FUNCTIONAL,
        "jnp.tanh",
        "jnp.sin",
        "(None, 0, 0))(params, xs, ys)",
        "(None, 0, 0))(params, xs, -ys)",
    )
    assert examine("functional", wrong, "example_gradients").result.score == 0
