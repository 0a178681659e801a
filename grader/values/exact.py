"""Copies data between two workers with its exact types, for tests written for another tool.

Such a test may ask `type(x) == int`, or compare what `x` prints as. `packing.py` keeps only what a
comparison needs, and would turn an `np.int64` into an `int`. As there, nothing that is unpacked can
run code: each type is rebuilt from plain parts by a function listed here.
"""

import collections
import datetime
import decimal
import fractions
import pathlib
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.values import codec, tables
from grader.values.arrays import objects
from grader.values.packing import MOST_MB, PLAIN_KINDS
from grader.values.special import NotPlain

_MOST_DEPTH = 40
_BYTES_PER_ITEM = 16
_MOST_BYTES_VIEWED = 1 << 16
_OTHER = "other"
_LABELLED = "labelled"
_CONTAINERS = {"tuple", "dict", "Counter", "OrderedDict", "defaultdict"}  # whose items get labels
_AS_THEY_ARE = {type(None), bool, float, str, bytes}
_plain_decoder = codec.untrusted_decoder(Any)
Convert = Callable[[Any], Any]


def _pairs(mapping: Any) -> list[Any]:
    return [list(mapping), list(mapping.values())]


def _dict(parts: Any) -> dict[Any, Any]:
    return dict(zip(*parts, strict=True))


def _rebuilt_as(kind: Any) -> Convert:
    return lambda parts: kind(*parts)


# For each type: how to take a value apart, and how to put it together again.
_TYPES: dict[type, tuple[Convert, Convert]] = {
    int: (hex, lambda text: int(text, 16)),  # beyond 64 bits
    tuple: (list, tuple),
    set: (list, set),
    frozenset: (list, frozenset),
    dict: (_pairs, _dict),
    complex: (lambda value: [value.real, value.imag], _rebuilt_as(complex)),
    range: (lambda value: [value.start, value.stop, value.step], _rebuilt_as(range)),
    slice: (lambda value: [value.start, value.stop, value.step], _rebuilt_as(slice)),
    bytearray: (bytes, lambda content: bytearray(b"" + content)),
    type(...): (lambda _: None, lambda _: ...),
    type(NotImplemented): (lambda _: None, lambda _: NotImplemented),
    type({}.keys()): (list, lambda keys: dict.fromkeys(keys).keys()),
    type({}.values()): (list, lambda values: dict(enumerate(values)).values()),
    type({}.items()): (list, lambda items: dict(items).items()),
    collections.Counter: (_pairs, lambda parts: collections.Counter(_dict(parts))),
    collections.OrderedDict: (_pairs, lambda parts: collections.OrderedDict(_dict(parts))),
    collections.defaultdict: (
        lambda value: [[value.default_factory], *_pairs(value)],
        lambda parts: collections.defaultdict(parts[0][0], _dict(parts[1:])),
    ),
    collections.deque: (lambda value: [list(value), value.maxlen], _rebuilt_as(collections.deque)),
    decimal.Decimal: (str, decimal.Decimal),
    fractions.Fraction: (
        lambda value: [value.numerator, value.denominator],
        _rebuilt_as(fractions.Fraction),
    ),
    type(pathlib.Path()): (str, pathlib.Path),
    np.matrix: (np.asarray, np.asmatrix),
    np.ma.MaskedArray: (
        lambda value: [np.asarray(value), np.ma.getmaskarray(value)],
        lambda parts: np.ma.MaskedArray(parts[0], parts[1]),
    ),
}
_TIMES = (datetime.date, datetime.datetime, datetime.time, datetime.timedelta)


