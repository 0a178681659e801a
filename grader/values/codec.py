"""Values as MessagePack, for workers and keys alike. Never pickle."""

import struct
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

_DTYPES = (np.dtype("<f8"), np.dtype("<i8"), np.dtype("?"))
_SHAPES = [struct.Struct(f"<{dimensions}I") for dimensions in range(65)]
_CODE_OF_KIND = {"f": 0, "i": 1, "u": 1, "b": 2}


@lru_cache(256)
def _header(shape: tuple[int, ...]) -> bytes:
    return struct.pack(f"<B{len(shape)}I", len(shape), *shape)


def _pack(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        code = _CODE_OF_KIND[value.dtype.kind]
        if value.dtype is not _DTYPES[code]:
            value = value.astype(_DTYPES[code])
        return msgspec.msgpack.Ext(code, _header(value.shape) + value.tobytes())
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"a {type(value).__name__} is not plain data")


def _unpack(code: int, data: memoryview) -> Any:
    try:
        shape = _SHAPES[data[0]].unpack_from(data, 1)
        return np.ndarray(shape, _DTYPES[code], data, 1 + 4 * len(shape)).copy()
    except (struct.error, IndexError, TypeError, ValueError) as error:
        raise msgspec.DecodeError("a damaged array") from error


def decoder(kind: Any) -> "msgspec.msgpack.Decoder[Any]":
    return msgspec.msgpack.Decoder(kind, ext_hook=_unpack)


encode = msgspec.msgpack.Encoder(enc_hook=_pack).encode
decode = decoder(Any).decode
