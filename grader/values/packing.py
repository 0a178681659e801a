"""Turns a value into what MessagePack can hold, with a numbered extension for each other type."""

import datetime
import math
import numbers
import struct
from collections.abc import Iterable, Iterator, Mapping, MappingView
from enum import IntEnum
from functools import lru_cache
from typing import Any

import numpy as np
from msgspec.msgpack import Ext, encode

# Bound now, before student code can patch NumPy.
from numpy import asarray, dtype, generic, ndarray, size

from grader.values import tables, tensors, torch_objects
from grader.values.arrays import is_masked, unmasked
from grader.values.code import CopiedObject, as_code
from grader.values.special import CodecFault, Handle, NotPlain, Opaque
from grader.values.tensors import TensorData
from grader.values.torch_objects import TorchObject

MOST_DEPTH = 16
MOST_MB = 64  # for the arguments of one call
MOST_INTEGER_BYTES = 1700  # Python refuses to print more than 4,300 digits.
PLAIN_KINDS = "biufcSUmM"  # of dtype
_BYTES_PER_ITEM = 64  # roughly what a Python object will take up in the grader
_SINGLES = (int, str, bytes, complex)
_COLLECTIONS = (set, frozenset, Mapping)


class Tag(IntEnum):
    """The number that identifies each MessagePack extension type.

    The numbers are stored in key files, so they must never change.
    """

    FLOATS = 0
    INTEGERS = 1
    BOOLEANS = 2
    ARRAY = 3
    OBJECTS = 4
    TUPLE = 5
    SET = 6
    FROZENSET = 7
    DICT = 8  # whose keys are not all strings
    INTEGER = 9  # beyond 64 bits
    COMPLEX = 10
    TIME = 11
    PANDAS = 12
    OPAQUE = 13
    # These are never taken from a worker.
    GENERATOR = 20
    FUNCTION = 21
    HANDLE = 22
    OBJECT = 23
    MASKED = 24
    TENSOR = 25
    TORCH_OBJECT = 26


USUAL_DTYPES = (dtype("<f8"), dtype("<i8"), dtype("?"))
_USUAL_TAGS = {usual: tag for tag, usual in enumerate(USUAL_DTYPES)}


def pack_usual(values: list[Any]) -> list[Any] | None:
    """Quickly convert a list of ordinary arrays and numbers to MessagePack's types.

    Return None if the list holds anything else, or is too large.
    """
    packed, room = [], MOST_MB * 2**20
    for value in values:
        if type(value) is ndarray and value.dtype in _USUAL_TAGS and value.nbytes < room:
            room -= _BYTES_PER_ITEM + value.nbytes
            value = Ext(_USUAL_TAGS[value.dtype], _header(value.shape) + value.tobytes())
        elif not (type(value) is float or (type(value) is int and abs(value) < 1 << 63)):
            return None
        packed.append(value)
    return packed


