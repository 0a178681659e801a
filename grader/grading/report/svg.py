"""Lays a Plot out in pixels, for the macros in templates/figure.html."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.values.plot import Layer, Plot

Array = NDArray[np.float64]
WIDTH, HEIGHT = 300, 210  # of the area inside the axes
_LETTER_WIDTH = 6.5
_HUGE = 1e100
# Each is drawn from its own centre, so that series differ in shape as well as in colour.
SYMBOLS = (
    "m-2.6 0a2.6 2.6 0 1 0 5.2 0a2.6 2.6 0 1 0-5.2 0",
    "m-2.6-2.6l5.2 5.2m0-5.2l-5.2 5.2",
    "m0-3l3 5.5h-6z",
    "m-2.4-2.4h4.8v4.8h-4.8z",
)


@dataclass
class Series:
    """One line, set of points or set of bars, as an SVG path."""

    kind: str
    label: str
    style: int
    path: str


@dataclass
class Chart:
    """A plot that is ready to draw. Each axis tick is a pair of (position in pixels, label)."""

    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    series: list[Series] = field(default_factory=list)
    incomplete: bool = False  # Some values were not finite.


class _Axis:
    """One axis of a plot, which converts data values to positions in pixels.

    The range of `values`, plus a margin, is stretched from the pixel `start` to the pixel `end`.
    """

    def __init__(self, values: list[Array], start: float, end: float, *, pad: float) -> None:
        finite = np.concatenate([np.zeros(0), *values])
        finite = np.clip(finite[np.isfinite(finite)], -_HUGE, _HUGE)
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
        spread = high - low
        if spread > 1e-6 * max(abs(high), 1e-30):
            room = spread * pad
        else:  # The values are all the same.
            room = max(abs(high), 1) / 2
        self._low, self._high, self._start, self._end = low - room, high + room, start, end

    def __call__(self, values: NDArray[np.floating[Any]]) -> Array:
        share = (np.clip(values, -_HUGE, _HUGE) - self._low) / (self._high - self._low)
        pixels: Array = self._start + np.clip(share, -1e4, 1e4) * (self._end - self._start)
        return pixels.round(1)

    def ticks(self) -> list[tuple[float, str]]:
        """Return `(position, label)` for about six tick marks, at round numbers on this axis."""
        rough = (self._high - self._low) / 6
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * size for size in (1, 2, 5, 10) if power * size >= rough)
        values = np.arange(math.ceil(self._low / step), math.floor(self._high / step) + 1) * step
        labels = [f"{value + 0.0:.4g}" for value in values]
        return list(zip(self(values).tolist(), labels, strict=True))


def chart(plot: Plot) -> Chart:
    """Lay a plot out in pixels: its ticks, and an SVG path for each line or set of points."""
    bars = [layer for layer in plot.layers if layer.kind == "bars"]
    across, up = _axes(plot, bars)
    drawn = Chart(across.ticks(), up.ticks())
    if bars:
        drawn.x_ticks = _bar_labels(bars[0], across)
        if all(np.array_equal(layer.y, np.round(layer.y)) for layer in bars):  # They show counts.
            drawn.y_ticks = [tick for tick in drawn.y_ticks if float(tick[1]).is_integer()]
    for index, layer in enumerate(plot.layers):
        style = index % len(SYMBOLS)
        if layer.kind == "contours":
            path = "".join(_line(across(x), up(y)) for x, y in _contours(layer))
        elif layer.kind == "line":
            path = _line(across(layer.x), up(layer.y))
        elif layer.kind == "points":
            path = _points(tuple(_finite(across(layer.x), up(layer.y))), SYMBOLS[style])
        else:
            path = _bars(layer, index, len(bars), across, up)
        drawn.series.append(Series(layer.kind, layer.label, style, path))
        if not all(np.isfinite(values).all() for values in (layer.x, layer.y, layer.z)):
            drawn.incomplete = True
    return drawn


def shades(values: Array) -> list[list[tuple[str, float]]]:
    """Return each table cell's text, and its darkness from 0 to 1, for a heat map."""
    sizes = np.abs(np.nan_to_num(values, posinf=0, neginf=0))
    darkness = np.sqrt(sizes / (sizes.max(initial=0) or 1)).round(2)
    rows = []
    for row, row_darkness in zip(values.tolist(), darkness.tolist(), strict=True):
        texts = [f"{value:.3g}" for value in row]
        rows.append(list(zip(texts, row_darkness, strict=True)))
    return rows


