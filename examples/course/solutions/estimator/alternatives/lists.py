"""Plain lists, a dataclass, and a helper method."""

import math
from dataclasses import dataclass
from statistics import fmean, pvariance


@dataclass
class NaiveBayes:
    smoothing: float

    def fit(self, X, y):
        pairs = list(zip(X.tolist(), y, strict=True))
        self.classes_ = sorted(set(y))
        self.priors_, self.means_, self.variances_ = [], [], []
        for name in self.classes_:
            rows = [row for row, label in pairs if label == name]
            columns = list(zip(*rows, strict=True))
            self.priors_.append(len(rows) / len(pairs))
            self.means_.append([fmean(column) for column in columns])
            self.variances_.append([pvariance(column) + self.smoothing for column in columns])
        return self

    def _score(self, row, c):
        score = math.log(self.priors_[c])
        for x, mean, variance in zip(row, self.means_[c], self.variances_[c], strict=True):
            score -= (x - mean) ** 2 / (2 * variance) + math.log(2 * math.pi * variance) / 2
        return score

    def predict_proba(self, X):
        rows = []
        for row in X:
            scores = [self._score(row, c) for c in range(len(self.classes_))]
            weights = [math.exp(score - max(scores)) for score in scores]
            rows.append([weight / sum(weights) for weight in weights])
        return rows

    def predict(self, X):
        best = [max(range(len(self.classes_)), key=lambda c: self._score(row, c)) for row in X]
        return [self.classes_[c] for c in best]
