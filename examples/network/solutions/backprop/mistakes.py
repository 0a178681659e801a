from grader import Mistake

MISTAKES = [
    Mistake(
        "sigmoid-slope",
        function="loss",
        idea="Your gradient matches one that uses the sigmoid's slope in the hidden layer.",
        question="Which function does this network's hidden layer use?",
        old="(1 - H**2)",
        new="H * (1 - H)",
    ),
]
