"""A failing call as lines of Python, which are the same for a script and for the debugger."""

import keyword
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from grader.authoring.case import ATTRIBUTE
from grader.authoring.signature import Signature
from grader.grading.failing_call import FailingCall
from grader.replay import literals
from grader.values.show import show

_TAKEN = ("np", "grader", "work", "instance", "PACKED")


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
        source = literals.written_out(value)
        if source is None:
            call.packed[name] = literals.packed(value)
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
