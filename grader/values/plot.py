"""A description of one picture, which the report draws as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Layer:
    """One layer of a plot, such as a set of points or a line."""

    kind: Literal["points", "line", "contours", "bars", "matrix", "images"]
    label: str
    x: NDArray[np.float64]
    y: NDArray[np.float64]
    z: NDArray[np.float64]
    levels: Sequence[float] = ()
    names: Sequence[str] = ()


@dataclass(frozen=True)
class Plot:
    """A picture for the report, built up by calling its methods.

    `description` says in words what the picture shows. It is the caption and the alt text.
    """

    description: str
    x_label: str = ""
    y_label: str = ""
    layers: list[Layer] = field(default_factory=list, init=False)

    def points(self, x: ArrayLike, y: ArrayLike, label: str = "") -> "Plot":
        """Add a point at each `(x[i], y[i])`."""
        return self._add(Layer("points", label, *_floats(x, y, ())))

    def line(self, x: ArrayLike, y: ArrayLike, label: str = "") -> "Plot":
        """Add a line through each `(x[i], y[i])` in turn."""
        return self._add(Layer("line", label, *_floats(x, y, ())))

    def contours(
        self, x: ArrayLike, y: ArrayLike, z: ArrayLike, levels: Sequence[float], label: str = ""
    ) -> "Plot":
        """Add lines of equal `z`, where `z[i, j]` is the value at `(x[j], y[i])`."""
        return self._add(Layer("contours", label, *_floats(x, y, z), levels=levels))

    def bars(self, names: Sequence[str], heights: ArrayLike, label: str = "") -> "Plot":
        """Add a bar for each name. Bars that are added by several calls stand side by side."""
        return self._add(
            Layer("bars", label, *_floats(range(len(names)), heights, ()), names=names)
        )

    def matrix(self, counts: ArrayLike) -> "Plot":
        """Draw the matrix `counts` as a grid of shaded cells, each showing its value."""
        return self._add(Layer("matrix", "", *_floats((), (), counts)))

    def images(self, pixels: ArrayLike, captions: Sequence[str]) -> "Plot":
        """Fill the plot with small pictures. `pixels` is (count, height, width), from 0 to 1."""
        return self._add(Layer("images", "", *_floats((), (), pixels), names=captions))

    def _add(self, layer: Layer) -> "Plot":
        if layer.kind == "contours":
            fits = layer.z.shape == (layer.y.size, layer.x.size)
        else:
            fits = layer.z.ndim == {"matrix": 2, "images": 3}.get(layer.kind, 1)
            fits = fits and layer.x.ndim == 1 and layer.x.shape == layer.y.shape
        if not fits:
            raise ValueError(f"the arrays given to {layer.kind}() have shapes that do not fit")
        self.layers.append(layer)
        return self


def _floats(
    x: ArrayLike, y: ArrayLike, z: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    return np.asarray(x, float), np.asarray(y, float), np.asarray(z, float)
