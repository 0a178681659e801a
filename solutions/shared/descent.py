"""Mistakes in gradient descent."""

from functools import partial

from grader import Mistake

UPDATE = "theta = theta - alpha * gradient"


def in_descent(function, gradient):
    """`gradient` is the expression with which that function's reference computes it."""
    mistake = partial(Mistake, function=function)
    return [
        mistake(
            "update-not-simultaneous",
            idea="Your θ matches a descent that changes one entry at a time, so that later entries "
            "see the new values of earlier ones.",
            question="Which θ should every entry of one step be computed from?",
            old=UPDATE,
            new=f"for j in range(len(theta)):\n            theta[j] -= alpha * ({gradient})[j]",
        ),
        mistake(
            "one-step-short",
            idea="Your θ matches a descent that stops one step early.",
            question="How many times does your loop run when num_iters is 1?",
            old="range(num_iters)",
            new="range(num_iters - 1)",
        ),
        mistake(
            "gradient-never-updated",
            idea="Your θ matches a descent that keeps using the gradient at the starting point.",
            question="What has to be worked out afresh on each step?",
            old=f"gradient = {gradient}",
            new=f"gradient = gradient if step else {gradient}",
        ),
        mistake(
            "step-missing-1/m",
            idea="Your θ matches a descent whose steps are m times too long.",
            question="Is the gradient a sum over the examples, or an average?",
            old=UPDATE,
            new=f"{UPDATE} * len(y)",
        ),
        mistake(
            "step-uphill",
            idea="Your θ matches a descent that steps uphill.",
            question="The gradient points the way in which the cost rises. Which way should θ go?",
            old=UPDATE,
            new="theta = theta + alpha * gradient",
        ),
        mistake(
            "starts-from-zeros",
            idea="Your θ matches a descent that always starts from zero.",
            question="What happens to the θ that your function is given?",
            old="history = np.zeros(num_iters)",
            new="history, theta = np.zeros(num_iters), np.zeros(len(theta))",
        ),
    ]
