"""Numbers and arrays as a student reads them."""

from typing import Any

import numpy as np

_MOST_ROWS = 14
_MOST_COLUMNS = 20


def number(value: Any) -> str:
    return f"{value + 0.0:.6g}"  # Adding 0.0 turns -0.0 into 0.0.


def show(value: Any) -> str:
    if value is None or isinstance(value, str):
        return repr(value)
    array = np.asarray(value)
    if array.ndim == 0:
        return number(array.item())
    if array.ndim == 1:
        items = [number(item) for item in array[:_MOST_COLUMNS].tolist()]
        return "[" + ", ".join(items + ["…"] * (len(array) > _MOST_COLUMNS)) + "]"
    if array.ndim > 2:
        return f"an array of shape {array.shape}"
    rows = [show(row) for row in array[:_MOST_ROWS]] + ["…"] * (len(array) > _MOST_ROWS)
    return "[" + ",\n ".join(rows) + "]"


def entry_name(name: str, index: tuple[int, ...]) -> str:
    return f"{name}[{', '.join(map(str, index))}]" if index else name


def shape_in_words(shape: tuple[int, ...]) -> str:
    return f"an array of shape {shape}" if shape else "a single number"
