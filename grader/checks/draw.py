"""Draws cases from an author's generator, with a seeded NumPy or with Hypothesis."""

import tempfile
import threading
import warnings
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from grader.errors import AuthorError
from grader.values import summary, tensors, torch_objects
from grader.values.special import NotPlain

T = TypeVar("T")
Inputs = dict[str, Any]
_SPARES = 4  # cases drawn for each that is kept
_HYPOTHESIS = threading.Lock()


class Draw:
    """The source of random values for a case generator, passed as its `draw` argument."""

    def __init__(self, pick: Callable[[int, int, int], Any], turn: int | None = None) -> None:
        self._pick = pick
        self._turn = turn

    def integer(self, low: int, high: int) -> int:
        """Draw an integer from `low` to `high`, both included."""
        return int(self._pick(low, high, 1)[0])

    def choice(self, options: Sequence[T]) -> T:
        """Draw one of the options. Put the simplest first, as failing cases shrink toward it."""
        return options[self.integer(0, len(options) - 1)]

    def in_turn(self, options: Sequence[T]) -> T:
        """Return the first option for the first case, the second for the next, and so on.

        In a property check, whose cases come from the Hypothesis library, return a random option
        instead.
        """
        return self.choice(options) if self._turn is None else options[self._turn % len(options)]

    def grid(
        self, shape: int | tuple[int, ...], low: float, high: float, *, step: float = 0.25
    ) -> NDArray[np.float64]:
        """Return an array of random multiples of `step`, from `low` to `high`.

        Such round numbers are easy to read in a report.
        """
        steps = self._pick(round(low / step), round(high / step), int(np.prod(shape)))
        return np.reshape(np.asarray(steps, float) * step, shape)

    def permutation(self, size: int) -> NDArray[np.int64]:
        """Draw the integers from 0 to `size - 1` in a random order."""
        return np.argsort(self._pick(0, size * size, size), kind="stable")


Generator = Callable[[Draw], Inputs]


def draw_seeded(generator: Generator, count: int, seed: str) -> list[Inputs]:
    """Generate the inputs of `count` cases by calling the author's `generator`.

    The same `seed` gives the same random numbers under every version of NumPy.
    """
    state = np.random.RandomState([zlib.crc32(seed.encode()), *seed.encode()])

    def pick(low: int, high: int, size: int) -> Any:
        return state.randint(low, high + 1, size, dtype=np.int64)

    return [_drawn(generator, Draw(pick, turn), f"{seed}/{turn}") for turn in range(count)]


def draw_with_hypothesis(generator: Generator, count: int, seed: str) -> list[Inputs]:
    """Use Hypothesis to draw `count` varied cases, ranging from small to large.

    Hypothesis begins with a case of all zeros, and produces many near duplicates. So extra cases
    are drawn, and the zeros and duplicates are used only if needed to reach `count`.
    """
    fresh: list[Inputs] = []
    dull: list[Inputs] = []
    previous: list[int] = []

    def sorting(draw: Draw) -> Inputs:
        picks: list[int] = []

        def pick(low: int, high: int, size: int) -> Any:
            picks.extend(numbers := draw._pick(low, high, size))
            return numbers

        inputs = _drawn(generator, Draw(pick), f"{seed}/{len(fresh) + len(dull)}")
        is_first = not (fresh or dull)
        if is_first or _is_near_copy(picks, previous):
            dull.append(inputs)
        else:
            fresh.append(inputs)
        previous[:] = picks
        return inputs

    _explore(sorting, lambda _: None, _SPARES * count, seed)
    if len(fresh) <= count:
        return (fresh + dull[::-1])[:count]
    fresh.sort(key=complexity)
    from_the_largest = np.linspace(len(fresh) - 1, 0, count).round().astype(int)
    return [fresh[position] for position in reversed(from_the_largest)]


def shrink(generator: Generator, fails: Callable[[Inputs], bool], budget: int) -> Inputs | None:
    """Return the smallest failing case that Hypothesis finds in `budget` tries, or None."""
    failing: list[Inputs] = []
    tries = 0

    def test(inputs: Inputs) -> None:
        nonlocal tries
        if (tries := tries + 1) > budget:
            raise _OutOfBudget
        if fails(inputs):
            failing.append(inputs)
            raise _Counterexample

    with suppress(_Counterexample, _OutOfBudget):
        _explore(generator, test, budget, "shrink")
    return min(failing, key=complexity, default=None)


def complexity(inputs: Inputs) -> tuple[int, float]:
    """Return a sort key for a case: how many entries it has, then the sum of their magnitudes."""
    return summary.entries(inputs), float(np.nansum(np.abs(summary.numbers_in(inputs))))


class _Counterexample(Exception):
    pass


class _OutOfBudget(BaseException):
    pass


def _is_near_copy(picks: list[int], previous: list[int]) -> bool:
    """Say whether two cases' lists of random numbers are equal in at least 75% of positions.

    Return False if the lists differ in length.
    """
    if len(picks) != len(previous):
        return False
    return sum(a == b for a, b in zip(picks, previous, strict=True)) >= 0.75 * len(picks)


def _drawn(generator: Generator, draw: Draw, seed: str) -> Inputs:
    """Call a generator, and return its inputs with any tensors as a key stores them."""
    with tensors.torch_seeded(zlib.crc32(seed.encode())):  # for `torch.randn`, and for layers
        inputs = generator(draw)
    if not isinstance(inputs, dict) or not all(isinstance(name, str) for name in inputs):
        name = getattr(generator, "__name__", "a generator")
        raise AuthorError(
            f'{name} must return a dict of inputs by name, such as {{"X": X, "y": y}}'
        )
    try:
        stored: Inputs = torch_objects.stored(inputs)
    except NotPlain as error:
        raise AuthorError(f"its generator gives {error}") from None
    return stored


def _explore(generator: Generator, test: Callable[[Inputs], None], count: int, seed: str) -> None:
    """Call `test` on up to `count` cases that the Hypothesis library draws from `generator`.

    If `test` raises an exception, Hypothesis goes on to look for a simpler case on which it raises.
    """
    import hypothesis
    from hypothesis import configuration, strategies

    @strategies.composite
    def cases(take: strategies.DrawFn) -> Inputs:
        def pick(low: int, high: int, size: int) -> list[int]:
            integers = strategies.integers(low, high)
            return [take(integers) for _ in range(size)]

        return _drawn(generator, Draw(pick), seed)

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count,
        database=None,
        deadline=None,
        derandomize=False,
        print_blob=False,
        report_multiple_bugs=False,
        verbosity=hypothesis.Verbosity.quiet,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(cases())
    def run(inputs: Inputs) -> None:
        test(inputs)

    # In place of a .hypothesis folder here. The setting is global, hence the lock.
    with _HYPOTHESIS, tempfile.TemporaryDirectory() as home:
        configuration.set_hypothesis_home_dir(home)
        try:
            # Student code may keep state, which Hypothesis calls flaky.
            with suppress(hypothesis.errors.Flaky), warnings.catch_warnings():
                # On Python 3.14, Hypothesis gives this warning about a generator of its own.
                warnings.filterwarnings("ignore", "It looks like `register_random`")
                run()
        finally:
            configuration.set_hypothesis_home_dir(None)
