from grader import Mistake, Waiver

MISTAKES = [
    Mistake(
        "velocity-forgotten",
        function="momentum",
        idea="Your steps are those of plain gradient descent.",
        question="What is carried from one step to the next?",
        old="beta * velocity - ",
        new="-",
    ),
    Mistake(
        "looks-ahead",
        function="momentum",
        idea="Your steps are Nesterov's, which takes the gradient a little way ahead.",
        question="At which point does the handout take the gradient?",
        old="gradient(x)",
        new="gradient(x + beta * velocity)",
    ),
    Mistake(
        "no-bias-correction",
        function="adam",
        idea="Your steps match ones that use m and v just as they are.",
        question="Both start at 0. What makes up for that?",
        old="m / (1 - beta1**t), v / (1 - beta2**t)",
        new="m, v",
    ),
    Mistake(
        "epsilon-inside",
        function="adam",
        idea="Your steps match ones that have ε under the square root.",
        question="Where does the root end in the formula?",
        old="(np.sqrt(v_hat) + epsilon)",
        new="np.sqrt(v_hat + epsilon)",
    ),
    Mistake(
        "remainder-dropped",
        function="minibatches",
        idea="The indices that do not fill a whole batch are left out.",
        question="What should the last batch hold?",
        old="range(0, m, size)",
        new="range(0, m - size + 1, size)",
    ),
    Mistake(
        "steps-in-place",
        function="adam",
        idea="Your steps are right, but they are written over the caller's starting point.",
        question="What does `x -= step` do that `x = x - step` does not?",
        old="x = x - rate",
        new="x -= rate",
    ),
    Mistake(
        "not-mixed",
        function="minibatches",
        idea="Your batches hold runs of neighbouring indices.",
        question="Are all of the indices shuffled together, before they are cut into batches?",
        old="rng.permutation(m)",
        new=["np.arange(m)", "np.roll(np.arange(m), rng.integers(m))"],
    ),
    Mistake(
        "own-generator",
        function="sgd",
        idea="Your rows come in the same order whichever generator you are given.",
        question="Where should the random numbers come from?",
        old="size, rng):\n            x",
        new="size, np.random.default_rng(_)):\n            x",
    ),
]

WAIVERS = [
    Waiver(
        "sgd",
        line="x -= rate * gradient(x, data[batch])",
        reason="The handout lets sgd update x in place.",
    ),
]
