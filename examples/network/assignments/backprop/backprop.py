"""backprop: the gradients of a small neural network.

Read backprop-handout.html, fill in the function, and run:  grade backprop
"""

import numpy as np


def loss(W1, b1, W2, X, Y):
    """The loss of a network with one hidden layer, and its gradients.

        H = tanh(X W1 + b1)
        J = (1/2m) · the sum of the squares of (H W2 - Y)

    W1: shape (n, h);  b1: shape (h,);  W2: shape (h, k);  X: shape (m, n);  Y: shape (m, k)
    Returns J, dW1, db1, dW2. Each gradient has the shape of its parameter.
    """
    raise NotImplementedError  # Replace this line with your code.
