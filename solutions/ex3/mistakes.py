from functools import partial

from grader import Mistake

from ..shared import costs, logistic

in_training = partial(Mistake, function="one_vs_all")
in_prediction = partial(Mistake, function="predict_one_vs_all", old="np.argmax(scores, axis=1)")

MISTAKES = [
    *logistic.IN_SIGMOID,
    *logistic.in_cost("lr_cost_function"),
    *costs.in_penalty("lr_cost_function"),
    in_training(
        "classes-from-one",
        idea="Your classifiers match ones trained for the classes 1 … K.",
        question="Which label does the first class have here, and which row is its classifier?",
        old="range(num_labels)",
        new=["range(1, num_labels + 1)", "[num_labels, *range(1, num_labels)]"],
    ),
    in_training(
        "lambda-ignored",
        idea="Your classifiers match ones trained with no penalty, or hardly any.",
        question="Does the λ that you are given reach the cost that you minimise?",
        old="float), lambda_)",
        new=["float), 0)", "float), 0.1)"],
    ),
    in_training(
        "all-theta-transposed",
        idea="Your result has a column for each class.",
        question="Which way round does the stub ask for the classifiers?",
        old="np.array(rows)",
        new="np.array(rows).T",
    ),
    in_training(
        "expects-ones-column",
        idea="Your classifiers are one entry short, as when X is taken to have its column of ones "
        "already.",
        question="Where does the bias come from, if X holds only the features?",
        old="np.column_stack([np.ones(len(X)), X])",
        new="X",
    ),
    in_prediction(
        "labels-off-by-one",
        idea="Your labels match the right ones, moved by one.",
        question="Which label does row 0 of all_theta stand for?",
        new=["np.argmax(scores, axis=1) + 1", "np.argmax(scores, axis=1) - 1"],
    ),
    in_prediction(
        "argmax-wrong-axis",
        idea="Your result matches the best example for each class, not the best class for each "
        "example.",
        question="Along which axis of your scores do the classes lie?",
        new="np.argmax(scores, axis=0)",
    ),
    in_prediction(
        "max-not-argmax",
        idea="Your result matches each example's highest score, not the class that has it.",
        question="Do you need the largest value, or where it is?",
        new=["np.max(scores, axis=1)", "np.max(sigmoid(scores), axis=1)"],
    ),
]
