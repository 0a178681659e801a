"""Values as MessagePack, for workers and keys alike. Never pickle."""

import math
from typing import Any

import msgspec

from grader.values.packing import Packer, pack_usual
from grader.values.unpacking import Unpacker

_FROM_AUTHORS = Unpacker(author=True)
_FROM_WORKERS = Unpacker(author=False)


def encode(value: Any) -> bytes:
    """Raises NotPlain."""
    return msgspec.msgpack.encode(Packer().pack(value))


def encode_arguments(arguments: list[Any]) -> bytes:
    """As `encode` does, and sooner."""
    return msgspec.msgpack.encode(pack_usual(arguments) or Packer().pack(arguments))


def pack(value: Any) -> Any:
    """For a field of a struct, which msgspec would otherwise flatten to lists."""
    return Packer(math.inf).pack(value, -4)  # The field's own lists are not the value's depth.


def decoder(kind: Any) -> "msgspec.msgpack.Decoder[Any]":
    return msgspec.msgpack.Decoder(kind, ext_hook=_FROM_AUTHORS.unpack)


def untrusted_decoder(kind: Any) -> "msgspec.msgpack.Decoder[Any]":
    """It refuses functions, and all else that is not data."""
    return msgspec.msgpack.Decoder(kind, ext_hook=_FROM_WORKERS.unpack)


decode = decoder(Any).decode