class Copier:
    """Takes one value apart into what MessagePack can hold. Raises NotPlain if it is too large.

    `other` is called with each part that is not data, and returns what to send in its place.
    `label` may return a tuple to send beside any list, dict, array or the like within the value.
    With `views`, a view of a small array stays one, and so all of that array is sent.
    """

    def __init__(
        self, other: Convert, label: Convert | None = None, *, views: bool = False
    ) -> None:
        self._views = views
        self._other = other
        self._label = label
        self._room = MOST_MB << 20

    def pack(self, value: Any, depth: int = 0) -> Any:
        """Return the value in MessagePack's types. All but the simplest become `{tag: parts}`."""
        kind = type(value)
        self._spend(_BYTES_PER_ITEM + (len(value) if kind in (str, bytes) else 0))
        if kind in _AS_THEY_ARE or (kind is int and abs(value) < 1 << 63):
            return value
        if depth > _MOST_DEPTH:
            raise NotPlain("data nested too deeply")
        packed = self._unlabelled(value, depth)
        label = self._label(value) if self._label and not _is_other(packed) else None
        return packed if label is None else {_LABELLED: [*label, packed]}

    def _unlabelled(self, value: Any, depth: int) -> Any:
        if type(value) is list:
            return self._items(value, depth)
        if self._views and self._label and (view := _as_a_view(value)):
            return {"view": self._items(view, depth)}
        tag, parts = self._taken_apart(value)
        if tag == _OTHER:
            return {tag: self._other(value)}
        if tag not in _CONTAINERS:  # Its parts were made just now, so they need no labels.
            label, self._label = self._label, None
            packed = self.pack(parts, depth + 1)
            self._label = label
            return {tag: packed}
        if isinstance(value, dict):
            return {tag: [self._items(part, depth + 1) for part in parts]}
        return {tag: self._items(parts, depth + 1)}

    def _items(self, items: list[Any], depth: int) -> list[Any]:
        if _AS_THEY_ARE.issuperset(map(type, items)):  # such as a column of text
            self._spend(_BYTES_PER_ITEM * len(items))
            return list(items)
        return [self.pack(item, depth + 1) for item in items]

    def _taken_apart(self, value: Any) -> tuple[str, Any]:
        kind = type(value)
        if kind in _TYPES:
            return kind.__name__, _TYPES[kind][0](value)
        if kind in _TIMES:
            return "plain", codec.encode(value)
        if kind is np.ndarray and value.dtype.kind == "O":
            return "objects", [list(value.shape), value.ravel().tolist()]
        if kind is np.ndarray and value.dtype.kind in PLAIN_KINDS:
            return "plain", codec.encode(value)
        if issubclass(kind, np.generic) and value.dtype.kind in PLAIN_KINDS:
            return "scalar", np.asarray(value)
        if issubclass(kind, np.dtype) and value.kind in PLAIN_KINDS + "O":
            return "dtype", value.str
        if issubclass(kind, tuple) and _is_a_named_tuple(kind):
            return "named", [kind.__name__, list(value._fields), list(value)]
        if kind.__module__.partition(".")[0] == "pandas":
            return _pandas_taken_apart(value)
        return _OTHER, None

    def _spend(self, count: int) -> None:
        self._room -= count
        if self._room < 0:
            raise NotPlain(f"more than {MOST_MB} MB")


def _as_a_view(value: Any) -> list[Any] | None:
    """Return a view's small base array and its place in that, or None for any other value."""
    base = value.base if type(value) is np.ndarray else None
    if type(base) is not np.ndarray or base.nbytes > _MOST_BYTES_VIEWED or not value.size:
        return None
    if not (base.flags.c_contiguous and base.dtype == value.dtype and base.dtype.kind in "biufc"):
        return None
    offset = value.__array_interface__["data"][0] - base.__array_interface__["data"][0]
    return [base, list(value.shape), offset, list(value.strides)]


def _plain(content: bytes) -> Any:
    """Decode a date or an array. A small array owns its memory, so that it is its views' base."""
    value = _plain_decoder.decode(content)
    is_small = type(value) is np.ndarray and value.nbytes <= _MOST_BYTES_VIEWED
    return value.copy() if is_small else value


def _view(parts: Any) -> Any:
    base, shape, offset, strides = parts
    if type(base) is not np.ndarray or base.dtype.kind not in "biufc":
        raise ValueError("only an array of numbers can be viewed")
    return np.ndarray(shape, base.dtype, np.ascontiguousarray(base), offset, strides)


