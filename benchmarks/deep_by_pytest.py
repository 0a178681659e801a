"""The public checks of a deep example as a course would write them for pytest: stored answers.

`deep.py` copies this beside each submission. It has no invariants, hidden cases, sandbox or report.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest
import student

CASES = pickle.loads(Path("cases.pickle").read_bytes())


def assert_close(actual, expected):
    if isinstance(expected, dict | list | tuple):
        for place in expected if isinstance(expected, dict) else range(len(expected)):
            assert_close(actual[place], expected[place])
        return
    actual = actual.detach() if hasattr(actual, "detach") else actual
    np.testing.assert_allclose(np.asarray(actual, float), expected, rtol=1e-3, atol=1e-4)


def classifier(case):
    """Make the student's module, and fill its parameters in the order in which they were made."""
    model = student.Classifier(case["pixels"], case["widths"], case["classes"], case["p"])
    for parameter, values in zip(model.parameters(), case["self.state_dict"].values(), strict=True):
        parameter.data = parameter.new_tensor(np.asarray(values)).view_as(parameter)
    return model.train(case.get("self.training", True))


@pytest.mark.parametrize(("check", "call", "part", "case", "expected"), CASES)
def test_a_case(check, call, part, case, expected):
    name, takes, returns = call
    if name == "learn_digits":
        import torch

        model = student.learn_digits(
            torch.tensor(case["ink"]) / 16, torch.tensor(case["digits"]).long()
        )
        read = model.eval()(torch.tensor(case["new"]) / 16).argmax(dim=1)
        assert np.mean(read.numpy() == case["truth"]) >= 0.75
        return
    function = classifier(case) if name == "Classifier.forward" else getattr(student, name)
    if part == "drops_out":
        logits = function(case["images"].repeat(200, 1, 1))
        assert_close(logits.detach().round(decimals=4).unique(), expected)
        return
    result = function(*(case[taken] for taken in takes if taken in case))
    if part == "autograd":
        weights = np.cos(1.7 * np.arange(result.numel()) ** 2)
        (result.flatten() * result.new_tensor(weights)).sum().backward()
        assert_close(case[takes[0]].grad, expected[takes[0]])
    elif part in returns:
        assert_close(result[returns.index(part)] if len(returns) > 1 else result, expected)
    else:
        assert_close(case[part].state_dict(), expected)
