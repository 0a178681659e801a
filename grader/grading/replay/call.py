"""Writes a failing call as lines of Python, for a script and for the debugger alike."""

import base64
import keyword
import math
import re
import zlib
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import numpy as np

from grader.checks.case import ATTRIBUTE
from grader.checks.signature import Signature
from grader.errors import GradeError
from grader.grading.assembly import FailingCall
from grader.values import codec
from grader.values.code import built
from grader.values.show import show

_VERSION = "1:"
_MOST_ENTRIES = 200
_TAKEN = ("np", "grader", "work", "instance", "PACKED")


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


@dataclass
class CallInPython:
    """The lines expect `np`, `grader`, the loaded `work`, and `PACKED`."""

    lines: list[str] = field(default_factory=list)  # the inputs, and any earlier calls
    function: str = ""
    arguments: str = ""
    packed: dict[str, str] = field(default_factory=dict)


def in_python(failing: FailingCall) -> CallInPython:
    call, given, signature = CallInPython(), vars(failing.case), failing.task.signature
    for name, value in failing.inputs.items():
        source = written_out(value)
        if source is None:
            call.packed[name] = packed(value)
            call.lines += [f"# {line}".rstrip() for line in show(value).splitlines()]
            source = f"grader.unpack(PACKED[{name!r}])"
        call.lines += f"{_variable(name)} = {source}".split("\n")
    known = set(given)
    for earlier in signature.needed(given):
        call.lines += _earlier_call(earlier, failing, known)
        known.update(earlier.returns)
    call.function, call.arguments = _function(signature, failing), _arguments(signature, known)
    return call


def _earlier_call(earlier: Signature, failing: FailingCall, known: set[str]) -> list[str]:
    given = vars(failing.case)
    results = ["_" if name in given else _variable(name) for name in earlier.returns]
    if earlier.owner == earlier.name:
        results = [_instance(earlier, failing)]
    kept = f"{', '.join(results)} = " if results else ""
    lines = [f"{kept}{_function(earlier, failing)}({_arguments(earlier, known)})"]
    if earlier.owner and earlier.owner == failing.task.signature.owner:
        for name in given:
            attribute = name.removeprefix(ATTRIBUTE)
            if attribute != name and (attribute in earlier.sets or not earlier.method):
                lines.append(f"instance.{attribute} = {_variable(name)}")
    return lines


def _function(signature: Signature, failing: FailingCall) -> str:
    if not signature.method:
        return f"work.{signature.name}"
    own = dict(failing.definition.earlier).get(str(signature.owner)) or failing.definition
    spelling = replace(own, method=signature.method).title.partition(".")[2]
    return f"{_instance(signature, failing)}.{spelling}"


def _instance(signature: Signature, failing: FailingCall) -> str:
    is_own = signature.owner == failing.task.signature.owner
    return "instance" if is_own else f"instance_of_{signature.owner}"


def _arguments(signature: Signature, known: Collection[str]) -> str:
    keywords = signature.keywords_for(known)
    pairs = zip(signature.parameters, signature.takes, strict=True)
    return ", ".join(
        f"{parameter}={_variable(name)}" if parameter in keywords else _variable(name)
        for parameter, name in pairs
        if name in known
    )


def _variable(name: str) -> str:
    plain = re.sub(r"\W|^(?=\d)", "_", name)
    return f"{plain}_" if keyword.iskeyword(plain) or plain in _TAKEN else plain