def _is_other(packed: Any) -> bool:
    return type(packed) is dict and _OTHER in packed


def unpack(packed: Any, other: Convert, labelled: Callable[..., Any] | None = None) -> Any:
    """Rebuild a value that a `Copier` took apart. `other` rebuilds each part that is not data.

    `labelled` is called with the items of each label and then its value, and returns what to use.
    """
    if type(packed) is list:
        if _AS_THEY_ARE.issuperset(map(type, packed)):
            return packed
        return [unpack(item, other, labelled) for item in packed]
    if type(packed) is not dict:
        return packed
    [(tag, parts)] = packed.items()
    if tag == _OTHER:
        return other(parts)
    make = _MAKERS[tag] if tag != _LABELLED or not labelled else _rebuilt_as(labelled)
    return make(unpack(parts, other, labelled))


def is_a_plain_table(value: Any) -> bool:
    """Say whether a value is a DataFrame or a Series, and of no class derived from one."""
    pd = sys.modules.get("pandas")
    return pd is not None and type(value) in (pd.DataFrame, pd.Series)


def is_a_data_type(kind: type) -> bool:
    """Say whether this class's instances are copied, or it is one of Python's own exceptions."""
    if kind in _TYPES or kind in _AS_THEY_ARE or kind in (*_TIMES, list, np.ndarray):
        return True
    if issubclass(kind, BaseException):
        return kind.__module__ == "builtins"
    pd = sys.modules.get("pandas")
    is_a_table = pd is not None and kind in (pd.DataFrame, pd.Series)
    return is_a_table or (issubclass(kind, np.generic) and kind.__module__ == "numpy")


def _is_a_named_tuple(kind: Any) -> bool:
    """Say whether a class is a named tuple with no methods of its own."""
    if kind.__bases__ != (tuple,) or not hasattr(kind, "_fields"):
        return False
    return all(name[0] == "_" or name in kind._fields for name in vars(kind))


def _named_tuple(parts: Any) -> Any:
    name, fields, items = parts
    return collections.namedtuple(name, fields, rename=True)(*items)


def _pandas_taken_apart(value: Any) -> tuple[str, Any]:
    pd = sys.modules["pandas"]
    if isinstance(value, pd.Index):
        return "index", pd.Series(False, index=value)
    if isinstance(value, pd.api.extensions.ExtensionArray):
        if value.ndim != 1 or type(value).__name__ == "NumpyExtensionArray":
            return _OTHER, None
        return "array", pd.Series(value)
    parts = tables.taken_apart(value)
    if parts is None:
        return _OTHER, None
    axes = value.axes if tables.is_table(value) else []
    return "pandas", [parts, [_axis_details(axis) for axis in axes]]


def _axis_details(axis: Any) -> Any:
    """Return what `tables.taken_apart` forgets of an index: its range, or else its frequency."""
    if isinstance(axis, sys.modules["pandas"].RangeIndex):
        return range(axis.start, axis.stop, axis.step)
    return axis.freqstr if axis.dtype.kind in "mM" else None


def _from_pandas(packed: Any) -> Any:
    import pandas as pd

    parts, details = packed
    value = tables.put_together(parts)
    for name, detail in zip(("index", "columns"), details, strict=False):
        axis = getattr(value, name)
        if type(detail) is range:
            setattr(value, name, pd.RangeIndex(detail, name=axis.name))
        elif type(detail) is str:
            setattr(value, name, type(axis)(axis, freq=detail))
        elif isinstance(axis, pd.RangeIndex):
            setattr(value, name, pd.Index(np.arange(len(axis)), name=axis.name))
    return value


_MAKERS: dict[str, Convert] = {kind.__name__: both[1] for kind, both in _TYPES.items()} | {
    "plain": _plain,
    "objects": lambda parts: objects(parts[1]).reshape(parts[0]),
    "scalar": lambda array: array[()],
    "dtype": lambda text: np.dtype("" + text),
    "view": _view,
    "named": _named_tuple,
    "index": lambda series: series.index,
    "array": lambda series: series.array,
    "pandas": _from_pandas,
}
