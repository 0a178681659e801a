"""An `nn.Module` as a class task: its weights, its modes, its gradients, and its helpers."""

import pytest

from grader.errors import GradeError
from tests.support import lost, marks, reasons

pytestmark = pytest.mark.deep

CHECKS = """
import torch

def batches(draw):
    width = draw.in_turn([3, 4])
    x = torch.tensor(draw.grid((5, width), -1, 1), dtype=torch.float32, requires_grad=True)
    return {"width": width, "x": x, "self.training": False}

ex.class_task("Net", takes=["width"])
forward = ex.task("Net.forward", takes=["x"], returns={"y": lambda case: case.x.shape})
forward.matches(batches, points=4, count=4)
forward.autograd(batches, points=2)

@forward.invariant(batches, points=1, count=2)
def modes(f, case):
    '''It is random in training only, and has its parameters.'''
    model, x = f.instance(case), case.x.repeat(20, axis=0)
    assert not model.training and len(model.parameters()) > 0
    expect("a second result", model(x), equals=model(x))
    model.train()
    expect("the change", abs(model(x) - model(x)).max(), at_least=0.01)
"""
LAYERS = """self.gate = nn.Linear(width, width)
        self.up = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)
        self.down = nn.Linear(width, width, bias=False)"""
STEPS = "self.down(self.norm(self.gate(x).tanh() * self.up(x)))"
NET = f"""
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.dropout = nn.Dropout(0.5)
        {LAYERS}

    def forward(self, x):
        return self.dropout({STEPS}) + torch.relu(x)
"""
NORM = "self.n = nn.LayerNorm(width)"
DOWN = "self.d = nn.Linear(width, width, bias=False)"
RIGHT = {
    "names swapped": (LAYERS, "self.down(self.norm(self.up(x).tanh() * self.gate(x)))"),
    "nested, backwards, and with a spare": (
        "self.spare = nn.Linear(width, width); self.end = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width, bias=False)); self.l = nn.ModuleList(nn.Linear(width, width) for _ in 'ab')",
        "self.end(self.l[0](x) * self.l[1](x).tanh())",
    ),
    "fused": (
        f"{DOWN}; {NORM}; self.both = nn.Linear(width, 2 * width)",
        "self.d(self.n(self.both(x).chunk(2, 1)[0] * self.both(x).chunk(2, 1)[1].tanh()))",
    ),
    "fused, raw and transposed": (
        f"{NORM}; self.W = nn.Parameter(torch.randn(width, 2 * width)); self.b = nn.Parameter(torch.zeros(1, 2 * width)); self.D = nn.Parameter(torch.eye(width))",
        "self.n((h := x @ self.W + self.b)[:, : x.shape[1]].tanh() * h[:, x.shape[1] :]) @ self.D",
    ),
    "lazy": (
        f"{NORM}; {DOWN}; self.a = nn.LazyLinear(width); self.b = nn.LazyLinear(width)",
        "self.d(self.n(self.b(x).tanh() * self.a(x)))",
    ),
    "convolutions of one pixel": (
        f"{NORM}; {DOWN}; self.a = nn.Conv1d(width, width, 1); self.b = nn.Conv1d(width, width, 1)",
        "self.d(self.n((self.b(x[..., None]).tanh() * self.a(x[..., None]))[..., 0]))",
    ),
}


@pytest.mark.parametrize("style", RIGHT)
def test_a_right_module_gets_the_weights_however_it_is_laid_out(authored, style):
    layers, steps = RIGHT[style]
    assert lost(authored(CHECKS, NET)(LAYERS, layers, STEPS, steps)) == {}


def test_either_slope_at_a_kink_is_right(authored):
    assert lost(authored(CHECKS, NET)("torch.relu(x)", "x.clamp(min=0)")) == {}


def test_finding_the_parameters_leaves_no_trace(authored):
    counting = "self.calls = getattr(self, 'calls', 0) + 1\n        print('call', self.calls)\n        return"
    [printed] = {one.printed for one in authored(CHECKS, NET)("return", counting).functions}
    assert printed.split() == ["call", "1"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("bias=False", "bias=True", "left over: `down.bias` (3,)"),
        ("self.up = nn.Linear(width, width)", "self.up = lambda x: x", "`up.weight` (3, 3)"),
        ("self.up = nn.Linear(width, width)", "self.ups = [nn.Linear(width, width)]; self.up = self.ups[0].forward", "does not see what is in `self.ups`"),
    ],
)  # fmt: skip
def test_a_module_that_does_not_fit_is_told_what_was_looked_for(authored, old, new, words):
    result = authored(CHECKS, NET)(old, new)
    assert result.score == 0 and words in lost(result)["Net.forward.value"]


