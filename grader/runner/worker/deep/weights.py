"""Gives a student's `nn.Module` the reference's weights, and reads its gradients by their names.

`describe` runs on the reference while a key is built. `give` runs before each call of a method.
"""

import math
import weakref
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import msgspec
import numpy as np
import torch

from grader.runner.protocol import Probe, Roles, WeightsMisfit
from grader.runner.worker.deep import autograd, matching, pieces
from grader.runner.worker.deep.matching import Layout, Pairs, Probed
from grader.runner.worker.exceptions import NoWeightsFit
from grader.values import tensors
from grader.values.arrays import Array

Make = Callable[[], Any]  # builds another instance of the module, as the first was built
# Makes an encoded call of a method on such an instance, after changing each leaf of its arguments.
Call = Callable[[Any, bytes, Callable[[Any], Any]], Any]

_MOST_PIECES, _MOST_SINGLE_ENTRIES = 256, 600
_MOST_SEEDS, _REPEATS = 10, 3  # in looking for a probe that tells the pieces apart
_MOST_LISTED = 6
_STATISTICS = {"running_mean": 0, "running_var": 1}  # with the value that each starts at

# For each module that has been given weights, the two layouts and how they are paired.
_given: dict[int, tuple[Roles, Layout, Pairs]] = {}


def describe(
    module: Any, make: Make, call: Call, calls: list[bytes], given: Any, seed: int
) -> list[Any] | None:
    """Return weights for the reference's module, and the encoded Roles that go with them.

    The first of `calls` that has a gradient becomes the probe. The weights are drawn from `seed`,
    apart from those that the author has `given`. Return None if the module has no parameters.
    """
    if not isinstance(module, torch.nn.Module):
        return None
    for encoded in calls[:1]:
        _materialise(module, call, encoded)
    frozen = _frozen_at_random(module, make)
    make = partial(_thawed, make, frozen)
    layout = _layout(_thawed(lambda: module, frozen))
    if not layout.shapes:
        return None
    buffers = dict(module.named_buffers())
    if unknown := [name for name in given or {} if name not in {**layout.shapes, **buffers}]:
        known = ", ".join(layout.shapes)
        raise KeyError(f"self.state_dict has {unknown[0]}, and the reference has only {known}")
    lengths = [math.prod(shape[1:]) for shape in layout.shapes.values() if len(shape) > 1]
    width = int(np.median(lengths or [1]))
    roles = Roles(dict(layout.shapes), dict(layout.starts), list(layout.shapes), width)
    for encoded in calls:
        if probed := _with_probes(msgspec.structs.replace(roles, call=encoded), make, call):
            roles = probed
            break
    weights = _drawn(layout, seed)
    for name, layer in module.named_modules():
        table = f"{name}.weight".removeprefix(".")
        if table in weights and getattr(layer, "padding_idx", None) is not None:
            weights[table][layer.padding_idx] = 0  # Right work may rely on that, or mask it again.
    return [weights | dict(given or {}), msgspec.msgpack.encode(roles)]


def give(module: Any, make: Make, call: Call, weights: Mapping[str, Any], encoded: bytes) -> None:
    """Put the reference's weights in the module's matching parameters, or raise NoWeightsFit."""
    roles = msgspec.msgpack.decode(encoded, type=Roles)
    if not isinstance(module, torch.nn.Module):
        raise NoWeightsFit(WeightsMisfit(_listed(roles.shapes, roles.used), [], [], False))
    _materialise(module, call, roles.call)
    frozen = _frozen_at_random(module, make)
    theirs = _layout(_thawed(lambda: module, frozen))
    probe = cache(partial(_probe, roles, partial(_thawed, make, frozen), call))
    pairs = matching.by_gradients(roles, theirs, probe)
    if pairs is None:
        probed = probe(roles.probes[0].unit, roles.probes[0].seed) if roles.probes else None
        pairs, fits = matching.by_names_and_order(roles, theirs, probed and probed.used)
        if not fits:
            raise NoWeightsFit(_misfit(module, roles, theirs, pairs))
    ours = np.concatenate([np.ravel(weights[name]) for name in roles.shapes])
    entries = _joined(parameters_of(module).values())
    for piece, partner in pairs:
        entries[partner.entries] = ours[piece.entries]
    _fill(module, entries)
    _give_statistics(module, weights, pairs)
    for name in frozen:
        module.get_parameter(name).requires_grad_(False)
    _given[id(module)] = roles, theirs, pairs
    weakref.finalize(module, _given.pop, id(module), None)


