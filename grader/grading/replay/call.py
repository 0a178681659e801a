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
from grader.submission.naming import identifier
from grader.values import codec
from grader.values.code import built
from grader.values.show import show

_VERSION = "1:"
_MOST_ENTRIES = 200
_NOT_FINITE = {"nan": "np.nan", "inf": "np.inf", "-inf": "-np.inf"}
_TAKEN = ("np", "grader", "work", "instance", "PACKED")


@dataclass
class CallInPython:
    """The Python source that repeats a failing call.

    The source uses the names `np`, `grader`, `work` (the student's loaded functions) and `PACKED`
    (the encoded inputs in `packed`), which must be defined where it runs.
    """

    lines: list[str] = field(default_factory=list)  # the inputs, and any earlier calls
    function: str = ""
    arguments: str = ""
    packed: dict[str, str] = field(default_factory=dict)


def in_python(failing: FailingCall) -> CallInPython:
    """Return Python source that repeats a failing call of the student's function.

    The source first sets the inputs, and makes any calls that must come earlier, such as a
    constructor.
    """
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


def written_out(value: Any) -> str | None:
    """Return Python source that gives exactly this value, or None if it is too large or unusual.

    NumPy is written as `np`. Source of several lines is indented as if it started in column 0.
    """
    if type(value) is float and not math.isfinite(value):
        return _NOT_FINITE[repr(value)]
    if value is None or type(value) in (bool, int, float, str):
        return repr(value)
    if type(value) is np.ndarray:
        return _array(value)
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


def _earlier_call(earlier: Signature, failing: FailingCall, known: set[str]) -> list[str]:
    """Return source lines for a call that must precede the failing one, such as a constructor.

    `earlier` is the signature of the function to call, and `known` names the values that are
    available to pass as its arguments.
    """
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
    """Return code that refers to the student's function or method, such as `work.sigmoid`."""
    if not signature.method:
        return f"work.{identifier(signature.name)}"
    own = dict(failing.definition.earlier).get(str(signature.owner)) or failing.definition
    spelling = replace(own, method=signature.method).title.partition(".")[2]
    return f"{_instance(signature, failing)}.{spelling}"


def _instance(signature: Signature, failing: FailingCall) -> str:
    is_own = signature.owner == failing.task.signature.owner
    return "instance" if is_own else f"instance_of_{identifier(str(signature.owner))}"


def _arguments(signature: Signature, known: Collection[str]) -> str:
    keywords = signature.keywords_for(known)
    arguments = []
    for parameter, name in zip(signature.parameters, signature.takes, strict=True):
        if name in known:
            keyword_part = f"{parameter}=" if parameter in keywords else ""
            arguments.append(keyword_part + _variable(name))
    return ", ".join(arguments)


def _variable(name: str) -> str:
    """Turn an input's name into a valid variable name for the script that replays a call.

    For example, "x-1" becomes "x_1". A keyword, or a name that the script already uses, gets a
    trailing underscore.
    """
    plain = re.sub(r"\W|^(?=\d)", "_", name)
    return f"{plain}_" if keyword.iskeyword(plain) or plain in _TAKEN else plain
