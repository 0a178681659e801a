"""A network that reads handwritten digits."""

import copy
import math

import torch
import torch.nn.functional as F
from torch import nn


class Classifier(nn.Module):
    """Has a hidden layer for each of `widths`, followed by a ReLU and dropout at the rate p."""

    def __init__(self, pixels, widths, classes, p):
        super().__init__()
        ### BEGIN SOLUTION
        sizes = [pixels, *widths]
        self.hidden = nn.ModuleList([nn.Linear(sizes[i], sizes[i + 1]) for i in range(len(widths))])
        self.output = nn.Linear(sizes[-1], classes)
        self.p = p
        ### END SOLUTION

    def forward(self, images):
        """images has shape (batch, height, width). Return the logits, of shape (batch, classes)."""
        ### BEGIN SOLUTION
        x = images.flatten(1)
        for layer in self.hidden:
            x = F.relu(layer(x))
            x = F.dropout(x, self.p, training=self.training)
        return self.output(x)
        ### END SOLUTION


def cross_entropy(logits, labels, weights=None):
    """Return the mean loss of a batch. An example of class c counts `weights[c]` times, or once.

    logits has shape (batch, classes). labels has shape (batch,), and the dtype int64 or uint8.
    """
    ### BEGIN SOLUTION
    labels = labels.long()
    log_probabilities = F.log_softmax(logits, dim=1)
    losses = -log_probabilities.gather(1, labels.unsqueeze(1)).squeeze(1)
    if weights is None:
        return losses.mean()
    return (weights[labels] * losses).sum() / weights[labels].sum()
    ### END SOLUTION


def train_epoch(model, optimiser, loader):
    """Take one step on each batch, in training mode. Return the mean loss of an example."""
    ### BEGIN SOLUTION
    model.train()
    total = 0.0
    for images, labels in loader:
        optimiser.zero_grad()
        loss = cross_entropy(model(images), labels)
        loss.backward()
        optimiser.step()
        total += loss.item() * len(labels)
    return total / len(loader.dataset)
    ### END SOLUTION


def evaluate(model, loader):
    """Return the mean loss of an example, and the share classified rightly, in evaluation mode."""
    ### BEGIN SOLUTION
    model.eval()
    total, right = 0.0, 0
    with torch.no_grad():
        for images, labels in loader:
            logits = model(images)
            total += cross_entropy(logits, labels).item() * len(labels)
            right += (logits.argmax(dim=1) == labels).sum().item()
    return total / len(loader.dataset), right / len(loader.dataset)
    ### END SOLUTION


def fit(model, optimiser, scheduler, training, validation, epochs):
    """Train on one loader, and return a list of the loss on the other after each epoch.

    Step the scheduler after each epoch. Leave the model as it was when that loss was lowest.
    """
    ### BEGIN SOLUTION
    losses, lowest = [], math.inf
    for _ in range(epochs):
        train_epoch(model, optimiser, training)
        scheduler.step()
        loss, _ = evaluate(model, validation)
        losses.append(loss)
        if loss < lowest:
            lowest = loss
            best = copy.deepcopy(model.state_dict())
    model.load_state_dict(best)
    return losses
    ### END SOLUTION


def learn_digits(images, labels):
    """Return a model that is trained on these digits. It may be of any kind.

    images has shape (examples, 8, 8), with entries from 0 to 1.
    """
    ### BEGIN SOLUTION
    model = Classifier(64, [48], 10, 0.0)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.03)
    for _ in range(20):
        optimiser.zero_grad()
        cross_entropy(model(images), labels).backward()
        optimiser.step()
    return model
    ### END SOLUTION
