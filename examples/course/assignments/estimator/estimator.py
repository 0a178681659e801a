"""estimator: a classifier in the style of scikit-learn.

Read estimator-handout.html, fill in the methods, and run:  grade estimator
"""

import numpy as np


class NaiveBayes:
    """Takes each feature to be normal within each class, and independent of the others."""

    def __init__(self, smoothing):
        self.smoothing = smoothing

    def fit(self, X, y):
        """Learn from X, of shape (m, n), and its m labels y, which are strings.

        Sets classes_ (the k labels, sorted), priors_ (k,), means_ (k, n) and variances_ (k, n).
        Raises ValueError if X and y differ in length. Returns self.
        """
        # Your code here
        raise NotImplementedError

    def predict_proba(self, X):
        """The probability of each class, for each row of X: shape (m, k)."""
        # Your code here
        raise NotImplementedError

    def predict(self, X):
        """The likeliest label for each row of X: m strings."""
        # Your code here
        raise NotImplementedError
