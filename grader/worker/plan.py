"""One call as a worker is asked to make it: a list of arguments, or a plan of several steps."""

from collections.abc import Callable
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from grader.values import codec

ITSELF = "self"  # the type of the Foreign that is sent when a method returns its own instance
NUMBERS = {np.ndarray, float, int}


class PlanStep(msgspec.Struct, frozen=True, omit_defaults=True):
    """Its results stay in the worker under its number, where a `Held` can refer to them."""

    number: int
    task: str
    arguments: bytes  # an encoded list
    keywords: tuple[str, ...] = ()  # for the last of the arguments; "" for one to leave out
    on: tuple[int, int] | None = None  # the object, as a Held's step and index
    operation: Literal["call", "get", "set", "keep"] = "call"
    method: tuple[str, ...] = ()  # its spellings; without any, the object itself is called
    results: int = 1
    kept: tuple[int, ...] = ()  # results that are not sent
    attributes: tuple[str, ...] = ()  # sent afterwards
    altered: tuple[tuple[str, int], ...] = ()  # arguments that are sent afterwards, by position
    may_fail: bool = False


class Plan(msgspec.Struct, frozen=True, omit_defaults=True):
    """The last step is the call itself, and the others prepare for it."""

    steps: tuple[PlanStep, ...]
    repeat: int = 0  # tells apart calls that are otherwise the same
    # Of the global generators: from the call, the same for every call, or not at all.
    seed: Literal["own", "common", "none"] = "own"
    only_numbers: bool = False  # are declared as its results


decode = codec.decoder(list[Any] | Plan).decode
encode = msgspec.msgpack.Encoder().encode


def is_numbers(call: list[Any] | Plan) -> bool:
    return isinstance(call, list) and NUMBERS.issuperset(map(type, call))


def adapted(
    call: bytes, adapt: Callable[[list[Any]], list[Any]], method: tuple[str, ...] = ()
) -> bytes:
    """With other arguments, and perhaps to another method."""
    plan = decode(call)
    if isinstance(plan, list):
        return codec.encode(adapt(plan))
    *earlier, last = plan.steps
    arguments = codec.encode(adapt(codec.decode(last.arguments)))
    last = replace(last, arguments=arguments, method=method or last.method)
    return encode(replace(plan, steps=(*earlier, last)))
