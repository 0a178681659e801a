"""What crosses between the grader and a worker: plain data, as MessagePack. Never pickle."""

import socket
import struct
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

MEGABYTE = 1 << 20
LENGTH = struct.Struct("<Q")
_DTYPES = (np.dtype("<f8"), np.dtype("<i8"), np.dtype("?"))
_SHAPES = [struct.Struct(f"<{dimensions}I") for dimensions in range(65)]
_CODE_OF_KIND = {"f": 0, "i": 1, "u": 1, "b": 2}


class Limits(msgspec.Struct, frozen=True, kw_only=True):
    """What student code may use."""

    seconds: float = 4  # of CPU time for one check, and as much again asleep
    memory_mb: int = 2048
    output_mb: float = 50  # printed by one call
    result_mb: float = 16  # returned by one call
    scratch_mb: int = 32  # of files written


class Step(msgspec.Struct, array_like=True):
    """One top-level statement."""

    code: bytes  # marshalled, and only ever sent towards the worker
    binds: list[str]


class Program(msgspec.Struct):
    """The statements that one function needs, by file."""

    path: str
    name: str
    modules: dict[str, list[Step]]
    links: dict[str, dict[str, str]]  # file -> imported name, or ".submodule" -> file
    libraries: list[str]  # imported inside functions, so best loaded before the clock starts


class Setup(msgspec.Struct, tag=True):
    limits: Limits
    scratch: str
    folder: str | None  # where to run; without one, `files` are put in the scratch folder
    files: dict[str, bytes]


class Load(msgspec.Struct, tag=True):
    slot: int
    program: Program


class Call(msgspec.Struct, tag=True):
    slot: int
    arguments: list[bytes]  # one encoded argument list for each call
    count_lines: bool = False  # answer with the number of lines run
    minimise: int | None = None  # answer with the best value of this argument
    matrices: bool = False  # pass arrays as np.matrix


class Raised(msgspec.Struct):
    type: str
    message: str
    frames: list[tuple[str, int]] = []  # the student's own, outermost first
    name: str | None = None  # that was not defined
    because: "Raised | None" = None  # why the statement that defines it failed


class Outcome(msgspec.Struct, array_like=True):
    value: Any = None
    raised: Raised | None = None
    printed: str = ""
    changed: list[int] = []  # positions of arguments altered in place


class Reply(msgspec.Struct, array_like=True):
    outcomes: list[Outcome]
    cpu_seconds: float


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


def frame(message: Any) -> bytes:
    body = encode(message)
    return LENGTH.pack(len(body)) + body


def read_frame(connection: socket.socket) -> bytes | None:
    """Block for one message from the grader; None once it has gone."""
    header = _read(connection, LENGTH.size)
    return header and _read(connection, LENGTH.unpack(header)[0])


def _read(connection: socket.socket, size: int) -> bytes | None:
    data = b""
    while len(data) < size:
        if not (chunk := connection.recv(size - len(data))):
            return None
        data += chunk
    return data