def test_no_arrangement_of_the_weights_excuses_a_wrong_module(authored):
    graded = authored(CHECKS, NET)
    for old, new in [("self.up(x)", "self.gate(x) + 0 * self.up(x)"), (".tanh()", ".sigmoid()")]:
        assert reasons(graded(old, new, feedback="off"))["Net.forward.value"] == "wrong_value"


@pytest.mark.parametrize(
    ("old", "new", "reason", "words"),
    [
        ("self.up(x)", "self.up(x).detach()", "cut_graph", "`self.up.weight`"),
        ("torch.relu(x)", "torch.relu(x.data)", "wrong_autograd", "The gradient by `x["),
        ("+ torch.relu(x)", ".detach() + torch.tensor(x.relu().tolist())", "cut_graph", "`x`"),
    ],
)
def test_a_cut_graph_costs_only_the_gradient_check(authored, old, new, reason, words):
    result = authored(CHECKS, NET)(old, new)
    assert reasons(result) == {"Net.forward.autograd": reason}
    assert words in lost(result)["Net.forward.autograd"]


def test_the_author_may_choose_weights(authored):
    checks = """
    import torch

    def ones(draw):
        given = {"down.weight": torch.zeros(3, 3)}
        return {"width": 3, "x": torch.randn(2, 3), "self.state_dict": given}

    ex.class_task("Net", takes=["width"])
    forward = ex.task("Net.forward", takes=["x"], returns={"y": (2, 3)})

    @forward.invariant(ones, points=1, count=1)
    def only_the_skip(f, case):
        '''With no last layer, only the skip remains.'''
        expect("y", f(case), equals=case.x.clip(0))
    """
    layers, steps = RIGHT["fused"]
    assert lost(authored(checks, NET)(LAYERS, layers, STEPS, steps)) == {}
    with pytest.raises(
        GradeError, match=r"has dwn\.weight, and the reference has only gate\.weight"
    ):
        authored(checks.replace("down.", "dwn."), NET)


def test_a_script_is_given_only_the_inputs_that_it_names(authored):
    checks = """
    def labelled(draw):
        return {"x": draw.integer(1, 9), "secret": "held out"}

    def twice(double, x):
        import sys
        return [double(double(x)), "held out" in str([sys._getframe(n).f_locals for n in (1, 2, 3)])]

    @ex.task("double", takes=["x"], returns={"y": int}).invariant(labelled, points=1)
    def quadruples(f, case):
        '''Twice is four times.'''
        expect("the result", f.run(twice, case), equals=[4 * case.x, False])
    """
    graded = authored(
        checks.replace('"held out" in', '"held" + " " + "OUT".lower() in'),
        "def double(x): return 2 * x",
    )
    assert (graded().score, graded("2 * x", "3 * x").score) == (1, 0)


@pytest.mark.parametrize(
    ("old", "new", "loses"),
    [
        ("dim=-1)\n    return weights", "dim=-2)\n    return weights", "causal_attention"),
        ("return weights @ v", "return weights.detach() @ v", "causal_attention"),
        ("attended.transpose(1, 2).reshape", "attended.reshape", "MultiHeadAttention.forward"),
        (", unbiased=False", "", "LayerNorm.forward"),
        ("return normalised * self.scale + self.shift", "raise NotImplementedError", "LayerNorm.forward"),
    ],
)  # fmt: skip
def test_one_fault_costs_one_function(deep_example, old, new, loses):
    graded = deep_example("transformer")
    full, got = marks(graded(feedback="off")), marks(graded(old, new, feedback="off"))
    assert [name for name in full if got[name] < full[name]] == [loses]


def test_a_wrong_helper_excuses_no_fault_of_its_caller(deep_example):
    graded = deep_example("transformer")
    for old, new in [
        ("self.network_norm = LayerNorm(width)", "self.network_norm = LayerNorm(width, 0.5)"),
        ("x + self.attention(", "x - self.attention("),
    ]:
        result = graded(", unbiased=False", "", old, new, feedback="off")
        assert marks(result)["Block.forward"] == 0


STACK = """
import copy
import torch
from torch import nn

class Layer(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear = nn.Linear(width, width)

    def forward(self, x, keep):
        return self.linear(x).tanh() * keep

class Stack(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.table, self.first = nn.Embedding(5, width), Layer(width)
        self.second = copy.deepcopy(self.first)

    def forward(self, words):
        keep = torch.ones(1)
        return self.second(self.first(self.table(words), keep), keep)
"""
STACK_CHECKS = """
import torch

def cases(draw):
    return {"width": 3, "x": torch.randn(2, 3), "keep": torch.ones(1), "words": torch.randint(5, (4,))}

@ex.class_task("Layer", takes=["width"]).invariant(cases, points=1, count=1)
def starts_in_training(f, case):
    '''A new layer is in training mode.'''
    assert f.instance(case).training

ex.task("Layer.forward", takes=["x", "keep"], returns={"y": (2, 3)}).matches(cases, points=1, count=2)
ex.class_task("Stack", takes=["width"])
stack = ex.task("Stack.forward", takes=["words"], returns={"y": (4, 3)})
stack.matches(cases, points=1, count=2)
stack.autograd(cases, points=1, count=1)
"""