def as_in_the_reference(module: Any, gradients: dict[str, Any]) -> dict[str, Any]:
    """Rearrange the gradients by a module's parameters into the reference's names and shapes."""
    if id(module) not in _given:
        return gradients
    roles, layout, pairs = _given[id(module)]
    gradients = {
        name: gradients.get(name, np.zeros(shape)) for name, shape in layout.shapes.items()
    }
    sizes = [math.prod(shape) for shape in roles.shapes.values()]
    theirs, ours = _joined(gradients.values()), np.zeros(sum(sizes))
    for piece, partner in pairs:
        ours[piece.entries] = theirs[partner.entries]
    arranged = {}
    parts = np.split(ours, np.cumsum(sizes)[:-1])
    for (name, shape), part in zip(roles.shapes.items(), parts, strict=True):
        arranged[name] = part.reshape(shape)
    return arranged


def parameters_of(module: Any) -> dict[str, Any]:
    """Return the parameters that a module trains, by name, unless they are empty or not yet made.

    A frozen one is left out, since another right answer may keep a constant as a buffer.
    """
    found = {}
    for name, parameter in module.named_parameters():
        if parameter.requires_grad and tensors.has_entries(parameter) and parameter.numel():
            found[name] = parameter
    return found


def _frozen_at_random(module: Any, make: Make) -> list[str]:
    """Name the frozen parameters that start at random, and so need weights like any others."""
    frozen = [name for name, value in module.named_parameters() if not value.requires_grad]
    if not frozen:
        return []
    with tensors.torch_seeded(0):
        first, second = (dict(make().named_parameters()) for _ in range(2))
    return [name for name in frozen if name in first and not first[name].equal(second[name])]


def _thawed(make: Make, frozen: list[str]) -> Any:
    module = make()
    for name in frozen:
        module.get_parameter(name).requires_grad_()
    return module


def _layout(module: Any) -> Layout:
    shapes, starts = {}, {}
    for name, parameter in parameters_of(module).items():
        entries = tensors.entries_of(parameter)
        first = float(entries.flat[0].real)
        shapes[name] = entries.shape
        starts[name] = first if first in (0, 1) and (entries == first).all() else None
    return Layout(shapes, starts)


def _joined(values: Any) -> Array:
    return np.concatenate([np.zeros(0), *map(np.ravel, tensors.as_arrays(list(values)))])


def _fill(module: Any, entries: Array) -> None:
    start = 0
    for parameter in parameters_of(module).values():
        values = entries[start : start + parameter.numel()]
        parameter.data.copy_(torch.from_numpy(values.reshape(parameter.shape)))
        start += parameter.numel()


def _drawn(layout: Layout, seed: int) -> dict[str, Any]:
    """Draw weights that keep a network's values near 1 in size, with none of them 0."""
    state, weights = np.random.RandomState(seed), {}
    for name, shape in layout.shapes.items():
        spread = 1 / math.sqrt(math.prod(shape[1:])) if len(shape) > 1 else 0.3
        values = state.normal(1 if layout.starts[name] == 1 else 0, spread, shape)
        weights[name] = np.array(values, np.float32)
    return weights


def _give_statistics(module: Any, weights: Mapping[str, Any], pairs: Pairs) -> None:
    """Set batch normalisation's running statistics, if the author has given them.

    Each goes to the layer that got the weights beside it, in the buffer that starts as it does.
    """
    layers = {_layer_of(piece.name): _layer_of(partner.name) for piece, partner in pairs}
    free = dict(module.named_buffers())
    for name, value in weights.items():
        start = _STATISTICS.get(name.rpartition(".")[2])
        if start is None:
            continue
        values = torch.tensor(tensors.as_arrays(value))
        fitting = []
        for theirs, buffer in free.items():
            is_alike = buffer.is_floating_point() and buffer.numel() == values.numel()
            if is_alike and (buffer == start).all():
                fitting.append(theirs)
        beside = [theirs for theirs in fitting if _layer_of(theirs) == layers.get(_layer_of(name))]
        for theirs in (beside or fitting)[:1]:
            free.pop(theirs).view(-1).copy_(values.ravel())


def _layer_of(name: str) -> str:
    return name.rpartition(".")[0]


def _materialise(module: Any, call: Call, encoded: bytes) -> None:
    """Call a module once if it has layers, such as `nn.LazyLinear`, that wait for an input."""
    if encoded and any(map(torch.nn.parameter.is_lazy, module.parameters())):
        was_training = module.training
        with tensors.torch_seeded(0):
            call(module.eval(), encoded, lambda leaf: leaf)
        module.train(was_training)


