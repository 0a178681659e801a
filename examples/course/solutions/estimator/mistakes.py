from grader import Mistake

MISTAKES = [
    Mistake(
        "no-smoothing",
        function="NaiveBayes.fit",
        idea="Your variances are the data's own, with nothing added.",
        question="What is `self.smoothing` for?",
        old=" + self.smoothing",
        new="",
    ),
    Mistake(
        "counts-for-priors",
        function="NaiveBayes.fit",
        idea="Your priors are the numbers of rows in each class.",
        question="What should probabilities add up to?",
        old="len(rows) / len(X)",
        new="len(rows)",
    ),
    Mistake(
        "returns-nothing",
        function="NaiveBayes.fit",
        idea="Your `fit` learns the right things, and then returns nothing.",
        question="What does `NaiveBayes(0.1).fit(X, y).predict(X)` call `predict` on?",
        old="return self",
        new="return None",
    ),
    Mistake(
        "no-priors",
        function="NaiveBayes.predict_proba",
        idea="Your probabilities match ones that take every class to be as common as the others.",
        question="Where do the priors come into Bayes's rule?",
        old="np.log(self.priors_) - ",
        new="-",
    ),
    Mistake(
        "index-for-label",
        function="NaiveBayes.predict",
        idea="You return the position of the likeliest class.",
        question="Which attribute turns a position into a label?",
        old="self.classes_[self.predict_proba(X).argmax(axis=1)]",
        new="self.predict_proba(X).argmax(axis=1)",
    ),
]
