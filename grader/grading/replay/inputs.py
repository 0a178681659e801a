"""Writes one input as Python source, or packs it as text if it is too large or unusual."""

import base64
import math
import zlib
from typing import Any

import msgspec
import numpy as np

from grader.errors import GradeError
from grader.values import codec
from grader.values.code import built
from grader.values.tensors import JAX, RANDOM_KEY, TORCH, TensorData

IMPORTS = {TORCH: ["import torch"], JAX: ["import jax", "import jax.numpy as jnp"]}
_VERSION = "1:"
_MOST_ENTRIES = 200
_NOT_FINITE = {"nan": "np.nan", "inf": "np.inf", "-inf": "-np.inf"}
_USUAL_KEY = f"{RANDOM_KEY}threefry2x32"


def written_out(value: Any) -> str | None:
    """Return Python source that gives exactly this value, or None if it is too large or unusual.

    The libraries are written as in `IMPORTS`, and NumPy as `np`. Source of several lines is
    indented as if it started in column 0.
    """
    if type(value) is float and not math.isfinite(value):
        return _NOT_FINITE[repr(value)]
    if value is None or type(value) in (bool, int, float, str):
        return repr(value)
    if type(value) is np.ndarray:
        return _array(value)
    if isinstance(value, TensorData):
        return _tensor(value)
    if type(value) not in (list, tuple, dict) or len(value) > _MOST_ENTRIES:
        return None
    if isinstance(value, dict):
        return _bracketed("{", [_dict_entry(key, item) for key, item in value.items()], "}")
    items = [written_out(item) for item in value]
    if isinstance(value, list):
        return _bracketed("[", items, "]")
    return _bracketed("(", items, ",)" if len(items) == 1 else ")")


def packed(value: Any) -> str:
    """Encode any value as compact text, for inputs that cannot be written out as source."""
    return _VERSION + base64.b64encode(zlib.compress(codec.encode(value))).decode()


def unpacked(text: str) -> Any:
    """Decode a value that `packed` encoded."""
    try:
        if text.startswith(_VERSION):
            content = zlib.decompress(base64.b64decode(text.removeprefix(_VERSION)))
            return built(codec.decode(content), {})
    except (ValueError, zlib.error, msgspec.DecodeError):
        pass
    raise GradeError("A packed input is damaged, or from a later version. Write the script again.")


def _dict_entry(key: Any, value: Any) -> str | None:
    key_text, value_text = written_out(key), written_out(value)
    if key_text is None or value_text is None:
        return None
    return f"{key_text}: {value_text}"


def _array(array: Any) -> str | None:
    if array.dtype.kind not in "fiubU" or not 0 < array.size <= _MOST_ENTRIES:
        return None
    entries = array.tolist()
    text = written_out(entries)
    if text is None:
        return None
    if np.array(entries).dtype == array.dtype:
        return f"np.array({text})"
    return f"np.array({text}, dtype={str(array.dtype)!r})"


def _tensor(data: TensorData) -> str | None:
    """Return source for a PyTorch tensor or a JAX array, or None if it is large or unusual."""
    entries = np.asarray(data)
    if data.stands_for == _USUAL_KEY and entries.shape == (2,) and entries[0] == 0:
        return f"jax.random.key({entries[1]})"
    is_unusual = data.stands_for or data.grad is not None or entries.dtype.kind not in "fiub"
    if is_unusual or not (data.framework and 0 < entries.size <= _MOST_ENTRIES):
        return None
    # As 0.1, and not as the 0.10000000149011612 that single precision makes of it.
    short = entries.astype(str).astype(float) if entries.dtype.kind == "f" else entries
    parts, dtype = [str(written_out(short.tolist()))], entries.dtype.name
    library, function = ("torch", "tensor") if data.framework == TORCH else ("jnp", "array")
    if dtype not in ("float32", "bool", "int64" if data.framework == TORCH else "int32"):
        parts.append(f"dtype={library}.{dtype}")
    if data.requires_grad and not data.is_parameter:
        parts.append("requires_grad=True")
    source = f"{library}.{function}({', '.join(parts)})"
    if not data.is_parameter:
        return f"{source}.clone()" if data.is_computed else source
    return f"torch.nn.Parameter({source}{'' if data.requires_grad else ', requires_grad=False'})"


def _bracketed(opening: str, items: list[str | None], closing: str) -> str | None:
    """Join items with commas between brackets, one per line if they contain brackets themselves.

    Return None if any item is None.
    """
    texts = [item for item in items if item is not None]
    if len(texts) < len(items):
        return None
    if len(texts) < 2 or not any(text.endswith(("]", ")", "}")) for text in texts):
        return opening + ", ".join(texts) + closing
    rows = "".join(f"\n{text}," for text in texts).replace("\n", "\n    ")
    return f"{opening}{rows}\n{closing}"
