"""The marking scheme for estimator."""

from grader import ArrayOf, Assignment, expect

from .cases import fruit

ex = Assignment(__file__, "A naive Bayes classifier")


def classes(case):
    return len(set(case.y))


ex.class_task("NaiveBayes", takes=["smoothing"])

fit = ex.task(
    "NaiveBayes.fit",
    takes=["X", "y"],
    sets={
        "classes_": ArrayOf(str),
        "priors_": lambda case: (classes(case),),
        "means_": lambda case: (classes(case), case.X.shape[1]),
        "variances_": lambda case: (classes(case), case.X.shape[1]),
    },
)
for attribute in ("classes_", "priors_", "means_", "variances_"):
    fit.matches(fruit, part=attribute, points=7)


@fit.invariant(fruit, points=4)
def returns_itself(f, case):
    """`fit` returns `self`."""
    model = f.instance(case)
    assert model.fit(case.X, case.y) is model


@fit.invariant(fruit, points=4)
def starts_afresh(f, case):
    """A second `fit` forgets the first."""
    model = f.instance(case)
    model.fit(case.X + 1, case.y[::-1])
    model.fit(case.X, case.y)
    expect("`means_` after two fits", model.means_, equals=f(case).means_)


@fit.invariant(fruit, points=4)
def refuses_other_lengths(f, case):
    """`X` and `y` must be of one length."""
    for shorter in ({"y": case.y[1:]}, {"X": case.X[1:]}):
        with f.raises(ValueError):
            f(case, **shorter)


proba = ex.task(
    "NaiveBayes.predict_proba",
    takes={"X": "X_new"},
    returns={"P": lambda case: (len(case.X_new), classes(case))},
    after=fit,
)
proba.matches(fruit, points=25)


@proba.invariant(fruit, points=5)
def copes_with_outliers(f, case):
    """Far from all of the data, the probabilities still add up to 1."""
    expect("each row's total", f(case, X_new=case.X_new * 100 + 500).sum(axis=1), equals=1)


predict = ex.task(
    "NaiveBayes.predict",
    takes={"X": "X_new"},
    returns={"labels": lambda case: ArrayOf(str, len(case.X_new))},
    after=fit,
)
predict.matches(fruit, points=20)
