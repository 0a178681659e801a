"""Tensors, JAX arrays and PyTorch's objects, on their way to a student's code and back."""

import sys

import pytest

from grader.checks import frameworks
from grader.errors import GradeError, GraderFault
from tests.courses import files_of
from tests.support import ROOT, lost, reasons, reference, refused, run, save

IDENTITY = """
import torch

def made(draw):
    return {"value": VALUE}

task = ex.task("describe", takes=["value"], returns={"text": str})

@task.invariant(made, points=1, count=1)
def arrives(f, case):
    '''It arrives as it was written.'''
    expect("the value", f(case), equals=repr(VALUE))
"""


def test_an_assignment_without_a_framework_imports_neither(tmp_path):
    looks = "\nimport sys\nassert not {'torch', 'jax'} & set(sys.modules)\nLOOKED = True\n"
    work = reference("ex2").replace("def sigmoid(z):", f"{looks}\ndef sigmoid(z, _=LOOKED):")
    python = [sys.executable, "-X", "importtime", "-m", "grader"]
    done = run("ex2", cwd=save(tmp_path, {"ex2.py": work}), command=python)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "Score: 100/100" in done.stdout and "grader.values.tensors" in imported
    assert not {"torch", "jax", "grader.runner.worker.deep"} & imported


def test_a_student_without_the_framework_is_told_to_install_it(installed):
    done = run("classifier", cwd=ROOT / "examples/deep", command=[installed / "venv/bin/grade"])
    refused(done, "classifier needs torch: pip install torch")


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("import os, torch.nn as nn", ["torch"]),
        ("def f():\n    from jax.numpy import sum", ["jax"]),
        ('  "source": [\n   "import optax\\n",', ["jax", "optax"]),
        ('"""Unlike the one\nfrom torch, ours sums.\n"""\n# import jax\nimport torchless', []),
    ],
)
def test_a_framework_is_known_by_its_import(source, found):
    assert frameworks.imported_by([source]) == found


@pytest.mark.deep
def test_it_still_imports_neither_where_both_are_installed(tmp_path):
    test_an_assignment_without_a_framework_imports_neither(tmp_path)


@pytest.mark.deep
@pytest.mark.parametrize(
    "value",
    [
        "torch.tensor([[1.5, 2.0]], requires_grad=True)",
        "[torch.tensor(2.5, dtype=d) for d in (torch.float64, torch.half, torch.bfloat16)]",
        "{'a': (torch.tensor([1, 2]), [torch.tensor([True]), torch.tensor([1j])]), 'b': np.ones(1)}",
        "[torch.ones(0, 3, dtype=torch.uint8), torch.arange(6.0).view(2, 3).T]",
        "torch.nn.Parameter(torch.ones(2))",
        "[torch.float16, torch.device('cpu'), torch.nn.CrossEntropyLoss(), torch.nn.Dropout(0.2)]",
    ],
)
def test_a_tensor_arrives_as_one(authored, value):
    graded = authored(IDENTITY.replace("VALUE", value), "def describe(value): return repr(value)")
    assert lost(graded()) == {}


@pytest.mark.deep
def test_a_jax_array_arrives_as_one(authored):
    value = (
        "{'a': [jax.numpy.ones(2, 'bfloat16'), jax.numpy.arange(3)], "
        "'keys': (jax.random.key(1), jax.random.PRNGKey(2)), 'x': jax.numpy.full((1, 2), 0.5, float)}"
    )
    checks = IDENTITY.replace("import torch", "import jax").replace("VALUE", value)
    assert lost(authored(checks, "def describe(value): return repr(value)")()) == {}


SQUARES = """
import torch

def rows(draw):
    return {"x": torch.tensor(draw.grid((2, 3), -2, 2), dtype=torch.float32)}

task = ex.task("square", takes=["x"], returns={"y": (2, 3), "more": {"sum": float, "all": torch.Tensor}})
task.matches(rows, part="y", points=1, count=3)
task.matches(rows, part="more", points=1, count=3)
task.unchanged(rows, points=1, count=1)

@task.invariant(rows, points=1, count=2)
def twice(f, case):
    '''A result, and what is worked out from an input, can be passed back.'''
    expect("the fourth power", f(case, x=f(case).y).y, equals=torch.tensor(case.x) ** 4)
    expect("the double's", f(case, x=case.x * np.full(3, 2.0)).y, equals=4 * f(case).y)
"""
SQUARE = """
import torch

def square(x):
    assert x.dtype == torch.float32
    y = x * x
    return y, {"sum": y.sum(), "all": y}
"""


@pytest.mark.deep
@pytest.mark.parametrize(
    "form",
    [
        "(x.clone().requires_grad_() * x)",
        "(x * x).double().numpy()",
        "(x * x).to_sparse()",
        "torch.nn.Parameter((x * x).T.contiguous().T)",
        "(x * x).half()",
    ],
)
def test_any_tensor_does_as_a_result(authored, form):
    assert lost(authored(SQUARES, SQUARE)("x * x", form)) == {}


