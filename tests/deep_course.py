"""A small PyTorch assignment, and a way to grade work on it or on examples/deep."""

import copy

import pytest
from filelock import FileLock

from grader.checks import course, key
from grader.grading.grader import Grader
from grader.runner.launcher import Launcher
from grader.submission import own_work
from tests import warm
from tests.support import ROOT, run, save

DEEP = ROOT / "examples/deep"
NET = """import torch
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self, inputs, hidden, classes):
        super().__init__()
        ### BEGIN SOLUTION
        self.first = nn.Linear(inputs, hidden)
        self.dropout = nn.Dropout(0.5)
        self.second = nn.Linear(hidden, classes)
        ### END SOLUTION

    def forward(self, x):
        ### BEGIN SOLUTION
        h = torch.tanh(self.first(x))
        return self.second(self.dropout(h))
        ### END SOLUTION


def loss(logits, labels):
    ### BEGIN SOLUTION
    logs = logits.log_softmax(dim=1)
    return -logs[range(len(labels)), labels].mean()
    ### END SOLUTION


def train(model, optimiser, loader):
    ### BEGIN SOLUTION
    for x, labels in loader:
        optimiser.zero_grad()
        value = F.cross_entropy(model(x), labels)
        value.backward()
        optimiser.step()
    ### END SOLUTION


class Descent:
    def __init__(self, params, lr):
        self.params, self.lr = params, lr

    def step(self):
        ### BEGIN SOLUTION
        for p in self.params:
            if p.grad is not None:
                p.data -= self.lr * p.grad
        ### END SOLUTION
"""
CHECKS = '''import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from grader import Assignment

ex = Assignment(__file__, "A small network")


def batches(draw):
    x = torch.randn(2, 3, 4, requires_grad=True)
    return {"inputs": 4, "hidden": 5, "classes": 2, "x": x, "self.training": False}


ex.class_task("Net", takes=["inputs", "hidden", "classes"])
forward = ex.task("Net.forward", takes=["x"], returns={"logits": (2, 3, 2)})
forward.matches(batches, points=20, count=3)
forward.autograd(batches, points=10, count=1)
forward.forbid("torch.nn.Bilinear", "torch.nn.functional.linear", "torch.Tensor.addmm")
forward.flag("torch.zeros")


def scores(draw):
    return {"logits": torch.randn(5, 3, requires_grad=True), "labels": torch.randint(3, (5,))}


loss = ex.task("loss", takes=["logits", "labels"], returns={"loss": ()})
loss.matches(scores, points=20, count=3)
loss.autograd(scores, points=10, count=1)
loss.forbid("torch.nn.CrossEntropyLoss", "torch.Tensor.logsumexp")


def lessons(draw):
    model = nn.Sequential(nn.Linear(4, 5), nn.Tanh(), nn.Linear(5, 3))
    examples = TensorDataset(torch.randn(10, 4), torch.randint(3, (10,)))
    optimiser = torch.optim.SGD(model.parameters(), lr=0.5)
    return {"model": model, "optimiser": optimiser, "loader": DataLoader(examples, batch_size=4)}


train = ex.task("train", takes=["model", "optimiser", "loader"], sets={"model": dict})
train.matches(lessons, points=20, count=3)


def starts(draw):
    return {"params": [nn.Parameter(torch.randn(3))], "lr": 0.25, "scale": 1.5}


def descend(optimiser, params, scale):
    for _ in range(2):
        params[0].grad = None
        (scale * params[0] ** 2).sum().backward()
        optimiser.step()
    return params


ex.class_task("Descent", takes=["params", "lr"])


@ex.task("Descent.step", takes=[]).measure(starts, points=20, count=3)
def two_steps(f, case):
    """Two steps move the parameters to the right place."""
    return f.run(descend, case)
'''
FUNCTIONAL = (DEEP / "solutions/functional/functional.py").read_text("utf-8")


def edited(source, *pairs):
    """The source with each old text, which it must have once, replaced by the new one after it."""
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    return source


@pytest.fixture(scope="session")
def net_course(shared_folder):
    """A course folder with the assignment `net`, and its key."""
    folder = shared_folder / "net-course"
    with FileLock(shared_folder / "net-course.lock"):
        if not (folder / "assignments/net/public.key").exists():
            files = {"assignments/net/checks.py": CHECKS, "solutions/net/net.py": NET}
            save(folder, files | {"assignments/net/handout.md": "# net\n"})
            finished = run("key", "net", cwd=folder)
            assert finished.returncode == 0, finished.stderr
    return folder


@pytest.fixture(scope="session")
def deep_launcher():
    with warm.switched_off():
        started = Launcher()
    with started:
        started.preload(["torch", "jax"])
        yield started


@pytest.fixture
def examine(deep_launcher, request, tmp_path_factory):
    """Grades source for `net` or `functional` in a real worker. The search is off by default."""

    def examined(name, source, only=None, *, search=False, forbid=()):
        here = request.getfixturevalue("net_course") if name == "net" else DEEP
        assignment = copy.copy(course.load(name, here))
        assignment.libraries = [*assignment.libraries]
        if forbid:
            assignment.forbid(*forbid)
        grader = Grader(assignment, key.read(assignment), deep_launcher, search=search)
        folder = save(tmp_path_factory.mktemp("work"), {f"{name}.py": source})
        return grader.examine(own_work.in_files(grader.names, folder / f"{name}.py"), only)

    return examined