def _probe(roles: Roles, make: Make, call: Call, unit: int, seed: int) -> Probed | None:
    """Run a spare instance with a probe's values. Return None if that gives no gradient."""
    try:
        with tensors.torch_seeded(0):
            module = make()
            _materialise(module, call, roles.call)
            parameters = parameters_of(module)
            shapes = {name: tuple(parameter.shape) for name, parameter in parameters.items()}
            _fill(module, pieces.probe_values(shapes, unit, seed, roles.width))
            module.eval()
            outputs = autograd.floats_in(call(module, roles.call, partial(_varied, seed)))
            # One number would not be enough to tell an entry from all the others.
            starts = (0, 1000, 2000) if unit == pieces.SINGLE else (0,)
            passes = [autograd.by_tensors(outputs, parameters, start) for start in starts]
    except Exception:  # The graded call will meet the same error, and report it.
        return None
    used = {name for name, gradient in passes[0].items() if gradient is not None}
    gradients = np.array([_joined(autograd.or_zeros(one, parameters).values()) for one in passes])
    output = np.nan_to_num(_joined(outputs), posinf=0, neginf=0)
    if not (used and np.isfinite(gradients).all()):
        return None
    return Probed(pieces.fingerprint(output), gradients, used)


def _varied(seed: int, leaf: Any) -> Any:
    """Scale the entries of an input that has both signs, in case its values hide a parameter."""
    if not (seed and autograd.floats_in(leaf) and leaf.numel() and leaf.min() < 0 < leaf.max()):
        return leaf
    factors = np.random.RandomState(seed).uniform(0.3, 1.7, tuple(leaf.shape))
    return leaf * torch.from_numpy(factors).to(leaf.dtype)


def _with_probes(roles: Roles, make: Make, call: Call) -> Roles | None:
    """Add the reference's answers to a probe for each unit. Return None if it gives none."""
    probes, used = [], set()
    for unit in _units(roles):
        tried = []
        for seed in range(_MOST_SEEDS):
            probed = _probe(roles, make, call, unit, seed)
            if probed is None:
                break
            used |= probed.used
            tried.append((matching.confusions(roles.shapes, unit, probed), seed, probed))
            counts = [count for count, _, _ in tried]
            # Some pieces are alike whatever the seed, as two heads are. A repeated count is those.
            if min(counts) == 0 or counts.count(min(counts)) == _REPEATS:
                break
        if tried:
            _, seed, probed = min(tried)
            gradients = matching.fingerprints(pieces.cut(roles.shapes, unit), probed)
            probes.append(
                Probe(unit, seed, probed.output.tolist(), gradients.astype("<f4").tobytes())
            )
    return msgspec.structs.replace(roles, used=sorted(used), probes=probes) if probes else None


def _units(roles: Roles) -> list[int]:
    """List the units into which a student's model may have to be cut, the coarsest first."""
    lengths = {length for shape in roles.shapes.values() for length in shape[:2]}
    units = [pieces.UNCUT]
    for unit in range(max(lengths, default=0), 0, -1):
        divided = [length for length in lengths if length % unit == 0]
        most = _MOST_SINGLE_ENTRIES if unit == pieces.SINGLE else _MOST_PIECES
        if divided and pieces.count(roles.shapes, unit) <= most:
            units.append(unit)
    return units


def _misfit(module: Any, roles: Roles, theirs: Layout, pairs: Pairs) -> WeightsMisfit:
    found, taken = {piece.name for piece, _ in pairs}, {partner.name for _, partner in pairs}
    missing = [name for name in roles.shapes if name in roles.used and name not in found]
    spare = [name for name in theirs.shapes if name not in taken]
    return WeightsMisfit(
        _listed(roles.shapes, missing), _listed(theirs.shapes, spare), _unregistered(module)
    )


def _listed(shapes: pieces.Shapes, names: list[str]) -> list[str]:
    listed = [f"`{name[:80]}` {tuple(shapes[name])}" for name in names[:_MOST_LISTED]]
    if len(names) > _MOST_LISTED:
        listed.append(f"and {len(names) - _MOST_LISTED} more")
    return listed


def _unregistered(module: Any) -> list[str]:
    """Name the attributes that hold layers or weights where `parameters()` cannot find them."""
    registered = {id(parameter) for parameter in module.parameters()}
    names = []
    for prefix, owner in module.named_modules():
        for name, value in vars(owner).items():
            held = list(value.values()) if type(value) is dict else value
            for item in held if isinstance(held, list | tuple) else [held]:
                is_layer = isinstance(item, torch.nn.Module)
                for weight in item.parameters() if is_layer else [item]:
                    if getattr(weight, "requires_grad", False) and id(weight) not in registered:
                        names.append(f"`self.{prefix}.{name[:80]}`".replace("..", "."))
    return list(dict.fromkeys(names))[:_MOST_LISTED]
