"""Makes random work repeat, so that it gets the same mark every time."""

import random
from typing import Any

import numpy as np
import numpy.random.bit_generator


class _Entropy:
    """Stands in for the system's. Few calls draw from it, so it is seeded only when one does."""

    def __init__(self) -> None:
        self.next_seed: int | None = None
        self._source = random.Random(0)

    def getrandbits(self, count: int) -> int:
        if self.next_seed is not None:
            self._source.seed(self.next_seed)
            self.next_seed = None
        return self._source.getrandbits(count)


_entropy = _Entropy()


def seed(number: int) -> None:
    random.seed(number)
    np.random.seed(number)
    _entropy.next_seed = number + (1 << 32)  # another stream than the global one's


def replace_entropy() -> None:
    """`default_rng()` and `random.Random()` would otherwise ask the system for a seed."""
    seed_as_usual = random.Random.seed

    def seed_repeatably(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed_as_usual(self, _entropy.getrandbits(128) if a is None else a, version)

    vars(numpy.random.bit_generator).update(randbits=_entropy.getrandbits)
    random.Random.seed = seed_repeatably  # type: ignore[method-assign]
    vars(random).update(seed=vars(random)["_inst"].seed)
