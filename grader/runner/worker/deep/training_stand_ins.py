"""Answers from the key in place of a faulty helper that trains or evaluates a case's model.

The call is known by the state of its model, optimiser and loader. The answer has the result, and
the state in which the reference left those.
"""

from collections.abc import Callable
from typing import Any

import torch

from grader.runner.protocol import StandIn
from grader.runner.worker import helper_calls
from grader.runner.worker.deep.autograd import floats_in
from grader.runner.worker.deep.stand_ins import Records, Swap, described, entries_in
from grader.values import codec, tree
from grader.values.code import built
from grader.values.torch_objects import is_torch_object

_MOST_EXAMPLES = 4  # by which a loader's data set is known


def answer(
    records: Records, stand_in: StandIn, arguments: list[Any], own: Callable[[Swap], Any]
) -> list[Any]:
    """Return a list that holds the result, or an empty list if the key has no answer."""
    try:
        inputs = entries_in(tree.mapped(arguments, _as_data))
    except Exception:  # A student's own data set may do anything.
        return []
    call = described(records, stand_in.task, inputs)
    if call is None:
        return []
    objects = [leaf for _, leaf in tree.leaves(arguments) if is_torch_object(leaf)]
    if stand_in.source == "recording":
        result = own(lambda leaf: leaf)
        has_a_graph = any(tensor.requires_grad for tensor in floats_in(result))
        after = [result, [_state(item) for item in objects]]
        if helper_calls.is_data(entries_in(after)) and not has_a_graph:
            records.record(call, codec.encode(after))
        return [result]
    found = records.look_up(call)
    if found is None:
        return []
    records.answered.add(stand_in.task)
    result, states = built(codec.decode(found), {})
    for item, state in zip(objects, states, strict=True):
        _restore(item, state)
    return [result]


def _as_data(leaf: Any) -> Any:
    """Return the data by which an object is known, or the leaf itself if there is none."""
    if isinstance(leaf, torch.nn.Module):
        # Not its mode, which a right caller may have set already.
        return [type(leaf).__name__, list(leaf.state_dict().values())]
    if isinstance(leaf, torch.utils.data.DataLoader):
        count = len(leaf.dataset)
        return [count, leaf.batch_size, [leaf.dataset[i] for i in range(count)[:_MOST_EXAMPLES]]]
    return _state(leaf) or leaf


def _state(item: Any) -> dict[str, Any]:
    if isinstance(item, torch.nn.Module):
        return {"entries": dict(item.state_dict()), "is_training": item.training}
    if isinstance(item, torch.optim.Optimizer):
        rates = [group["lr"] for group in item.param_groups]
        return {"entries": item.state_dict()["state"], "rates": rates}
    return {}


def _restore(item: Any, state: dict[str, Any]) -> None:
    if isinstance(item, torch.nn.Module):
        item.load_state_dict(state["entries"])
        item.train(state["is_training"])
    elif isinstance(item, torch.optim.Optimizer):
        item.load_state_dict(item.state_dict() | {"state": state["entries"]})
        for group, rate in zip(item.param_groups, state["rates"], strict=True):
            group["lr"] = rate