def test_a_wrong_layer_costs_nothing_to_a_model_that_builds_it_otherwise(authored):
    edits = (
        ".tanh()",
        ".relu()",
        "copy.deepcopy(self.first)",
        "Layer(width)",
        "ones(1)",
        "ones(1).bool()",
    )
    assert list(lost(authored(STACK_CHECKS, STACK)(*edits))) == ["Layer.forward.value"]


def test_weights_that_do_not_fit_are_blamed_on_the_class_that_made_them(authored):
    graded = authored(STACK_CHECKS, STACK)
    both = graded(".tanh()", ".relu()", "Embedding(5,", "Embedding(6,").complaints()
    assert [one.id for one in both] == ["Layer.forward.value", "Stack.forward.value"]
    inner = graded("nn.Linear(width, width)", "nn.Linear(width, width, False)").complaints()
    assert [one.id for one in inner] == ["Layer.forward.value"]


def test_a_fault_of_its_own_is_not_hidden_behind_a_wrong_class(authored):
    edits = (
        "nn.Linear(width, width)",
        "nn.Linear(width, width); self.eval()",
        "(words),",
        "(words).data,",
    )
    complaints = authored(STACK_CHECKS, STACK)(*edits).complaints()
    assert [one.id for one in complaints] == ["Layer.starts_in_training", "Stack.forward.autograd"]
    assert "No gradient flows back to `self.table.weight`" in complaints[1].message


FREE = """
import torch

def cases(draw):
    return {"width": 3, "x": torch.randn(4, 3), "self.training": False}

ex.class_task("Net", takes=["width"])
forward = ex.task("Net.forward", takes=["x"], returns={"y": (4, 3)})

@forward.invariant(cases, points=1, count=1)
def by_rows(f, case):
    '''Each row has its own result.'''
    model = f.instance(case)
    expect("the first row", model(case.x[:1]), equals=model(case.x)[:1])

@forward.measure(cases, points=1, count=1)
def shaped(f, case):
    '''It has the right shape.'''
    return f(case).shape

@forward.accuracy(cases, points=1, at_least=0.5)
def finite(f, case):
    '''Its results are small.'''
    return np.mean(abs(f(case)) < 100)
"""


def test_the_architecture_is_free_where_no_result_is_compared(authored):
    other = LAYERS, "self.only = nn.Linear(width, width)", STEPS, "self.only(x)"
    assert lost(authored(FREE, NET)(*other)) == {}
    graded = authored(FREE.replace("f(case).shape", "f(case).sum()"), NET)
    assert "no_weights_fit" in reasons(graded(*other)).values()
    assert lost(graded(LAYERS, RIGHT["fused"][0], STEPS, RIGHT["fused"][1])) == {}


def test_a_frozen_parameter_may_take_the_place_of_a_constant(authored):
    frozen = f"{LAYERS}; self.one = nn.Parameter(torch.ones(width), requires_grad=False)"
    assert lost(authored(CHECKS, NET)(LAYERS, frozen, "relu(x)", "relu(x) * self.one")) == {}


CELL_CHECKS = """
import torch

def steps(draw):
    batch, n, m = draw.in_turn([(1, 3, 5), (4, 2, 3), (2, 4, 7)])
    x, h = (torch.randn(batch, size, requires_grad=True) for size in (n, m))
    return {"n": n, "m": m, "x": x, "h": h}

ex.class_task("Cell", takes=["n", "m"])
cell = ex.task("Cell.forward", takes=["x", "h"], returns={"h": lambda case: case.h.shape})
cell.matches(steps, points=1, count=9)
cell.autograd(steps, points=1)
"""
APART = "self.x, self.h = nn.Linear(n, 2 * m), nn.Linear(m, 2 * m, bias=False)"
CELL = f"""
import torch
from torch import nn

class Cell(nn.Module):
    def __init__(self, n, m):
        super().__init__()
        {APART}

    def forward(self, x, h):
        for _ in range(2):
            z, new = (self.x(x) + self.h(h)).chunk(2, 1)
            h = z.sigmoid() * h + new.tanh()
        return h
"""


