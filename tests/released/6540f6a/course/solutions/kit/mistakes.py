from grader import Mistake

MISTAKES = [
    Mistake(
        "fixed-count",
        function="spread",
        idea="Your spread matches one that divides by a fixed number.",
        question="How many points are there?",
        old="/ len(points)",
        new="/ {}",
        between=(8, 1000),
    ),
    Mistake(
        "uphill",
        function="step",
        idea="Your step matches one that climbs.",
        question="Which way does the gradient point?",
        old="centre - rate",
        new=["centre + rate", "centre + 0.5 * rate"],
    ),
    Mistake(
        "cube",
        function="square",
        idea="Your square matches a cube.",
        question="How many factors has a square?",
        old="* x",
        new="* x * x",
    ),
]
