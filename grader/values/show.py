"""Writes values as text for a student to read, cut short where they are long."""

from itertools import islice
from typing import Any

import numpy as np

from grader.values import tables, tensors
from grader.values.arrays import Lengths, unmasked
from grader.values.code import AuthorCode, as_code
from grader.values.special import Handle, Opaque
from grader.values.tensors import TORCH, TensorData
from grader.values.torch_objects import TorchObject
from grader.values.tree import key_name, quoted

Cell = tuple[int, int]  # the positions of a row and a column

_MOST_ROWS = 14
_MOST_COLUMNS = 20
_MOST_CHARACTERS = 200  # of one string
_MOST_LINES = 60
_MOST_STACKED_ROWS = 20  # of an array with more than two axes
_WIDTH = 100
_GLANCE = 48  # characters


def number(value: Any) -> str:
    """Write an integer in full, and any other number to six significant digits."""
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return _cut(str(value), 40)
    return f"{value + 0.0:.6g}"  # Adding 0.0 turns -0.0 into 0.0.


def show(value: Any, marked: Cell | None = None) -> str:
    """Write a value as a student would type it, on as many lines as it needs, up to a limit.

    If the value is a table, the cell `marked` is written as in »3«.
    """
    lines = (_table(value, marked) if marked else _shown(value, 0)).split("\n")
    kept = [_cut(line, 4 * _WIDTH) for line in lines[:_MOST_LINES]]
    return "\n".join(_with_ellipsis(kept, len(lines)))


def brief(value: Any) -> str:
    """Write a value on one short line, for the middle of a sentence."""
    if tables.is_table(value):
        return in_words(value)
    return _cut(" ".join(line.strip() for line in show(value).split("\n")), _WIDTH)


def at_a_glance(value: Any) -> str:
    """Write a value's shape and first entries, without running any of a student's methods."""
    if tables.is_table(value):
        text = f"{type(value).__name__} {value.shape}"
        if value.ndim == 2:
            text += f": {_cut(', '.join(map(str, value.columns)), _GLANCE)}"
        return text
    if isinstance(value, np.ndarray) and value.ndim:
        holds = " integers" if value.dtype.kind in "iu" else ""
        items = value.tolist() if value.size < 50 else value
        return f"{value.shape}{holds} {_first_entries(items)}"
    if isinstance(value, list | tuple):
        return f"{type(value).__name__} of {len(value)}: {_first_entries(value)}" if value else "[]"
    if isinstance(value, dict):
        return _cut(f"dict of {len(value)}: {', '.join(map(key_name, islice(value, 9)))}", _GLANCE)
    return _entry(value)


def entry_name(name: str, index: tuple[int, ...]) -> str:
    """Name one entry of an array, such as `theta[0, 2]`."""
    return f"{name}[{', '.join(map(str, index))}]" if index else name


def shape_in_words(shape: Lengths) -> str:
    """Describe a shape, as in "a single number" or "an array of shape (3,)"."""
    return f"an array of shape {shape}".replace("None", "any") if shape else "a single number"


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 row" or "2 rows"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def in_words(value: Any) -> str:
    """Say what type of thing a value is, as in "a string" or "an array of shape (3,)"."""
    if value is None:
        return "None"
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "fiub":
            return shape_in_words(value.shape)
        holds = {"U": "strings", "O": "objects", "c": "complex numbers"}
        return f"an array of {holds.get(value.dtype.kind, value.dtype.name)}"
    return type_in_words(value.type if isinstance(value, Opaque) else type(value).__name__)


def type_in_words(name: str) -> str:
    """Describe a type from its name, as in "an integer" or "a DataFrame"."""
    known = {"str": "a string", "int": "an integer", "float": "a number", "bool": "True or False"}
    article = "an" if name[:1] in "aeiouAEIOU" else "a"
    return known.get(name, f"{article} {name}")


def _first_entries(items: Any, room: int = _GLANCE) -> str:
    """Write as many leading items as fit in about `room` characters."""
    text = ""
    for item in items[:_GLANCE]:
        if text and len(text) > room - 8:
            return f"[{text}, …]"
        is_nested = isinstance(item, list | tuple) or (isinstance(item, np.ndarray) and item.ndim)
        left = room - len(text) - 8
        if not is_nested:
            entry = _entry(item)
        elif left > 0:
            entry = _first_entries(item, left)
        else:
            entry = "…"
        text += f", {entry}" if text else entry
    return f"[{text}]"


def _entry(value: Any) -> str:
    if tensors.framework_of(value):
        shape = tuple(value.shape)
        if shape or not tensors.has_entries(value):
            return f"an array {shape}" if shape else "a number"
        value = tensors.entries_of(value)
        if value.ndim:
            return "a random key"
    value = value.item() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, float):
        return f"{value + 0.0:.4g}"
    is_plain = value is None or type(value) in (bool, int, str, range)
    return _cut(_shown(value, 0), _GLANCE) if is_plain else type_in_words(type(value).__name__)


def _shown(value: Any, depth: int) -> str:
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":
        value = value.item()
    if isinstance(value, float | int) and not isinstance(value, bool):
        return number(value)
    if isinstance(value, str | bytes):
        start = value[:_MOST_CHARACTERS]
        text = quoted(start) if isinstance(start, str) else repr(start)
        return text if start == value else f"{text}…"
    if tensors.framework_of(value) and tensors.has_entries(value):
        value = tensors.data_of(value)
    if isinstance(value, TensorData) and value.framework:
        return _tensor(value, depth)
    if isinstance(value, np.ndarray):
        return _array(unmasked(value), depth)
    if isinstance(value, list | tuple | set | frozenset | dict):
        return _collection(value, depth)
    if tables.is_table(value):
        return _table(value)
    return _other(value, depth)


