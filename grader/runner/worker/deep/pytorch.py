"""Sets PyTorch up so that work gets the same mark on every machine, with or without a GPU.

Everything runs on the CPU, in one thread of one process. Code that asks for a GPU, for a loader's
worker processes or for compilation gets the same results without them.
"""

import functools
import importlib
import os
from collections.abc import Callable
from typing import Any

import torch

from grader.runner.worker import surroundings

# The functions and methods that take `device=`, apart from those that _DEVICE_ENDINGS picks out.
_FACTORIES = """
    arange as_tensor asarray empty empty_strided eye full linspace logspace normal ones rand
    randint randn randperm range scalar_tensor sparse_coo_tensor sparse_csr_tensor tensor
    tril_indices triu_indices zeros
"""
_DEVICE_ENDINGS = ("_like", "_window")
_TYPES = "Bool Byte Char Double Float Half Int Long Short BFloat16"
_NOTHING_TO_DO = """
    empty_cache ipc_collect reset_max_memory_allocated reset_peak_memory_stats set_device
    synchronize
"""
_NO_MEMORY = """
    current_allocated_memory current_device max_memory_allocated max_memory_reserved
    memory_allocated memory_reserved
"""


def prepare() -> None:
    """Import the parts of PyTorch that are slow on first use, and keep all its work on the CPU."""
    # The first optimiser would import this, and spend half of a check's time on it.
    importlib.import_module("torch._dynamo")
    os.environ.pop("TORCHINDUCTOR_CACHE_DIR", None)  # That set it to a folder out of reach.
    _put_tensors_on_the_cpu()
    _answer_for_the_gpu()
    _load_batches_in_this_process()
    torch.compile = _uncompiled
    torch.set_num_threads = torch.set_num_interop_threads = _nothing
    torch.seed = torch.random.seed = _seed_repeatably


def _on_the_cpu(device: Any) -> Any:
    """Return "cpu" in place of any accelerator, and anything else as it is."""
    if isinstance(device, str | torch.device):
        is_accelerator = str(device).partition(":")[0] in ("cuda", "mps", "xpu")
        return torch.device("cpu") if is_accelerator else device
    return torch.device("cpu") if type(device) is int else device


def _redirected(function: Callable[..., Any], position: int | None = None) -> Callable[..., Any]:
    """Wrap a function so that the device that it is given is never an accelerator.

    The device may be passed as `device=`, or as the argument at `position`.
    """

    @functools.wraps(function)
    def redirected(*given: Any, **named: Any) -> Any:
        if "device" in named:
            named["device"] = _on_the_cpu(named["device"])
        if position is not None and position < len(given):
            given = (*given[:position], _on_the_cpu(given[position]), *given[position + 1 :])
        named.pop("pin_memory", None)
        return function(*given, **named)

    return redirected


def _put_tensors_on_the_cpu() -> None:
    # `with torch.device(…)` knows the factories by identity, so it must see them unwrapped.
    contexts = importlib.import_module("torch.utils._device")
    contexts._device_constructors()
    contexts.DeviceContext.__init__ = _redirected(contexts.DeviceContext.__init__, 1)
    for name in list(vars(torch)):
        if name in _FACTORIES.split() or name.endswith(_DEVICE_ENDINGS):
            setattr(torch, name, _redirected(getattr(torch, name)))
    for name in dir(torch.Tensor):
        if name.startswith("new_"):
            setattr(torch.Tensor, name, _redirected(getattr(torch.Tensor, name)))
    torch.Tensor.to = _redirected(torch.Tensor.to, 1)
    torch.nn.Module.to = _redirected(torch.nn.Module.to, 1)
    torch.Tensor.type = _without_cuda_types(torch.Tensor.type)
    torch.Tensor.cuda = torch.Tensor.pin_memory = _itself
    torch.Generator = _generator_on_the_cpu(torch.Generator)
    for name in _TYPES.split():
        setattr(torch.cuda, f"{name}Tensor", getattr(torch, f"{name}Tensor"))
    # Weights that were saved from a GPU, or are loaded onto one, stay where they were read.
    torch.serialization.register_package(0, _nothing, _stored_on_the_cpu)


def _without_cuda_types(convert: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `Tensor.type`, so that "torch.cuda.FloatTensor" means "torch.FloatTensor"."""

    @functools.wraps(convert)
    def converted(tensor: Any, dtype: Any = None, *given: Any, **named: Any) -> Any:
        dtype = dtype.replace(".cuda.", ".") if isinstance(dtype, str) else dtype
        return convert(tensor, dtype, *given, **named)

    return converted


def _generator_on_the_cpu(real: Any) -> type:
    """Make a class that stands for `torch.Generator`, and ignores the device that it is given."""

    class Redirected(type):
        def __call__(cls, device: Any = "cpu") -> Any:
            return real(_on_the_cpu(device))

        def __instancecheck__(cls, value: Any) -> bool:
            return isinstance(value, real)

    return Redirected("Generator", (), {"__module__": "torch"})


def _answer_for_the_gpu() -> None:
    """Say that there is no GPU, and let the calls that only look after one do nothing."""
    for backend in (torch.cuda, torch.mps):
        for name in _NOTHING_TO_DO.split():
            setattr(backend, name, _nothing)
        for name in _NO_MEMORY.split():
            setattr(backend, name, lambda *_, **__: 0)
    torch.cuda.get_device_name = lambda *_, **__: "CPU"
    torch.cuda.device.__enter__ = torch.cuda.device.__exit__ = _nothing
    for backend in (torch.cuda, torch.mps, torch.backends.mps):
        backend.is_available = lambda: False


def _load_batches_in_this_process() -> None:
    """Make each DataLoader do without worker processes. Its batches come in the same order."""
    loader = torch.utils.data.DataLoader
    set_up = loader.__init__

    @functools.wraps(set_up)
    def without_workers(self: Any, *given: Any, **named: Any) -> None:
        set_up(self, *given, **named)
        vars(self).update(num_workers=0, timeout=0, pin_memory=False, persistent_workers=False)

    def restore(self: Any, state: dict[str, Any]) -> None:
        # Another version of PyTorch may have stored it, without the attributes that this one has.
        vars(self).update(vars(loader([])), **state)
        vars(self).update(num_workers=0, timeout=0, pin_memory=False, persistent_workers=False)

    loader.__init__, loader.__setstate__ = without_workers, restore


def _stored_on_the_cpu(storage: Any, location: str) -> Any:
    return storage if _on_the_cpu(location) is not location else None


def _uncompiled(model: Any = None, **_: Any) -> Any:
    return _itself if model is None else model


def _seed_repeatably() -> int:
    number = surroundings.entropy(63)
    torch.default_generator.manual_seed(number)
    return number


def _itself(value: Any, *_: Any, **__: Any) -> Any:
    return value


def _nothing(*_: Any, **__: Any) -> None:
    return None
