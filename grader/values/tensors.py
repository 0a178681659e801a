"""Converts PyTorch tensors and JAX arrays to NumPy and back, so that keys hold NumPy alone.

Neither library is imported until a tensor has to be built.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from grader.values import tree

TORCH, JAX = "torch", "jax"
FRAMEWORKS = (TORCH, JAX)
RANDOM_KEY = "key:"  # begins the `stands_for` of a JAX random key, before its implementation


class TensorData(np.ndarray):
    """A tensor's entries as a NumPy array, with all else that is needed to build it again.

    What a rule computes from one, such as `case.x[:2] * 3`, reaches the student as a tensor too.
    """

    framework: str
    stands_for: str  # the tensor's dtype if NumPy lacks it, such as "bfloat16"
    requires_grad: bool
    is_parameter: bool
    is_computed: bool  # It is no leaf of the graph, and so may be changed in place.
    # These two belong to one tensor, and do not pass to what is computed from it.
    grad: "TensorData | None"
    label: str  # Within one call, all that have the same label are built as one tensor.

    def __array_finalize__(self, source: Any) -> None:
        is_same_kind = isinstance(source, TensorData) and source.dtype.kind == self.dtype.kind
        self.framework = getattr(source, "framework", "")
        self.stands_for = source.stands_for if is_same_kind else ""
        self.requires_grad = is_same_kind and source.requires_grad
        self.is_parameter = is_same_kind and source.is_parameter
        self.is_computed = is_same_kind and source.is_computed
        self.grad, self.label = None, ""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """Give the result of arithmetic this tensor's precision, as PyTorch and JAX would."""
        if return_scalar:
            return array[()]
        if array.dtype.kind == self.dtype.kind == "f":
            array = array.astype(self.dtype, copy=False)
        return super().__array_wrap__(array)

    def __deepcopy__(self, memo: Any) -> "TensorData":
        return from_parts([np.array(self), *self.parts()[1:]])

    def parts(self) -> list[Any]:
        """List the plain values from which `from_parts` makes this again."""
        in_graph = [self.requires_grad, self.is_parameter, self.is_computed]
        return [np.asarray(self), self.framework, self.stands_for, *in_graph, self.grad, self.label]

    def build(self, built: dict[str, Any]) -> Any:
        """Make the tensor. `built` holds what has been made for this call so far, by label."""
        if self.label in built:
            return built[self.label]
        makers = {TORCH: _torch_tensor, JAX: _jax_array}
        tensor = makers.get(self.framework, np.array)(self)
        if self.label:
            built[self.label] = tensor
        return tensor


def from_parts(parts: list[Any]) -> TensorData:
    """Make a TensorData from the list that its `parts` method gives."""
    data: TensorData = parts[0].view(TensorData)
    data.framework, data.stands_for = parts[1:3]
    data.requires_grad, data.is_parameter, data.is_computed = parts[3:6]
    data.grad, data.label = parts[6:]
    return data


def framework_of(value: Any) -> str | None:
    """Return TORCH for a tensor, JAX for a JAX array, and None for anything else."""
    if isinstance(value, getattr(sys.modules.get(TORCH), "Tensor", ())):
        return TORCH
    if isinstance(value, getattr(sys.modules.get(JAX), "Array", ())):
        return JAX
    return None


def has_entries(tensor: Any) -> bool:
    """Say whether a tensor holds numbers, unlike a placeholder inside `jax.jit` or `vmap`."""
    if framework_of(tensor) == JAX:
        return not isinstance(tensor, sys.modules[JAX].core.Tracer) and not tensor.is_deleted()
    torch = sys.modules[TORCH]
    is_inside_vmap = torch._C._functorch.is_functorch_wrapped_tensor(tensor)
    return not (tensor.is_meta or is_inside_vmap or torch.nn.parameter.is_lazy(tensor))


