"""Adds weights to the cases of an `nn.Module`'s methods, so that right modules agree on them."""

import zlib

from grader.checks.case import WEIGHTS, roles_name
from grader.checks.draw import Inputs
from grader.checks.proxy import FunctionProxy, PlanBuilder, encode_arguments
from grader.checks.signature import Signature
from grader.runner import protocol
from grader.runner.protocol import Plan, PlanStep
from grader.values import codec, summary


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
    """Encode a call of each method that the inputs are enough for, the task's own first."""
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