@pytest.mark.parametrize(
    ("layers", "gates"),
    [
        ("self.w = nn.Linear(n + m, 2 * m)", "self.w(torch.cat([x, h], 1)).chunk(2, 1)"),
        ("self.a, self.b = nn.Linear(n + m, m), nn.Linear(n + m, m)", "[w(torch.cat([h, x], 1)) for w in (self.b, self.a)]"),
        ("self.w, self.b = nn.Parameter(torch.randn(n + m, 2 * m)), nn.Parameter(torch.zeros(2 * m))", "(torch.cat([h, x], 1) @ self.w + self.b).chunk(2, 1)"),
    ],
)  # fmt: skip
def test_one_matrix_may_take_two_inputs_side_by_side(authored, layers, gates):
    graded = authored(CELL_CHECKS, CELL)
    edits = APART, layers, "(self.x(x) + self.h(h)).chunk(2, 1)", gates
    assert lost(graded(*edits)) == {}
    wrong = graded(*edits, "new.tanh()", "new.sigmoid()", feedback="off")
    assert reasons(wrong)["Cell.forward.value"] == "wrong_value"


def test_running_statistics_go_to_the_layer_that_they_belong_to(authored):
    checks = """
    import torch

    def cases(draw):
        given = {f"{layer}.running_{what}": torch.rand(3) + 0.5 for layer in "ab" for what in ("mean", "var")}
        return {"x": torch.randn(4, 3), "self.training": False, "self.state_dict": given}

    ex.class_task("Two", takes=[])
    ex.task("Two.forward", takes=["x"], returns={"y": (4, 3)}).matches(cases, points=1, count=3)
    """
    two = """
    from torch import nn

    class Two(nn.Module):
        def __init__(self):
            super().__init__()
            self.a, self.b = nn.BatchNorm1d(3), nn.BatchNorm1d(3)

        def forward(self, x):
            return self.b(self.a(x).tanh())
    """
    assert lost(authored(checks, two)("self.b(self.a(", "self.a(self.b(")) == {}


def test_where_a_parameter_starts_is_free_unless_scale_and_shift_are_swapped(authored):
    graded = authored(CHECKS, NET)
    assert lost(graded(LAYERS, f"{LAYERS}; nn.init.ones_(self.norm.bias)")) == {}
    swapped = "nn.functional.layer_norm(self.gate(x).tanh() * self.up(x), x.shape[1:], self.norm.bias, self.norm.weight)"
    assert "Net.forward.value" in lost(graded(STEPS, f"self.down({swapped})", feedback="off"))


def test_an_input_may_be_changed_in_place_as_it_may_in_a_network(authored):
    assert lost(authored(CHECKS, NET)("return self", "x *= 1\n        return self")) == {}


def test_padding_frozen_layers_and_the_order_of_a_dict_cost_right_work_nothing(authored):
    checks = """
    import torch

    def cases(draw):
        return {"words": torch.tensor([[1, 2, 0], [3, 0, 0]])}

    ex.class_task("Bag", takes=[])
    bag = ex.task("Bag.forward", takes=["words"], returns={"y": {"base": (2, 3), "more": (2, 2)}})
    bag.matches(cases, points=1, count=2)
    bag.autograd(cases, points=1, count=1)
    """
    bag = """
    from torch import nn

    class Bag(nn.Module):
        def __init__(self):
            super().__init__()
            self.table = nn.Embedding(4, 3, padding_idx=0)
            self.base = nn.Linear(3, 3).requires_grad_(False)
            self.more = nn.Linear(3, 2)

        def forward(self, words):
            x = self.table(words).sum(1)
            return {"base": self.base(x), "more": self.more(x)}
    """
    graded = authored(checks, bag)
    for old, new in [
        ("self.table(words).sum", "(self.table(words) * (words > 0)[..., None]).sum"),
        ("super().__init__()", "super().__init__(); self.more = nn.Linear(3, 2)"),
        (
            '"base": self.base(x), "more": self.more(x)',
            '"more": self.more(x), "base": self.base(x)',
        ),
    ]:
        assert lost(graded(old, new)) == {}
    assert list(lost(graded(".requires_grad_(False)", "", feedback="off"))) == [
        "Bag.forward.autograd"
    ]


@pytest.mark.parametrize(
    ("old", "new", "loses"),
    [
        ("optimiser.zero_grad()\n        loss =", "loss =", "train_epoch"),
        ("model.eval()", "pass", "evaluate"),
    ],
)
def test_a_wrong_loop_costs_nothing_to_the_loop_around_it(deep_example, old, new, loses):
    graded = deep_example("classifier")
    assert {name.partition(".")[0] for name in lost(graded(old, new, feedback="off"))} == {loses}
    assert marks(graded(old, new, "scheduler.step()", "pass", feedback="off"))["fit"] == 0
