"""A base class, a property, and state of its own beside the attributes that are asked for."""

import numpy as np
from scipy.special import softmax


class Classifier:
    def predict(self, X):
        return self.classes_.astype(object)[np.argmax(self.predict_proba(X), axis=1)]


class NaiveBayes(Classifier):
    def __init__(self, smoothing=1e-9):
        self._smoothing = smoothing

    @property
    def priors_(self):
        return self._counts / self._counts.sum()

    def fit(self, X, y):
        if X.shape[0] != y.shape[0]:
            raise ValueError
        self.classes_, codes, self._counts = np.unique(y, return_inverse=True, return_counts=True)
        weights = np.eye(len(self.classes_))[codes].T / self._counts[:, None]
        self.means_ = weights @ X
        self.variances_ = weights @ X**2 - self.means_**2 + self._smoothing
        self._spreads = np.sqrt(self.variances_)
        return self

    def predict_proba(self, X):
        z = (X[:, None, :] - self.means_) / self._spreads
        return softmax(np.log(self.priors_) - np.sum(z * z / 2 + np.log(self._spreads), -1), axis=1)
