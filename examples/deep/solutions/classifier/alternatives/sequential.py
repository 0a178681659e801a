"""One Sequential, the library's losses, and lists that are summed at the end."""

from copy import deepcopy

import numpy as np
import torch
from torch import nn
from torch.nn import functional


class Classifier(nn.Module):
    def __init__(self, pixels, widths, classes, p):
        super().__init__()
        layers = []
        for before, after in zip([pixels, *widths], widths, strict=False):
            layers += [nn.Linear(before, after), nn.Dropout(p), nn.ReLU()]
        layers.append(nn.Linear(widths[-1], classes))
        self.net = nn.Sequential(*layers)

    def forward(self, images):
        return self.net(images.view(images.size(0), -1))


def cross_entropy(logits, labels, weights=None):
    log_p = logits.log_softmax(-1)
    return functional.nll_loss(log_p, labels.type(torch.int64), weight=weights)


def train_epoch(model, optimiser, loader):
    model.train(True)
    losses, sizes = [], []
    for x, y in loader:
        model.zero_grad()
        loss = functional.cross_entropy(model(x), y)
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
        sizes.append(len(x))
    return np.average(losses, weights=sizes)


def evaluate(model, loader):
    model.train(False)
    with torch.no_grad():
        logits = torch.cat([model(x) for x, _ in loader])
    labels = torch.cat([y for _, y in loader])
    accuracy = (logits.argmax(-1) == labels).float().mean()
    return cross_entropy(logits, labels), accuracy


def fit(model, optimiser, scheduler, training, validation, epochs):
    losses, states = [], []
    for _ in range(epochs):
        model.train()
        for x, y in training:
            optimiser.zero_grad()
            cross_entropy(model(x), y).backward()
            optimiser.step()
        scheduler.step()
        losses.append(float(evaluate(model, validation)[0]))
        states.append(deepcopy(model.state_dict()))
    model.load_state_dict(states[np.argmin(losses)])
    return np.array(losses)


def learn_digits(images, labels):
    model = nn.Sequential(nn.Flatten(), nn.Linear(64, 10))
    optimiser = torch.optim.SGD(model.parameters(), lr=1.0, momentum=0.8)
    train_epoch(model, optimiser, [(images, labels)] * 25)
    return model
