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
        ### BEGIN SOLUTION
        if len(X) != len(y):
            raise ValueError("X and y differ in length")
        self.classes_ = np.unique(y)
        groups = [X[y == label] for label in self.classes_]
        self.priors_ = np.array([len(rows) / len(X) for rows in groups])
        self.means_ = np.array([rows.mean(axis=0) for rows in groups])
        self.variances_ = np.array([rows.var(axis=0) for rows in groups]) + self.smoothing
        return self
        ### END SOLUTION

    def predict_proba(self, X):
        """The probability of each class, for each row of X: shape (m, k)."""
        ### BEGIN SOLUTION
        gaps = (X[:, None] - self.means_) ** 2 / self.variances_
        scores = np.log(self.priors_) - (gaps + np.log(self.variances_)).sum(axis=2) / 2
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)
        ### END SOLUTION

    def predict(self, X):
        """The likeliest label for each row of X: m strings."""
        ### BEGIN SOLUTION
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
        ### END SOLUTION
