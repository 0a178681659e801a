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
        # Your code here
        raise NotImplementedError

    def forward(self, images):
        """images has shape (batch, height, width). Return the logits, of shape (batch, classes)."""
        # Your code here
        raise NotImplementedError


def cross_entropy(logits, labels, weights=None):
    """Return the mean loss of a batch. An example of class c counts `weights[c]` times, or once.

    logits has shape (batch, classes). labels has shape (batch,), and the dtype int64 or uint8.
    """
    # Your code here
    raise NotImplementedError


def train_epoch(model, optimiser, loader):
    """Take one step on each batch, in training mode. Return the mean loss of an example."""
    # Your code here
    raise NotImplementedError


def evaluate(model, loader):
    """Return the mean loss of an example, and the share classified rightly, in evaluation mode."""
    # Your code here
    raise NotImplementedError


def fit(model, optimiser, scheduler, training, validation, epochs):
    """Train on one loader, and return a list of the loss on the other after each epoch.

    Step the scheduler after each epoch. Leave the model as it was when that loss was lowest.
    """
    # Your code here
    raise NotImplementedError


def learn_digits(images, labels):
    """Return a model that is trained on these digits. It may be of any kind.

    images has shape (examples, 8, 8), with entries from 0 to 1.
    """
    # Your code here
    raise NotImplementedError