class Packer:
    """Converts an author's values to MessagePack's types, within a limit on their total size.

    The result is a copy, so changing the original value afterwards does not affect it.
    """

    def __init__(self, limit_mb: float = MOST_MB) -> None:
        self._limit_mb = limit_mb
        self._room = limit_mb * 2**20

    def pack(self, value: Any, depth: int = 0) -> Any:
        """Return the value in MessagePack's types. Raises NotPlain if it cannot be sent."""
        if type(value) is ndarray:
            return self._array(value, depth)
        self._spend(_BYTES_PER_ITEM)
        if isinstance(value, float):
            return float(value)
        if depth > MOST_DEPTH:
            raise NotPlain(f"data nested too deeply (over {MOST_DEPTH} levels)")
        if isinstance(value, tuple):
            return _extension(Tag.TUPLE, self._each(value, depth))
        if isinstance(value, list):
            return self._each(value, depth)
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, _SINGLES):
            return self._single(value)
        if isinstance(value, _COLLECTIONS):
            return self._collection(value, depth)
        return self._other(value, depth)

    def _each(self, items: Iterable[Any], depth: int) -> list[Any]:
        return [self.pack(item, depth + 1) for item in items]

    def _single(self, value: int | str | bytes | complex) -> Any:
        if isinstance(value, str):
            self._spend(len(value))
            return str.encode(value, errors="replace").decode()
        if isinstance(value, bytes):
            self._spend(len(value))
            return bytes(value)
        if not isinstance(value, int):
            return _extension(Tag.COMPLEX, [float(value.real), float(value.imag)])
        if abs(value) < 1 << 63:
            return int(value)
        length = value.bit_length() // 8 + 1
        if length > MOST_INTEGER_BYTES:
            raise NotPlain("an integer of more than 4,000 digits")
        self._spend(length)
        return Ext(int(Tag.INTEGER), value.to_bytes(length, "little", signed=True))

    def _collection(self, value: Any, depth: int) -> Any:
        if isinstance(value, Mapping):
            keys, items = self._each(value.keys(), depth), self._each(value.values(), depth)
            if all(type(key) is str for key in keys):
                return dict(zip(keys, items, strict=True))
            return _extension(Tag.DICT, [keys, items])
        # In a fixed order, since a set's own differs from one process to the next.
        members = sorted(self._each(value, depth), key=encode)
        return _extension(Tag.SET if isinstance(value, set) else Tag.FROZENSET, members)

    def _array(self, array: Any, depth: int) -> Ext:
        self._spend(_BYTES_PER_ITEM + array.nbytes)
        if (tag := _USUAL_TAGS.get(array.dtype)) is not None:
            return Ext(tag, _header(array.shape) + array.tobytes())
        if array.dtype.kind in PLAIN_KINDS:
            return _extension(Tag.ARRAY, [array.dtype.str, array.shape, array.tobytes()])
        if array.dtype.kind in "OT":
            items = self._each(array.ravel().tolist(), depth)
            return _extension(Tag.OBJECTS, [array.shape, items])
        return self._unknown("structured array", is_callable=False)

    def _other(self, value: Any, depth: int) -> Any:
        if isinstance(value, generic):
            if value.dtype.kind in "biufc":
                return self.pack(_python_number(value), depth)
            return self._array(asarray(value), depth)
        if (parts := tables.taken_apart(value)) is not None:
            inner_depth = 0 if tables.is_table(value) else depth
            return _extension(Tag.PANDAS, self._each(parts, inner_depth))
        if isinstance(value, datetime.timedelta):
            return _extension(Tag.TIME, [value.days, value.seconds, value.microseconds])
        if isinstance(value, datetime.date | datetime.time):
            return _extension(Tag.TIME, value.isoformat())
        if isinstance(value, range):
            return self._each(value, depth)
        if isinstance(value, numbers.Real):
            return float(value)
        if hasattr(value, "__array__") and not isinstance(value, type):
            return self._like_an_array(value, depth)
        return self._not_data(value, depth)

    def _like_an_array(self, value: Any, depth: int) -> Ext:
        if isinstance(value, TensorData) or tensors.framework_of(value):
            return self._tensor(value, depth)
        self._spend(int(size(value)))
        if is_masked(value):
            return self._masked(value, depth)
        return self._array(asarray(value), depth)

    def _tensor(self, tensor: Any, depth: int) -> Ext:
        data = tensor if isinstance(tensor, TensorData) else tensors.data_of(tensor)
        return _extension(Tag.TENSOR, self._each(data.parts(), depth - 1))

    def _masked(self, array: Any, depth: int) -> Ext:
        parts = [asarray(array), np.ma.getmaskarray(array)]
        return _extension(Tag.MASKED, self._each(parts, depth))

    def _not_data(self, value: Any, depth: int) -> Any:
        if isinstance(value, Handle):
            return _extension(Tag.HANDLE, [value.step, value.index])
        if isinstance(value, Opaque):
            return _extension(Tag.OPAQUE, [value.type, value.is_callable])
        if isinstance(value, np.random.Generator):
            return _extension(Tag.GENERATOR, [False, self.pack(value.bit_generator.state)])
        if isinstance(value, np.random.RandomState):
            return _extension(Tag.GENERATOR, [True, self.pack(value.get_state(legacy=False))])
        if torch_objects.is_torch_object(value):
            value = torch_objects.stored(value, prefix=None)
        if isinstance(value, TorchObject):
            return _extension(Tag.TORCH_OBJECT, self._each(value.parts(), depth))
        if code := as_code(value):
            tag = Tag.OBJECT if isinstance(code, CopiedObject) else Tag.FUNCTION
            return _extension(tag, self._each(code.parts(), depth))
        return self._unknown(type(value).__name__, is_callable=False)

    def _unknown(self, name: str, *, is_callable: bool) -> Ext:
        raise NotPlain(
            f"a {name}, which is not plain data. Use numbers, strings, arrays, lists, tuples, "
            "sets, dicts, tables, tensors, random generators, functions, and objects that hold "
            "those"
        )

    def _spend(self, count: int) -> None:
        """Add `count` bytes to the size packed so far, and raise NotPlain if it is too large."""
        self._room -= count
        if self._room < 0:
            raise NotPlain(f"more than {self._limit_mb:g} MB")


class ResultPacker(Packer):
    """Encodes a student's result so that the worker can send it to the grader.

    Anything that is not plain data, such as a function, is replaced by a placeholder. With
    `only_numbers`, a table is sent as an array, so that the grader need not import pandas, and an
    iterator is replaced by a placeholder instead of being read into a list.
    """

    def __init__(self, limit_mb: float, *, only_numbers: bool) -> None:
        super().__init__(limit_mb)
        self._only_numbers = only_numbers

    def _other(self, value: Any, depth: int) -> Any:
        if isinstance(value, Iterator | MappingView) and not self._only_numbers:
            return self._each(value, depth)  # type: ignore[arg-type]
        try:
            if self._only_numbers and tables.is_table(value):
                return self._array(asarray(value), depth)
            return super()._other(value, depth)
        except (NotPlain, CodecFault, MemoryError, RecursionError):
            raise
        except Exception as error:
            raise CodecFault from error

    def _tensor(self, tensor: Any, depth: int) -> Ext:
        if isinstance(tensor, TensorData):
            return self._array(asarray(tensor), depth)
        if not tensors.has_entries(tensor):
            return self._unknown("placeholder for a tensor", is_callable=False)
        self._spend(math.prod(tensor.shape))  # before a sparse one is filled in
        return self._array(tensors.entries_of(tensor), depth)

    def _masked(self, array: Any, depth: int) -> Ext:
        return self._array(unmasked(array), depth)

    def _not_data(self, value: Any, depth: int) -> Any:
        if isinstance(value, Opaque):
            return self._unknown(value.type, is_callable=value.is_callable)
        return self._unknown(type(value).__name__, is_callable=callable(value))

    def _unknown(self, name: str, *, is_callable: bool) -> Ext:
        return _extension(Tag.OPAQUE, [self._single(name[:80]), is_callable])


@lru_cache(256)
def _header(shape: tuple[int, ...]) -> bytes:
    return struct.pack(f"<B{len(shape)}I", len(shape), *shape)


def _extension(tag: Tag, content: Any) -> Ext:
    return Ext(int(tag), encode(content))


def _python_number(value: Any) -> Any:
    """Convert a NumPy scalar to a built-in Python value, such as an int or a float.

    Unlike `value.item()`, this also converts a long double.
    """
    if value.dtype.kind == "f":
        return float(value)
    return complex(value) if value.dtype.kind == "c" else value.item()