def inks(image: Array) -> list[tuple[float, str]]:
    """Draw a greyscale image as four `(opacity, SVG path)` pairs.

    Pixels are rounded to four levels of grey or to blank, and each path covers the pixels of one
    level.
    """
    levels = np.round(np.clip(np.nan_to_num(image), 0, 1) * 4)
    paths = []
    for level in range(1, 5):
        pixels = np.argwhere(levels == level).tolist()
        paths.append((level / 4, "".join(f"M{x} {y}h1v1h-1z" for y, x in pixels)))
    return paths


def _axes(plot: Plot, bars: list[Layer]) -> tuple[_Axis, _Axis]:
    """Return the horizontal and the vertical axis.

    Their ranges fit the contours if there are any, or else the points, or else all the layers. A
    badly wrong line then runs off the edge, and does not squash the data into a strip.
    """
    contours = [layer for layer in plot.layers if layer.kind == "contours"]
    points = [layer for layer in plot.layers if layer.kind == "points"]
    fitted = contours or points or list(plot.layers)
    pad = 0 if contours else 0.05
    heights: list[Array] = [layer.y for layer in fitted]
    if bars:
        ends = [np.array([-0.5, len(layer.names) - 0.5]) for layer in bars]
        across = _Axis(ends, 0, WIDTH, pad=0)
        heights.append(np.zeros(1))  # Bars stand on zero.
    else:
        across = _Axis([layer.x for layer in fitted], 0, WIDTH, pad=pad)
    return across, _Axis(heights, HEIGHT, 0, pad=pad)


def _bar_labels(bars: Layer, across: _Axis) -> list[tuple[float, str]]:
    """Return the position and text of the labels under a bar chart's bars.

    If there is no room to label every bar, label every nth. `across` is the horizontal axis.
    """
    longest = max(map(len, bars.names), default=0)
    fitting = np.clip(WIDTH / (_LETTER_WIDTH * (longest + 1)), 1, 6)
    least, steps = max(math.ceil(len(bars.names) / fitting), 1), len(bars.names) - 1
    # If it can be done, the last bar has a label too.
    every = next((n for n in range(least, 2 * least + 1) if steps % n == 0), least)
    return list(zip(across(bars.x).tolist(), bars.names, strict=True))[::every]


def _bars(bars: Layer, index: int, count: int, across: _Axis, up: _Axis) -> str:
    """Return the SVG path for one series of bars, number `index` of `count` side by side.

    `across` and `up` are the horizontal and the vertical axis.
    """
    share = 0.8 / count
    lefts, floor = across(bars.x - 0.4 + index * share), up(np.zeros(1))[0]
    width = round(WIDTH / max(len(bars.names), 1) * share, 1)
    return "".join(f"M{x} {floor}V{y}h{width}V{floor}z" for x, y in _finite(lefts, up(bars.y)))


def _finite(x: Array, y: Array) -> list[tuple[float, float]]:
    keep = np.isfinite(x) & np.isfinite(y)
    return list(zip(x[keep].tolist(), y[keep].tolist(), strict=True))


@lru_cache(16)  # A whole class's reports show the same data.
def _points(points: tuple[tuple[float, float], ...], symbol: str) -> str:
    return "".join(f"M{x} {y}{symbol}" for x, y in points)


def _line(x: Array, y: Array) -> str:
    points = _finite(x, y)
    return "M" + "L".join(f"{a} {b}" for a, b in points) if points else ""


def _contours(layer: Layer) -> list[Array]:
    from contourpy import contour_generator

    if min(layer.z.shape) < 2:
        return []
    heights = np.ma.masked_invalid(np.clip(layer.z, -_HUGE, _HUGE))
    generator = contour_generator(layer.x, layer.y, heights, line_type="Separate")
    levels = [level for level in layer.levels if math.isfinite(level)]
    return [np.transpose(np.asarray(line)) for level in levels for line in generator.lines(level)]