def _tensor(data: TensorData, depth: int) -> str:
    """Write a tensor much as PyTorch or JAX would print it."""
    entries, name = np.asarray(data), "tensor" if data.framework == TORCH else "Array"
    if data.stands_for.startswith(tensors.RANDOM_KEY):
        return f"a random key, made of {_array(entries, depth)}"
    if _is_too_large_to_stack(entries, depth):
        return f"{'a tensor' if data.framework == TORCH else 'an array'} of shape {entries.shape}"
    details = [_indented(_array(entries, depth), len(name) + 1)]
    if entries.ndim > 2:
        details.append(f"shape={entries.shape}")
    if data.stands_for or entries.dtype not in (np.float32, np.bool_):
        details.append(f"dtype={data.stands_for or entries.dtype}")
    if data.requires_grad:
        details.append("requires_grad=True")
    return f"{name}({', '.join(details)})"


def _is_too_large_to_stack(array: Any, depth: int) -> bool:
    """Say whether an array has more than two axes, and too many rows to show them all.

    There is less room for one that lies `depth` levels inside a collection.
    """
    return array.ndim > 2 and not 0 < np.prod(array.shape[:-1]) <= _MOST_STACKED_ROWS >> depth


def _array(array: Any, depth: int) -> str:
    if array.ndim == 0:
        return _shown(array[()], depth + 1)
    if _is_too_large_to_stack(array, depth):
        return f"an array of shape {array.shape}"
    if array.ndim == 1:
        items = [_shown(item, depth + 1) for item in array[:_MOST_COLUMNS]]
        return "[" + ", ".join(_with_ellipsis(items, len(array))) + "]"
    rows = [_indented(_array(row, depth), 1) for row in array[:_MOST_ROWS]]
    return "[" + ",\n ".join(_with_ellipsis(rows, len(array))) + "]"


def _collection(value: Any, depth: int) -> str:
    most = max(2, _MOST_COLUMNS >> depth)
    if isinstance(value, dict):
        items = []
        for key, item in islice(value.items(), most):
            opening = f"{key_name(key)}: "
            items.append(opening + _indented(_shown(item, depth + 1), len(opening)))
    elif isinstance(value, list | tuple):
        items = [_shown(item, depth + 1) for item in value[:most]]
    else:
        items = [_shown(item, depth + 1) for item in sorted(value, key=key_name)[:most]]
    items = _with_ellipsis(items, len(value))
    if isinstance(value, set | frozenset) and not items:
        return "set()"
    is_tall = any("\n" in item for item in items)
    is_wide = sum(map(len, items)) > _WIDTH and any(item[-1] in "]})" for item in items)
    separator = ",\n" if is_tall or is_wide else ", "
    text = _indented(separator.join(items), 1)
    if isinstance(value, tuple):
        return f"({text},)" if len(value) == 1 else f"({text})"
    return f"[{text}]" if isinstance(value, list) else f"{{{text}}}"


def _table(table: Any, marked: Cell | None = None) -> str:
    """Draw a table's first rows, or those up to the marked one.

    pandas's own drawing varies with its options and version.
    """
    start = max(0, marked[0] + 1 - _MOST_ROWS) if marked else 0
    head = table.iloc[start : start + _MOST_ROWS]
    columns = [["", *(_cell(label) for label in head.index)]]
    labels = [table.name] if table.ndim == 1 else table.columns[:_MOST_COLUMNS]
    for label, column in zip(labels, tables.columns_of(head), strict=False):
        columns.append(["" if label is None else _cell(label), *map(_cell, column.array)])
    if marked and marked[1] < _MOST_COLUMNS:
        cells, row = columns[1 + marked[1]], 1 + marked[0] - start
        cells[row] = f"»{cells[row]}«"
    widths = [max(map(len, column)) for column in columns]
    lines = []
    for texts in zip(*columns, strict=True):
        line = "  ".join(cell.rjust(width) for cell, width in zip(texts, widths, strict=True))
        if line.strip():
            lines.append(line)
    if len(table) > _MOST_ROWS:
        lines.append(f"… {len(table)} rows in all")
    return "\n".join(lines) or "an empty table"


def _cell(value: Any) -> str:
    """Write one cell of a table. A string is quoted only if empty or padded with spaces."""
    text = brief(value)
    is_bare = isinstance(value, str) and value and value == value.strip()
    return _cut(text[1:-1] if is_bare else text, 24)


def _other(value: Any, depth: int) -> str:
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return "a random generator"
    if isinstance(value, Opaque):
        return in_words(value)
    if isinstance(value, Handle):
        return "what an earlier call returned"
    if isinstance(value, TorchObject):
        return value.shown
    if callable(value):
        code = as_code(value)
        return _code(code, depth) if code else in_words(value)
    return _cut(str(value), _MOST_CHARACTERS)


def _code(code: AuthorCode, depth: int) -> str:
    lines = [code.source]
    for name, value in code.names.items():
        opening = f"# with {name} = "
        lines.append(opening + _indented(_shown(value, depth + 1), len(opening)))
    return "\n".join(lines)


def _with_ellipsis(shown: list[str], total: int) -> list[str]:
    """Return the list `shown`, with "…" appended if it has fewer than `total` items."""
    return [*shown, "…"] if total > len(shown) else shown


def _indented(text: str, width: int) -> str:
    return text.replace("\n", "\n" + " " * width)


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
