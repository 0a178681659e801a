from grader import Mistake

MISTAKES = [
    Mistake(
        "not-scaled-up",
        function="dropout_mask",
        idea="The entries that you keep are 1.",
        question="What must they be, for a unit's average to be as it is without dropout?",
        old=" / (1 - p)\n",
        new=" * 1.0\n",
    ),
    Mistake(
        "bias-after-tanh",
        function="forward",
        idea="Your result matches one that adds `b1` after the tanh.",
        question="Where does the bracket close in the formula?",
        old='params["W1"] + params["b1"])',
        new='params["W1"]) + params["b1"]',
    ),
    Mistake(
        "sigmoid-slope",
        function="backward",
        idea="Your gradients match ones that use the logistic function's slope.",
        question="What is the slope of tanh?",
        old="(1 - hidden**2)",
        new="hidden * (1 - hidden)",
    ),
    Mistake(
        "mean-for-sum",
        function="backward",
        idea="Your gradient for `b2` is an average over the rows.",
        question="How many rows does one bias have a part in?",
        old="dout.sum(axis=0)",
        new="dout.mean(axis=0)",
    ),
    Mistake(
        "mask-forgotten",
        function="backward",
        idea="Your gradients are right without dropout, but flow back through dropped units too.",
        question="If a unit was dropped, how much did its weights matter?",
        old=".T * mask *",
        new=".T *",
    ),
]