@pytest.mark.deep
def test_wrong_tensors_are_still_wrong(authored):
    graded = authored(SQUARES, SQUARE)
    assert reasons(graded("x * x", "x.mul_(x)")) == {"square.unchanged": "changes_argument"}
    assert reasons(graded("x * x", "(x * x).T"))["square.y"] == "wrong_shape"
    assert "placeholder" in lost(graded("x * x", "x.to('meta')"))["square.y"]


@pytest.mark.deep
def test_a_result_that_the_grader_cannot_read_is_never_a_zero(authored):
    with pytest.raises(GraderFault, match="could not be passed"):
        authored(SQUARES, SQUARE)("return y,", "return torch.nested.nested_tensor(list(y)),")


def test_only_the_graders_own_failure_to_read_a_result_is_its_fault(grade):
    work = (
        reference("ex2")
        + "\nclass Odd:\n    size = SIZE\n    def __array__(self, *_, **__): 1 / 0\n"
    )
    work += "def predict(theta, X): return Odd()\n"
    assert reasons(grade("ex2", work.replace("SIZE", "1")))["predict.value"] == "raised"
    with pytest.raises(GraderFault, match="could not be passed"):
        grade("ex2", work.replace("SIZE", "print"))


TRAINING = """
import torch
from torch import nn

class Scaled(nn.Module):
    def __init__(self, factor):
        super().__init__()
        self.factor = factor
        self.layers = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Tanh(), nn.Linear(3, 1))

    def forward(self, x):
        return self.factor * self.layers(x)

def lessons(draw):
    model = Scaled(2).eval()
    optimiser = torch.optim.SGD(model.parameters(), lr=0.3, momentum=0.5)
    examples = torch.utils.data.TensorDataset(torch.randn(8, 2), torch.randn(8, 1))
    return {
        "scheduler": torch.optim.lr_scheduler.LambdaLR(optimiser, lambda epoch: 0.5**epoch),
        "optimiser": optimiser,
        "model": model,
        "loader": torch.utils.data.DataLoader(examples, batch_size=3, num_workers=2),
        "loss": nn.MSELoss(),
    }

train = ex.task("train", takes=["model", "optimiser", "scheduler", "loader", "loss"], sets={"model": dict})
train.matches(lessons, points=1, count=2)
"""
TRAIN = """
def train(model, optimiser, scheduler, loader, loss):
    model.train()
    for _ in range(2):
        for x, y in loader:
            optimiser.zero_grad()
            loss(model(x), y).backward()
            optimiser.step()
        scheduler.step()
"""


@pytest.mark.deep
def test_a_model_its_optimiser_and_its_scheduler_stay_joined(authored):
    graded = authored(TRAINING, TRAIN)
    assert lost(graded("optimiser.zero_grad()", "model.zero_grad()")) == {}
    for call in ("model.train", "optimiser.zero_grad", "optimiser.step", "scheduler.step"):
        assert reasons(graded(f"{call}()", "pass", feedback="off")) == {
            "train.value": "wrong_value"
        }


@pytest.mark.deep
def test_a_subset_brings_none_of_the_rows_that_were_held_out(authored):
    checks = """
    from torch import arange
    from torch.utils.data import DataLoader, Subset, TensorDataset

    def split(draw):
        return {"loader": DataLoader(Subset(TensorDataset(arange(9)), [7, 2]), batch_size=2)}

    @ex.task("peek", takes=["loader"], returns={"seen": list}).invariant(split, points=1, count=1)
    def only_its_own(f, case):
        '''It has its own rows.'''
        expect("the rows", f(case), equals=[[7, 2], [7, 2]])
    """
    peek = "def peek(loader): return [next(iter(loader))[0].tolist(), loader.dataset.dataset.tensors[0].tolist()]"
    assert lost(authored(checks, peek)()) == {}
    subset = "Subset(TensorDataset(arange(9)), [7, 2]), batch_size=2"
    for picking in (
        "sampler=__import__('torch').utils.data.SubsetRandomSampler(arange(2))",
        "sampler=range(2), batch_size=None",
        "batch_sampler=[[7, 2], [1]]",
    ):
        with pytest.raises(GradeError, match="Students could read the others"):
            authored(checks.replace(subset, f"TensorDataset(arange(9)), {picking}"), peek)


@pytest.mark.deep
def test_a_key_is_current_on_another_processor_and_stale_for_other_numbers(tmp_path):
    checks = """
    import torch
    task = ex.task("total", takes=["x"], returns={"sum": ()})
    task.matches(lambda draw: {"x": torch.randn(50, 40)}, points=1, count=3)
    """
    files = files_of(
        checks, "def total(x):\n    ### BEGIN SOLUTION\n    return x.sum()\n    ### END SOLUTION\n"
    )
    assert run("key", "hw", cwd=save(tmp_path, files)).returncode == 0
    plain = {"ATEN_CPU_CAPABILITY": "default"}
    assert run("release", "hw", cwd=tmp_path, env=plain).returncode == 0
    save(
        tmp_path,
        files_of(checks.replace("40)", "40) * 1.01"), "")
        | {"solutions/hw/hw.py": files["solutions/hw/hw.py"]},
    )
    refused(run("release", "hw", "--out", "again", cwd=tmp_path), "now draws other cases")
