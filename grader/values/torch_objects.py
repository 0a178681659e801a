"""Stores a case's PyTorch objects, such as a model, its optimiser and a loader.

These refer to each other: an optimiser must update the very parameters that its model has. So each
object and each parameter gets a label, and a worker builds each label once in a call.

An object's structure is pickled, as `torch.save` would do. Only an author's objects are, and they
are unpickled only where the author's code may run. Its tensors and the author's own classes are
kept out of the pickle, and stored as any others are.
"""

import io
import pickle
import sys
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import numpy as np

from grader.values import tensors, tree
from grader.values.code import COURSE_PACKAGE, AuthorCode, Built, built
from grader.values.special import NotPlain

FORWARD = "forward"  # the method that calling an `nn.Module` runs


@dataclass(eq=False)
class TorchObject(AuthorCode):
    """A pickled PyTorch object. `source` names its class, and `names` has what it refers to."""

    pickled: bytes = b""
    shown: str = ""  # to students
    label: str = ""

    def parts(self) -> list[Any]:
        return [self.source, self.names, self.imports, self.pickled, self.shown, self.label]

    def build(self, so_far: Built) -> Any:
        if self.label in so_far:
            return so_far[self.label]
        made = _Unpickler(self.pickled, built(self.names["holds"], so_far)).load()
        if self.label:
            so_far[self.label] = made
        return made


def is_torch_object(value: Any) -> bool:
    """Say whether a value is an instance of one of PyTorch's classes, or of a subclass of one."""
    if isinstance(value, type | tuple) or tensors.framework_of(value):
        return False
    return any(base.__module__.partition(".")[0] == tensors.TORCH for base in type(value).__mro__)


def stored(value: Any, prefix: str | None = "") -> Any:
    """Return a value in which each tensor is a TensorData, and each PyTorch object a TorchObject.

    A value that holds neither is returned as it is. Every label begins with `prefix`. If that is
    None, the value shares nothing with any other, and gets no labels.
    """
    if sys.modules.keys().isdisjoint(tensors.FRAMEWORKS):
        return value
    return _Storing(prefix).store(value)


def is_trained(value: Any) -> bool:
    """Say whether an input holds a tensor that has `requires_grad`, as a model does."""
    for _, leaf in tree.leaves(value):
        if isinstance(leaf, tensors.TensorData) and leaf.requires_grad:
            return True
        if isinstance(leaf, TorchObject) and is_trained(leaf.names):
            return True
    return False


def state_of(value: Any) -> Any:
    """Return the `state_dict` of a model, an optimiser or the like, or else the value itself."""
    if hasattr(type(value), "state_dict") and is_torch_object(value):
        return value.state_dict()
    return value


