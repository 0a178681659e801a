"""A value as Python source: written out where it is small and plain, and otherwise packed."""

import base64
import math
import zlib
from typing import Any

import msgspec
import numpy as np

from grader.errors import GradeError
from grader.values import codec
from grader.values.code import built

_VERSION = "1:"
_MOST_ENTRIES = 200


def written_out(value: Any) -> str | None:
    """Exactly, with `np` for NumPy. Further lines are indented as if it began a line."""
    if type(value) is float and not math.isfinite(value):
        return "np.nan" if math.isnan(value) else "np.inf" if value > 0 else "-np.inf"
    if value is None or type(value) in (bool, int, float, str):
        return repr(value)
    if type(value) is np.ndarray:
        return _array(value)
    if type(value) not in (list, tuple, dict) or len(value) > _MOST_ENTRIES:
        return None
    if isinstance(value, dict):
        pairs = [(written_out(key), written_out(item)) for key, item in value.items()]
        items = [key and item and f"{key}: {item}" for key, item in pairs]
        return _bracketed("{", items, "}")
    items = [written_out(item) for item in value]
    if isinstance(value, list):
        return _bracketed("[", items, "]")
    return _bracketed("(", items, ",)" if len(items) == 1 else ")")


def packed(value: Any) -> str:
    return _VERSION + base64.b64encode(zlib.compress(codec.encode(value))).decode()


def unpacked(text: str) -> Any:
    try:
        if text.startswith(_VERSION):
            content = zlib.decompress(base64.b64decode(text.removeprefix(_VERSION)))
            return built(codec.decode(content), {})
    except (ValueError, zlib.error, msgspec.DecodeError):
        pass
    raise GradeError("A packed input is damaged, or from a later version. Write the script again.")


def _array(array: Any) -> str | None:
    if array.dtype.kind not in "fiubU" or not 0 < array.size <= _MOST_ENTRIES:
        return None
    entries = array.tolist()
    dtype = "" if np.array(entries).dtype == array.dtype else f", dtype={str(array.dtype)!r}"
    text = written_out(entries)
    return text and f"np.array({text}{dtype})"


def _bracketed(opening: str, items: list[str | None], closing: str) -> str | None:
    texts = [item for item in items if item is not None]
    if len(texts) < len(items):
        return None
    if len(texts) < 2 or not any(text.endswith(("]", ")", "}")) for text in texts):
        return opening + ", ".join(texts) + closing
    rows = "".join(f"\n{text}," for text in texts).replace("\n", "\n    ")
    return f"{opening}{rows}\n{closing}"
