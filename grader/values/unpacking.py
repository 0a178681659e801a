"""Builds values from MessagePack's extensions, any of which may be damaged or hostile."""

import datetime
import math
import re
import struct
import zlib
from collections import Counter
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from grader.values import tables, tensors
from grader.values.arrays import objects
from grader.values.code import AuthorCode, CopiedObject
from grader.values.packing import MOST_DEPTH, MOST_INTEGER_BYTES, PLAIN_KINDS, USUAL_DTYPES, Tag
from grader.values.special import Handle, Opaque
from grader.values.torch_objects import TorchObject

_SHAPES = [struct.Struct(f"<{dimensions}I") for dimensions in range(33)]
_DTYPE = re.compile(rf"[<>|][{PLAIN_KINDS}][1-9]\d{{0,7}}(\[\w{{1,8}}\])?")
_MOST_EMPTY = 1 << 20  # the product of an empty array's other lengths
_MOST_COLLISIONS = 200
_BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")
_FLAT = {float, int, str, bool, type(None)}
_COLLECTIONS = (list, tuple, set, frozenset)


class Unpacker:
    """Decodes the values, such as arrays, that a `Packer` encoded for sending or storing.

    Set `author` to True only for trusted data from the assignment's author: functions, objects and
    random generators are then decoded too. Otherwise only plain data is accepted.
    """

    def __init__(self, *, author: bool) -> None:
        self._makers = {**_DATA, **_FROM_AUTHORS} if author else _DATA
        self._decode = msgspec.msgpack.Decoder(ext_hook=self.unpack).decode

    def unpack(self, tag: int, data: memoryview) -> Any:
        """Decode a MessagePack extension of type `tag`, or raise msgspec.DecodeError."""
        try:
            if 0 <= tag < len(USUAL_DTYPES):
                shape = _SHAPES[data[0]].unpack_from(data, 1)
                if 0 in shape:
                    _refuse_if_vast(shape)
                return np.ndarray(shape, USUAL_DTYPES[tag], data, 1 + 4 * len(shape)).copy()
            if tag == Tag.INTEGER and data.nbytes <= MOST_INTEGER_BYTES:
                return int.from_bytes(data, "little", signed=True)
            return self._makers[tag](self._decode(data))
        except (ImportError, msgspec.DecodeError):
            raise
        except Exception as error:  # Libraries raise what they like at nonsense.
            raise msgspec.DecodeError("a damaged value") from error


def is_shallow(values: list[Any]) -> bool:
    """Say whether these values are nested within the depth limit for sending, MOST_DEPTH."""
    for _ in range(MOST_DEPTH + 2):
        inner: list[Any] = []
        for value in values:
            kind = type(value)
            if kind is tuple:
                inner += value
            elif kind not in _FLAT and (kind is not np.ndarray or value.dtype.hasobject):
                inner += _inside(value)
        if not inner:
            return True
        values = inner
    return False


def _inside(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.flat
    if isinstance(value, _COLLECTIONS):
        return value
    if isinstance(value, dict):
        return [*value, *value.values()]
    return tables.objects_in(value)


def _refuse_if_vast(shape: Any) -> None:
    """Raise ValueError if an empty array's shape has huge other axes, as `(10**9, 0)` does.

    Such an array takes few bytes to send, but looping over its rows would take a long time.
    """
    if math.prod(filter(None, shape)) > _MOST_EMPTY:
        raise ValueError


def _typed_array(content: Any) -> Any:
    dtype, shape, data = content
    if not _DTYPE.fullmatch(dtype) or type(data) is not bytes or min(shape, default=0) < 0:
        raise ValueError
    if 0 in shape:
        _refuse_if_vast(shape)
    array = np.ndarray(shape, np.dtype(dtype), data).copy()
    if array.dtype.kind == "U":
        array.tobytes().decode("utf-32-be" if dtype[0] == ">" else "utf-32-le")
    return array


def _objects(content: Any) -> Any:
    shape, items = content
    array = objects(items).reshape(shape)
    if not array.size:
        _refuse_if_vast(array.shape)
    return array


def _hashable(items: list[Any]) -> list[Any]:
    """Return `items` unchanged, but raise ValueError if too many of them have the same hash.

    Building a set or dict from such items would be very slow.
    """
    if max(Counter(map(hash, items)).values(), default=0) > _MOST_COLLISIONS:
        raise ValueError
    return items


def _time(content: Any) -> Any:
    if isinstance(content, list):
        return datetime.timedelta(*content)
    if "T" not in content and ":" in content:
        return datetime.time.fromisoformat(content)
    return (datetime.datetime if "T" in content else datetime.date).fromisoformat(content)


def _generator(content: Any) -> Any:
    is_legacy, state = content
    name = _BIT_GENERATORS[_BIT_GENERATORS.index(state["bit_generator"])]
    seed = zlib.crc32(msgspec.json.encode(state, enc_hook=np.ndarray.tolist))
    bits = getattr(np.random, name)(seed)  # which `spawn` starts from
    if not is_legacy:
        bits.state = state
        return np.random.Generator(bits)
    legacy = np.random.RandomState(bits)
    legacy.set_state(state)
    return legacy


_DATA: dict[int, Callable[[Any], Any]] = {
    Tag.ARRAY: _typed_array,
    Tag.OBJECTS: _objects,
    Tag.TUPLE: tuple,
    Tag.SET: lambda items: set(_hashable(items)),
    Tag.FROZENSET: lambda items: frozenset(_hashable(items)),
    Tag.DICT: lambda content: dict(zip(_hashable(content[0]), content[1], strict=True)),
    Tag.COMPLEX: lambda content: complex(*map(float, content)),
    Tag.TIME: _time,
    Tag.PANDAS: tables.put_together,
    Tag.OPAQUE: lambda content: Opaque(content[0][:80] + "", bool(content[1])),
}
_FROM_AUTHORS: dict[int, Callable[[Any], Any]] = {
    Tag.GENERATOR: _generator,
    Tag.FUNCTION: lambda content: AuthorCode(*content),
    Tag.OBJECT: lambda content: CopiedObject(*content),
    Tag.MASKED: lambda content: np.ma.MaskedArray(*content),
    Tag.TENSOR: tensors.from_parts,
    Tag.TORCH_OBJECT: lambda content: TorchObject(*content),
    Tag.HANDLE: lambda content: Handle(*content),
}
