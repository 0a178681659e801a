"""Adds weights to the cases of an `nn.Module`'s methods, so that right modules agree on them."""

import zlib
from collections.abc import Callable
from dataclasses import replace

from grader.checks.accuracy import Accuracy
from grader.checks.assignment import Assignment
from grader.checks.autograd import Autograd
from grader.checks.case import WEIGHTS, Case, roles_name
from grader.checks.check import Check, Value
from grader.checks.draw import Inputs
from grader.checks.proxy import FunctionProxy, PlanBuilder, encode_arguments
from grader.checks.signature import Signature
from grader.runner import protocol
from grader.runner.protocol import Plan, PlanStep
from grader.values import codec, summary


def added_if_needed(
    assignment: Assignment, check: Check, reference: Callable[[], FunctionProxy], inputs: Inputs
) -> Inputs:
    """Return a case's inputs, with weights added unless students may choose the architecture.

    They may for an accuracy check. They may too if no check compares the class's results directly,
    unless this check measures something that depends on the weights.
    """
    owner = reference().signature.owner
    checks = []
    for task in assignment.tasks.values():
        if task.signature.method and task.signature.owner == owner:
            checks += task.checks
    is_fixed = any(map(_compares_results, checks)) and not isinstance(check, Accuracy)
    if is_fixed or WEIGHTS in inputs:
        return added(reference(), inputs)
    if not isinstance(check, Value):
        return inputs
    weighted = added(reference(), inputs)
    expected = check.expected(replace(reference(), common_seed=True), Case(**inputs))
    observed = check.observe(replace(reference(), common_seed=True), Case(**weighted))
    return inputs if check.accepts(observed, expected) else weighted


def _compares_results(check: Check) -> bool:
    return isinstance(check, Autograd) or (isinstance(check, Value) and not check.measure)


def added(reference: FunctionProxy, inputs: Inputs) -> Inputs:
    """Return a case's inputs with weights added, if `reference` calls a method of a module.

    The generator may give some or all of the weights itself, or None to leave the module as its
    `__init__` made it. Raise CallFault if the reference's module cannot be made.
    """
    signature, constructor = reference.signature, reference.signature.constructor
    if inputs.get(WEIGHTS, {}) is None or not constructor.can_take(inputs):
        return inputs
    builder = PlanBuilder(inputs)
    builder.prepare(constructor)
    builder.call(constructor)
    instance = builder.instances[signature.owner]
    seed = zlib.crc32(f"{summary.checksum(inputs):.3f}".encode())
    arguments = [_probe_calls(signature, inputs), inputs.get(WEIGHTS), seed]
    step = PlanStep(
        0,
        signature.name,
        encode_arguments(signature.name, arguments),
        on=(instance.step, instance.index),
        operation="describe weights",
    )
    [outcome] = reference.send([protocol.encode(Plan((*builder.steps, step)))])
    reference.refuse_if_raised(outcome)
    if outcome.value is None:
        return inputs
    weights, roles = outcome.value
    return inputs | {WEIGHTS: weights, roles_name(str(signature.owner)): roles}


def _probe_calls(signature: Signature, inputs: Inputs) -> list[bytes]:
    """Encode a call of each method that the task's inputs are enough for, its own first."""
    # A worker gets nothing else of the case, which may hold the labels to be predicted.
    inputs = {name: value for name, value in inputs.items() if name in signature.inputs}
    calls = []
    for method in dict.fromkeys([signature, *signature.constructor.methods.values()]):
        if method.required.issubset(inputs):
            arguments = codec.encode(method.arguments(inputs))
            keywords = method.keywords_for(inputs)
            results = max(1, len(method.returns))
            step = PlanStep(
                0, method.name, arguments, keywords, method=method.method, results=results
            )
            calls.append(protocol.encode(step))
    return calls