def entries_of(tensor: Any) -> Any:
    """Return a tensor's entries as a NumPy array, which may share the tensor's memory."""
    if framework_of(tensor) == JAX:
        if is_a_random_key(tensor):
            return np.asarray(sys.modules[JAX].random.key_data(tensor))
        array = np.asarray(tensor)
        return array.astype(np.float32) if _stands_for(tensor) else array
    tensor = tensor.detach()
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    if tensor.layout != sys.modules[TORCH].strided:
        tensor = tensor.to_dense()
    return (tensor.float() if _stands_for(tensor) else tensor).numpy(force=True)


def as_arrays(value: Any) -> Any:
    """Return a value with each tensor in its lists, tuples and dicts as a plain NumPy array."""
    if not any(framework_of(leaf) for _, leaf in tree.leaves(value)):
        return value
    return tree.mapped(value, lambda leaf: entries_of(leaf) if framework_of(leaf) else leaf)


def data_of(tensor: Any, label: str = "") -> TensorData:
    """Return a copy of a tensor's entries, with all that is needed to build it again."""
    data: TensorData = np.array(entries_of(tensor), order="C").view(TensorData)
    data.framework, data.stands_for = str(framework_of(tensor)), _stands_for(tensor)
    data.label = label
    if data.framework == TORCH:
        data.requires_grad = tensor.requires_grad
        data.is_parameter = isinstance(tensor, sys.modules[TORCH].nn.Parameter)
        if tensor.is_leaf and tensor.grad is not None:
            data.grad = data_of(tensor.grad)
    return data


def like(new: Any, old: Any) -> Any:
    """Return `new`, which replaces the input `old`, with its arrays as tensors where `old` has.

    A rule gets results as plain arrays, and this lets it pass one back in.
    """
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: like(item, old.get(key)) for key, item in new.items()}
    if type(new) in (list, tuple) and type(old) is type(new) and len(old) == len(new):
        return type(new)(map(like, new, old))
    if not (isinstance(old, TensorData) and type(new) is np.ndarray):
        return new
    if new.dtype.kind == old.dtype.kind:
        return from_parts([new.astype(old.dtype), *old.parts()[1:6], None, ""])
    entries = new.astype(np.float32) if new.dtype.kind == "f" else new
    return from_parts([entries, old.framework, "", False, False, False, None, ""])


@contextmanager
def torch_seeded(seed: int) -> Iterator[None]:
    """Seed PyTorch's generator for the block, if PyTorch is imported, and then put it back."""
    generator = getattr(sys.modules.get(TORCH), "default_generator", None)
    if generator is None:
        yield
        return
    before = generator.get_state()
    generator.manual_seed(seed)
    try:
        yield
    finally:
        generator.set_state(before)


def is_a_random_key(array: Any) -> bool:
    """Say whether a JAX array was made by `jax.random.key`."""
    jax = sys.modules[JAX]
    return bool(jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key))


def _stands_for(tensor: Any) -> str:
    """Name a tensor's dtype if NumPy has no such dtype, and otherwise return ""."""
    if framework_of(tensor) == JAX and is_a_random_key(tensor):
        return RANDOM_KEY + str(sys.modules[JAX].random.key_impl(tensor))
    name = str(tensor.dtype).removeprefix("torch.")
    return name if name.startswith(("bfloat", "float8", "float4")) else ""


def _torch_tensor(data: TensorData) -> Any:
    import torch

    tensor = torch.from_numpy(np.array(data, order="C")).clone()  # so that it can be resized
    if data.stands_for:
        tensor = tensor.to(getattr(torch, data.stands_for))
    if data.is_parameter:
        tensor = torch.nn.Parameter(tensor, data.requires_grad)
    elif data.requires_grad:
        tensor.requires_grad_()
        if data.is_computed:
            tensor = tensor.clone()
            tensor.retain_grad()
    if data.grad is not None:
        tensor.grad = _torch_tensor(data.grad)
    return tensor


def _jax_array(data: TensorData) -> Any:
    import jax

    entries = np.array(data)
    if data.stands_for.startswith(RANDOM_KEY):
        implementation = data.stands_for.removeprefix(RANDOM_KEY)
        return jax.random.wrap_key_data(jax.device_put(entries), impl=implementation)
    if data.stands_for:
        entries = entries.astype(getattr(jax.numpy, data.stands_for))
    return jax.device_put(entries)