class _Storing:
    """Converts the tensors and PyTorch objects of one value, each of them once."""

    def __init__(self, prefix: str | None) -> None:
        self._prefix = prefix
        self.converted: dict[int, tuple[Any, Any]] = {}  # Holding each keeps its id its own.

    def store(self, value: Any) -> Any:
        found = self._found_in(value)
        if not found:
            return value
        # An optimiser may come before its model, so the objects that others hold go first.
        for item in sorted(found, key=_holds_others):
            self.convert(item)
        return self._replaced(value)

    def convert(self, item: Any) -> Any:
        if id(item) not in self.converted:
            if tensors.framework_of(item):
                is_trained = getattr(item, "requires_grad", False)
                made: Any = tensors.data_of(item)
            else:
                is_trained, made = True, self._pickled(item)
            if is_trained and self._prefix is not None:
                made.label = f"{self._prefix}#{len(self.converted)}"
            self.converted[id(item)] = item, made
        return self.converted[id(item)][1]

    def _found_in(self, value: Any) -> list[Any]:
        if isinstance(value, dict | list | tuple):
            items = value.values() if isinstance(value, dict) else value
            return [found for item in items for found in self._found_in(item)]
        return [value] if tensors.framework_of(value) or is_torch_object(value) else []

    def _replaced(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._replaced(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            items = [self._replaced(item) for item in value]
            return items if isinstance(value, list) else tuple(items)
        return self.converted.get(id(value), (None, value))[1]

    def _pickled(self, item: Any) -> TorchObject:
        file = io.BytesIO()
        pickler = _Pickler(file, self)
        try:
            pickler.dump(item)
        except (pickle.PicklingError, TypeError, AttributeError, RuntimeError) as error:
            raise NotPlain(f"a {type(item).__name__} that cannot be copied ({error})") from None
        # A key's digest covers `names`. The pickle would change with PyTorch's version.
        names = {"holds": pickler.holds, "settings": sorted(pickler.settings)}
        return TorchObject(type(item).__name__, names, {}, file.getvalue(), _in_words(item))


def _in_words(item: Any) -> str:
    name = type(item).__name__
    if hasattr(item, "batch_sampler") and hasattr(item.dataset, "__len__"):
        return f"a {name} of {len(item.dataset)} examples, with batch_size={item.batch_size}"
    if hasattr(item, "param_groups"):  # An optimiser prints a dozen settings, most of them off.
        settings = [f"{key}={value}" for key, value in item.defaults.items() if value]
        return f"{name}({', '.join(settings)})"
    return f"an object of the class {name}" if " at 0x" in repr(item) else repr(item)


def _holds_others(item: Any) -> bool:
    return hasattr(item, "optimizer") or hasattr(item, "batch_sampler")


class _Pickler(pickle.Pickler):
    """Pickles one object, leaving out its tensors, the author's code, and objects stored before."""

    def __init__(self, file: io.BytesIO, storing: _Storing) -> None:
        super().__init__(file, protocol=4)
        self.holds: list[Any] = []
        self.settings: set[float] = set()  # such as a learning rate or a batch size
        self._storing = storing
        self._positions: dict[int, int] = {}

    def reducer_override(self, item: Any) -> Any:
        """Store only its own rows of a `Subset`, since the rest may be the held-out ones."""
        data = sys.modules[tensors.TORCH].utils.data
        if isinstance(item, data.DataLoader) and _leaves_rows_out(item):
            raise NotPlain(
                "a DataLoader whose sampler picks some of its rows. Students could read the "
                "others, so give it Subset(dataset, indices) in place of the sampler"
            )
        if type(item) is not data.Subset:
            return NotImplemented
        if type(item.dataset) is data.TensorDataset:
            rows = data.TensorDataset(*(t[list(item.indices)] for t in item.dataset.tensors))
        else:
            rows = [item[index] for index in range(len(item))]
        return data.Subset, (rows, list(range(len(item))))

    def persistent_id(self, item: Any) -> int | None:
        if type(item) in (int, float):
            self.settings.add(float(item))
        if id(item) not in self._positions:
            if tensors.framework_of(item) or id(item) in self._storing.converted:
                self.holds.append(self._storing.convert(item))
            elif _is_authors_code(item):
                self.holds.append(item)
            else:
                return None
            self._positions[id(item)] = len(self.holds) - 1
        return self._positions[id(item)]


def _leaves_rows_out(loader: Any) -> bool:
    """Say whether a loader reads a fixed list of rows that is not all of its data set."""
    batches = loader.batch_sampler
    sampler = loader.sampler if batches is None else getattr(batches, "sampler", batches)
    rows = tensors.as_arrays(getattr(sampler, "indices", sampler))
    if not isinstance(rows, list | tuple | range | np.ndarray):
        return False
    return len(np.unique(np.hstack([[], *rows]))) < len(loader.dataset)


def _is_authors_code(item: Any) -> bool:
    if not isinstance(item, type | FunctionType):
        return False
    return str(item.__module__).startswith((COURSE_PACKAGE, "__main__"))


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, holds: list[Any]) -> None:
        super().__init__(io.BytesIO(pickled))
        self._holds = holds

    def persistent_load(self, position: int) -> Any:
        return self._holds[position]
