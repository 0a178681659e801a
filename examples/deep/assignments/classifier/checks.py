"""The marking scheme for classifier."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from grader import Assignment, expect

ex = Assignment(__file__, "A classifier of digits")


def pictures(draw):
    batch, height, width, widths, classes = draw.in_turn([(1, 2, 2, [7], 3), (4, 2, 3, [8, 5], 2)])
    return {
        "pixels": height * width,
        "widths": widths,
        "classes": classes,
        "p": 0.25,
        "images": torch.randn(batch, height, width, requires_grad=True),
        "self.training": False,
    }


def deep_pictures(draw):
    images = torch.randn(3, 2, 2, requires_grad=True)
    sizes = {"pixels": 4, "widths": [8, 6], "classes": 5}
    return sizes | {"p": 0.25, "images": images, "self.training": False}


ex.class_task("Classifier", takes=["pixels", "widths", "classes", "p"])
forward = ex.task(
    "Classifier.forward",
    takes=["images"],
    returns={"logits": lambda case: (len(case.images), case.classes)},
)
forward.matches(pictures, points=14, count=2)
forward.autograd(deep_pictures, points=4, count=1)


def chains(draw):
    """Make a network with two hidden layers, which passes each pixel straight through."""
    weights = {}
    for layer in ("hidden.0", "hidden.1", "output"):
        weights |= {f"{layer}.weight": torch.eye(2), f"{layer}.bias": torch.zeros(2)}
    sizes = {"pixels": 2, "widths": [2, 2], "classes": 2}
    return sizes | {"p": 0.25, "images": torch.full((1, 1, 2), 2.0), "self.state_dict": weights}


def distinct_logits(model, images):
    return model.train()(images.repeat(200, 1, 1)).detach().round(decimals=4).unique()


@forward.measure(chains, points=4, count=1, what="the set of logits that one image gets")
def drops_out(f, case):
    """In training mode, each hidden layer drops some units, and scales the others up."""
    return f.run(distinct_logits, case)


def mean_logit(model, images):
    return model.train()(images.repeat(5000, 1, 1)).mean().item()


@forward.invariant(chains, points=2, count=1)
def keeps_the_mean(f, case):
    """In training mode, dropout leaves the mean of a unit as it was."""
    expect("the mean logit", f.run(mean_logit, case, p=0.5), equals=2, atol=0.25)  # 7 deviations


def scores(draw):
    batch, classes = draw.in_turn([(4, 3), (1, 4)])
    dtype = draw.in_turn([torch.int64, torch.int64, torch.uint8, torch.uint8])
    logits = torch.randn(batch, classes, requires_grad=True)
    labels = (torch.randperm(batch + 2)[:batch] % classes).to(dtype)
    if draw.in_turn([True, False, False]):
        return {"logits": logits, "labels": labels, "weights": torch.randperm(classes) + 0.5}
    return {"logits": logits, "labels": labels}


loss = ex.task(
    "cross_entropy",
    takes=["logits", "labels", "weights"],
    optional=["weights"],
    returns={"loss": ()},
    formula=r"L = -\frac{\sum_i w_{y_i} \log \mathrm{softmax}(z_i)_{y_i}}{\sum_i w_{y_i}}",
    stand_in="torch.nn.functional:cross_entropy",
)
loss.matches(scores, points=12, count=4)
loss.autograd(scores, points=4, count=2)


def small_model():
    """Make a model whose results depend on its mode, and which draws no random numbers."""
    return nn.Sequential(nn.BatchNorm1d(2, momentum=1, affine=False), nn.Flatten(), nn.Linear(6, 3))


def examples(count):
    """Make noisy images, each with a bright column where its label says."""
    labels = torch.randperm(count) % 3
    return torch.randn(count, 2, 3) / 2 + 2 * torch.eye(3)[labels, None], labels


def loader(images, labels, batch_size):
    return DataLoader(TensorDataset(images, labels), batch_size)


def lessons(draw):
    model = small_model().eval()
    optimiser = torch.optim.SGD(model.parameters(), lr=0.5)
    return {"model": model, "optimiser": optimiser, "loader": loader(*examples(10), 4)}


train = ex.task(
    "train_epoch",
    takes=["model", "optimiser", "loader"],
    returns={"loss": ()},
    sets={"model": dict},
)
train.matches(lessons, part="model", points=14, count=1)
train.matches(lessons, part="loss", points=6, count=1)


def tests(draw):
    """Make a last batch of one, and labels of which the model gets some right, but not all."""
    model, (images, _) = small_model().eval(), examples(9)
    model[0].running_var /= 25  # so that the two modes are far apart
    labels = model(images).argmax(dim=1)
    wrong = draw.choice([[1, 6], [0, 2, 5]])
    labels[wrong] = (labels[wrong] + 1) % 3
    return {"model": model.train(), "loader": loader(images, labels, 4)}


evaluate = ex.task("evaluate", takes=["model", "loader"], returns={"loss": (), "accuracy": ()})
evaluate.matches(tests, part="loss", points=7, count=1)
evaluate.matches(tests, part="accuracy", points=7, count=1)


def runs(draw):
    """Make a run whose loss zigzags, since the learning rate changes sign after each epoch.

    On contrary labels the second epoch is then the best, and on the true ones the first is.
    """
    model, (images, labels) = small_model(), examples(5)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.5)
    return {
        "model": model,
        "optimiser": optimiser,
        "scheduler": torch.optim.lr_scheduler.ExponentialLR(optimiser, -0.5),
        "training": loader(images, labels, 3),
        "validation": loader(images, (labels + draw.in_turn([1, 0])) % 3, 5),
        "epochs": draw.in_turn([3, 4]),
    }


fit = ex.task(
    "fit",
    takes=["model", "optimiser", "scheduler", "training", "validation", "epochs"],
    returns={"losses": lambda case: (case.epochs,)},
    sets={"model": dict},
)
fit.matches(runs, part="losses", points=8, count=2)
fit.matches(runs, part="model", points=8, count=2)


@cache
def read_digits(path=Path(__file__).parent / "data" / "digits.csv"):
    """Return a file's images, with ink from 0 to 16, and their labels."""
    table = np.loadtxt(path, np.uint8, delimiter=",", skiprows=1)
    return table[:, :64].reshape(-1, 8, 8), table[:, 64]


def digits(draw):
    images, labels = read_digits()
    new, seen = np.split(torch.randperm(len(labels)).numpy(), [100])
    return {"ink": images[seen], "digits": labels[seen], "new": images[new], "truth": labels[new]}


def learn_and_read(learn_digits, ink, digits, new):
    model = learn_digits(torch.tensor(ink) / 16, torch.tensor(digits).long())
    model.eval()
    return model(torch.tensor(new) / 16).argmax(dim=1)


learn = ex.task("learn_digits", takes=["images", "labels"], returns={"model": object})


@learn.accuracy(digits, points=4, at_least=0.75)
def reads_digits(f, case):
    """Trained on 300 digits, it reads 100 others."""
    return np.mean(f.run(learn_and_read, case) == case.truth)
