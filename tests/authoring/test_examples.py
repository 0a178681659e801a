"""Wrong work that the examples' checks must catch, beyond their listed mistakes."""

import pytest

BATCHES = "order = rng.permutation(m)\n    return [order[start : start + size] for"
MASK = "dropout_mask(hidden.shape, p, rng)"


@pytest.mark.parametrize(
    ("name", "old", "new", "check", "mistake"),
    [
        (
            "optimisers",
            BATCHES,
            "order = np.arange(m)\n    return [rng.permutation(order[start : start + size]) for",
            "minibatches.shuffled",
            "not-mixed",
        ),
        (
            "optimisers",
            "minibatches(len(data), size, rng)",
            "minibatches(len(data), size, np.random.RandomState(_ + 5))",
            "sgd.sees_every_row",
            "own-generator",
        ),
        (
            "layers",
            MASK,
            "dropout_mask(len(X), p, rng)[:, None]",
            "forward.drops_hidden_units",
            "whole-examples-dropped",
        ),
        (
            "layers",
            MASK,
            "dropout_mask(hidden.shape, p, np.random.default_rng(7))",
            "forward.drops_hidden_units",
            None,
        ),
        ("clustering", "rng.integers(len(X))", "len(X) // 2", "kmeans.has_settled", "same-start"),
    ],
)
def test_it_loses_one_check(example, name, old, new, check, mistake):
    lost = [one for one in example(name)(old, new).checks if one.status != "passed"]
    assert [(one.id, one.mistake) for one in lost] == [(check, mistake)]
