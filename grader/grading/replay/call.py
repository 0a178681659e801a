"""Writes a failing call as lines of Python, for a script and for the debugger alike."""

import keyword
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from grader.checks.case import ATTRIBUTE, WEIGHTS, roles_name
from grader.checks.signature import Signature
from grader.grading.assembly import FailingCall
from grader.grading.replay.inputs import packed, written_out
from grader.submission.naming import identifier
from grader.values import tree
from grader.values.code import AuthorCode
from grader.values.show import show
from grader.values.tensors import TORCH, TensorData
from grader.values.torch_objects import TorchObject

_IMPORTED = {"np": "numpy", "torch": "torch", "jax": "jax", "jnp": "jax.numpy"}
_TAKEN = (*_IMPORTED, "grader", "work", "instance", "PACKED")


@dataclass
class CallInPython:
    """The Python source that repeats a failing call.

    The source uses the names `np`, `grader`, `work` (the student's loaded functions) and `PACKED`
    (the encoded inputs in `packed`), which must be defined where it runs. So must PyTorch's
    or JAX's usual names, if it has their tensors.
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
    indirect, weights = failing.indirect, given.get(WEIGHTS)
    inputs = failing.inputs | (indirect.inputs if indirect else {})
    inputs.pop(WEIGHTS, None)
    _set_inputs(call, inputs)
    if weights is not None and (roles := given.get(roles_name(str(signature.owner)))):
        call.packed[WEIGHTS] = packed([weights, roles])
    known = set(given)
    for earlier in signature.needed(given):
        call.lines += _earlier_call(earlier, failing, known, has_weights=WEIGHTS in call.packed)
        known.update(earlier.returns)
    call.function, call.arguments = _function(signature, failing), _arguments(signature, known)
    if indirect and indirect.script:
        _through_a_script(
            call, indirect.script, indirect.inputs, is_a_method=bool(signature.method)
        )
    elif indirect:
        _for_gradients(call, indirect.by)
    return call


def _set_inputs(call: CallInPython, inputs: dict[str, Any]) -> None:
    """Add the lines that put each input in a variable."""
    sharing = _sharing(inputs)
    for name, value in inputs.items():
        source = None if name in sharing else written_out(value)
        if source is None:
            call.lines += [f"# {line}".rstrip() for line in show(value).splitlines()]
        if name not in sharing:
            source = source or _unpacking(call, name, value)
            call.lines += f"{_variable(name)} = {source}".split("\n")
        elif name == sharing[-1]:
            source = _unpacking(call, ", ".join(sharing), [inputs[one] for one in sharing])
            call.lines.append(f"[{', '.join(map(_variable, sharing))}] = {source}")


def _unpacking(call: CallInPython, name: str, value: Any) -> str:
    """Pack a value under this name, and return the source that unpacks it."""
    call.packed[name] = packed(value)
    return f"grader.unpack(PACKED[{name!r}])"


def _sharing(inputs: dict[str, Any]) -> list[str]:
    """Name the inputs that must be built together, such as a model and its optimiser."""
    labels = {name: list(_labels(value)) for name, value in inputs.items()}
    counts: Counter[str] = Counter()
    for found in labels.values():
        counts.update(found)
    return [name for name in inputs if any(counts[label] > 1 for label in labels[name])]


def _labels(value: Any) -> Iterator[str]:
    for _, leaf in tree.leaves(value):
        if isinstance(leaf, TensorData | TorchObject) and leaf.label:
            yield leaf.label
        if isinstance(leaf, AuthorCode):
            yield from _labels(leaf.names)


def _through_a_script(
    call: CallInPython, script: AuthorCode, inputs: Collection[str], *, is_a_method: bool
) -> None:
    """Change the call into one of the author's script, which uses the student's code."""
    defined = re.match(r"def (\w+)", script.source)
    needs_more = script.names or not script.imports.items() <= _IMPORTED.items()
    if defined and not needs_more and defined[1] not in (*_TAKEN, *inputs):
        name = defined[1]
        call.lines += ["", *script.source.splitlines(), ""]
    else:
        name = "script_of_the_check"
        call.lines += [f"# {line}".rstrip() for line in show(script).splitlines()]
        call.lines.append(f"{name} = {_unpacking(call, name, script)}")
    named = [f"{parameter}={_variable(parameter)}" for parameter in inputs]
    call.arguments = ", ".join(["instance" if is_a_method else call.function, *named])
    call.function = name


def _for_gradients(call: CallInPython, by: Collection[str]) -> None:
    """Change the call into one that gives the gradients by these inputs."""
    variables = [_variable(name) for name in by if name != "self"]
    function = f"lambda {', '.join(variables)}".strip() + f": {call.function}({call.arguments})"
    named = [f"{variable}={variable}" for variable in variables]
    if "self" in by:
        named.append("self=instance")
    call.function, call.arguments = "grader.gradients", ", ".join([function, *named])


def _earlier_call(
    earlier: Signature, failing: FailingCall, known: set[str], *, has_weights: bool
) -> list[str]:
    """Return source lines for a call that must precede the failing one, such as a constructor.

    `earlier` is the signature of the function to call, and `known` names the values that are
    available to pass as its arguments.
    """
    given = vars(failing.case)
    results = ["_" if name in given else _variable(name) for name in earlier.returns]
    if earlier.owner == earlier.name:
        results = [_instance(earlier, failing)]
    kept = f"{', '.join(results)} = " if results else ""
    source = f"{_function(earlier, failing)}({_arguments(earlier, known)})"
    lines = [kept + source]
    if has_weights and earlier.name == failing.task.signature.owner:
        lines.append("# To find where each weight goes, this makes a few more, and calls them.")
        lines.append(f"grader.give_weights(instance, lambda: {source}, PACKED[{WEIGHTS!r}])")
    if earlier.owner and earlier.owner == failing.task.signature.owner:
        for name in given:
            attribute = name.removeprefix(ATTRIBUTE)
            is_set = attribute != name and (attribute in earlier.sets or not earlier.method)
            if is_set and attribute == "training" and TORCH in failing.frameworks:
                lines.append(f"instance.train({_variable(name)})")
            elif is_set and name != WEIGHTS:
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
