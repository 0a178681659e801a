from grader import Mistake, Waiver

MISTAKES = [
    Mistake(
        "no-half",
        function="cost",
        idea="Your cost matches the whole mean squared error.",
        question="What stands in front of the norm, in the formula?",
        old="** 2) / 2",
        new="** 2)",
    ),
    Mistake(
        "summed-gradient",
        function="descend",
        idea="Your steps match a gradient that is summed over the examples.",
        question="Should more examples mean longer steps?",
        old=" / len(y)",
        new="",
    ),
]

WAIVERS = [
    Waiver(
        "descend",
        line="theta -= rate * X.T @ (X @ theta - y) / len(y)",
        reason="The handout does not ask for theta to be left as it was.",
    ),
]
