"""Encodes values as MessagePack, and decodes them, for workers and keys alike.

Pickle is never used, since decoding it can run code. `packing.py` and `unpacking.py` do the work
for each type.
"""

import math
from typing import Any

import msgspec

from grader.values.packing import Packer, pack_usual
from grader.values.unpacking import Unpacker

_FROM_AUTHORS = Unpacker(author=True)
_FROM_WORKERS = Unpacker(author=False)


def encode(value: Any) -> bytes:
    """Encode a value as bytes for a worker. Raise NotPlain if it is unsupported or too large."""
    return msgspec.msgpack.encode(Packer().pack(value))


def encode_arguments(arguments: list[Any]) -> bytes:
    """Return the same bytes as `encode`, but faster for a list of ordinary arrays and numbers."""
    return msgspec.msgpack.encode(pack_usual(arguments) or Packer().pack(arguments))


def pack(value: Any) -> Any:
    """Convert a value to MessagePack's types, so that it can be stored in a msgspec struct's field.

    Without this step, msgspec would turn the value's tuples into lists.
    """
    return Packer(math.inf).pack(value, -4)  # The field's own lists are not the value's depth.


def decoder(kind: Any) -> "msgspec.msgpack.Decoder[Any]":
    """Make a decoder that turns MessagePack bytes into a value of the type `kind`.

    It also rebuilds encoded functions and objects, so use it only on data from an author.
    """
    return msgspec.msgpack.Decoder(kind, ext_hook=_FROM_AUTHORS.unpack)


def untrusted_decoder(kind: Any) -> "msgspec.msgpack.Decoder[Any]":
    """Make a decoder that returns the type `kind`, for messages from a worker.

    It accepts plain data only, and refuses encoded functions and objects.
    """
    return msgspec.msgpack.Decoder(kind, ext_hook=_FROM_WORKERS.unpack)


decode = decoder(Any).decode
