"""Checks a student's result against the shape or type that its task declares.

Such a declaration is called a kind: `(3,)`, `int`, `list[str]` and `{"W": (2, 2)}` are all kinds.
"""

import types
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.reason import Reason, because
from grader.values import tables
from grader.values.arrays import Lengths, as_array, in_shape, is_finite, objects, real_if_possible
from grader.values.show import brief, entry_name, in_words, shape_in_words, type_in_words
from grader.values.special import Opaque
from grader.values.tensors import FRAMEWORKS
from grader.values.tree import key_name, leaves, path_name

Kind = Any  # a shape, a type, an ArrayOf, or a dict or a list of kinds
_ENTRIES = {float: "numbers", int: "integers", bool: "booleans", str: "strings", Any: "values"}
_TYPES = (str, bytes, int, float, bool, complex, list, tuple, set, frozenset, dict, np.ndarray)
_SCALARS = (int, float, bool, complex, str)


@dataclass(frozen=True)
class ArrayOf:
    """A declaration that a result is an array of `int`, `bool`, `str`, `Any` or `float`.

    `ArrayOf(float)` allows NaN and infinity, which a plain shape such as `(3,)` does not.
    """

    entries: Any
    shape: int | Lengths = (None,)


@dataclass(eq=False)
class Misfit(Exception):
    """Raised when a value does not have the shape or type that its task declares."""

    reason: Reason
    got: Any = None
    well_shaped: bool = False  # but not finite


def fit(value: Any, kind: Kind, name: str) -> Any:
    """Convert a value to the declared shape or type `kind`, or raise Misfit if that is impossible.

    `name` is what the message calls the value.
    """
    if isinstance(kind, tuple):
        return _numbers(value, kind, name)
    if isinstance(kind, ArrayOf):
        return _array_of(value, kind, name)
    if isinstance(kind, dict):
        return _keyed(value, kind, name)
    if isinstance(kind, list):
        items = _of_type(value, Sequence, name)
        return _each(items, kind, name)
    if _is_union(kind):
        return _either(value, kind, name)
    if origin := typing.get_origin(kind):
        return _generic(_of_type(value, origin, name), typing.get_args(kind), name)
    if _is_a_tensor_class(kind):
        kind = np.ndarray
    value = value if kind is Any else _of_type(value, kind, name)
    for path, leaf in leaves(value):
        if isinstance(leaf, Opaque):
            raise Misfit(
                because("not_data", name=path_name(name, path), actual_text=in_words(leaf))
            )
    return value


def is_kind(kind: Kind) -> bool:
    """Say whether `kind` validly declares a result's shape or type, as `(3,)` and `int` do."""
    if isinstance(kind, tuple):
        return all(length is None or isinstance(length, int | np.integer) for length in kind)
    if isinstance(kind, ArrayOf):
        return kind.entries in _ENTRIES and is_kind(_lengths(kind))
    if isinstance(kind, dict | list):
        return all(map(is_kind, kind.values() if isinstance(kind, dict) else kind))
    if origin := typing.get_origin(kind):
        inner = [argument for argument in typing.get_args(kind) if argument is not ...]
        return (_is_union(kind) or is_kind(origin)) and all(map(is_kind, inner))
    if kind is None or kind is Any or kind in (types.NoneType, Sequence, Mapping, *_TYPES):
        return True
    is_a_table_class = isinstance(kind, type) and kind.__name__ in ("DataFrame", "Series")
    return is_a_table_class or _is_a_tensor_class(kind)


def _is_a_tensor_class(kind: Kind) -> bool:
    """Say whether a kind is `torch.Tensor` or `jax.Array`, either of which means any array."""
    return (
        isinstance(kind, type)
        and kind.__module__.partition(".")[0] in FRAMEWORKS
        and (kind.__name__ in ("Tensor", "Array"))
    )


def allows_none(kind: Kind) -> bool:
    """Say whether `kind`, a result's declared shape or type, allows the result to be None."""
    return kind in (None, Any) or (_is_union(kind) and types.NoneType in typing.get_args(kind))


def is_fixed(kind: Kind) -> bool:
    """Say whether the declared type `kind` is an array shape with every length given.

    That is so for (3, 2), but not for (None, 2) or `int`.
    """
    return isinstance(kind, tuple) and None not in kind


def kind_in_words(kind: Kind) -> str:
    """Describe a declared shape or type to a student, such as "an array of integers"."""
    if isinstance(kind, tuple):
        return shape_in_words(kind)
    if isinstance(kind, ArrayOf):
        return f"an array of {_ENTRIES[kind.entries]}"
    if _is_union(kind):
        return " or ".join(map(kind_in_words, typing.get_args(kind)))
    if isinstance(kind, dict | list):
        kind = type(kind)
    kind = typing.get_origin(kind) or kind
    if kind is None or kind is types.NoneType:
        return "None"
    known = {Sequence: "a list", Mapping: "a dict", np.ndarray: "an array"}
    return known.get(kind) or type_in_words(kind.__name__)


def wrong_type(name: str, kind: Kind, actual: str) -> Reason:
    """Make the reason for a value, called `name`, that is not of its declared shape or type `kind`.

    `actual` describes in words what the value is instead, such as "a string".
    """
    return because("wrong_type", name=name, expected_text=kind_in_words(kind), actual_text=actual)


def other_keys(actual: Any, expected: Any, noun: str = "key") -> Reason | None:
    """Compare two sets of dict keys or table labels, and return a Reason if they differ.

    The Reason names one key that is missing from `actual`, or else one that is extra. `noun` is the
    word for a key in the message, such as "key" or "column".
    """
    if missing := [key for key in expected if key not in actual]:
        has = ", ".join(map(key_name, list(actual)[:8])) or "none"
        return because("missing_key", noun=noun, expected=key_name(missing[0]), actual=has)
    if extra := [key for key in actual if key not in expected]:
        return because("extra_key", noun=noun, actual=key_name(extra[0]))
    return None


def _is_union(kind: Kind) -> bool:
    origin: object = typing.get_origin(kind)
    return origin in (types.UnionType, typing.Union)


def _lengths(kind: ArrayOf) -> Lengths:
    return kind.shape if isinstance(kind.shape, tuple) else (kind.shape,)


def _other_type(value: Any, kind: Kind, name: str) -> Misfit:
    return Misfit(wrong_type(name, kind, in_words(value)), value)


def _numbers(value: Any, shape: Lengths, name: str) -> Any:
    """Convert a value to a finite array of floats in this shape, or raise Misfit.

    `name` is what the message calls the value.
    """
    array = as_array(value)
    if array is None and isinstance(value, list | tuple):
        raise Misfit(because("not_numbers", name=name, expected_text=shape_in_words(shape)))
    if array is None:
        raise Misfit(wrong_type(name, shape, in_words(value)))
    shaped = array if array.shape == shape else _shaped(array, shape, name)
    if not is_finite(shaped):
        found = "nan" if np.isnan(shaped).any() else "inf"
        raise Misfit(because("not_finite", name=name, value=found), shaped, well_shaped=True)
    return shaped


def _shaped(array: Any, shape: Lengths, name: str) -> Any:
    shaped = in_shape(array, shape)
    if shaped is None:
        theirs = shape_in_words(array.shape)
        if not array.shape and array.dtype.kind == "O":
            theirs = in_words(array.item())
        ours = shape_in_words(shape)
        raise Misfit(
            because("wrong_shape", name=name, expected_text=ours, actual_text=theirs), array
        )
    return shaped


def _array_of(value: Any, kind: ArrayOf, name: str) -> Any:
    if isinstance(value, dict | set | frozenset | Opaque) or value is None:
        raise _other_type(value, kind, name)
    try:
        array = np.array(value, dtype=object)
    except ValueError:  # Its rows differ in shape.
        array = objects(value)
    array = _shaped(array, _lengths(kind), name)
    entries = objects(array.ravel())
    for position, entry in enumerate(entries):
        if type(entry) is not kind.entries:
            where = entry_name(name, tuple(map(int, np.unravel_index(position, array.shape))))
            try:
                entries[position] = fit(entry, kind.entries, where)
            except Misfit as misfit:
                raise Misfit(misfit.reason, array) from None
    try:
        return entries.astype(object if kind.entries is Any else kind.entries).reshape(array.shape)
    except OverflowError:
        return entries.reshape(array.shape)


def _keyed(value: Any, kinds: dict[Any, Kind], name: str) -> dict[Any, Any]:
    """Convert each item of the dict `value` to the shape or type that `kinds` gives for its key.

    Raise Misfit unless `value` has exactly the same keys as `kinds`. `name` is the dict's name in
    the error message.
    """
    value = _of_type(value, dict, name)
    if how := other_keys(value, kinds):
        raise Misfit(because("wrong_keys", name=name, how=how), value)
    return {key: _within(value, key, kind, name) for key, kind in kinds.items()}


def _within(whole: Any, key: Any, kind: Kind, name: str) -> Any:
    """Return `whole[key]`, converted to the declared shape or type `kind`.

    If it cannot be converted, raise Misfit, with all of `whole` attached as the faulty value.
    `name` is the name of `whole` in the error message.
    """
    try:
        return fit(whole[key], kind, path_name(name, (key,)))
    except Misfit as misfit:
        raise Misfit(misfit.reason, whole) from None


def _each(items: Any, kinds: Sequence[Kind], name: str) -> Any:
    """Convert each item of a list or tuple to the shape or type at the same position in `kinds`.

    Raise Misfit, calling the sequence `name`, if the lengths differ or an item cannot be converted.
    """
    if len(items) != len(kinds):
        raise Misfit(
            because("wrong_count", name=name, expected=len(kinds), actual=len(items)), items
        )
    return type(items)(_within(items, i, kind, name) for i, kind in enumerate(kinds))


def _either(value: Any, kind: Kind, name: str) -> Any:
    """Convert a value to the first type that it fits in the union `kind`, such as `int | None`.

    The type that the value already has is tried first. Raise Misfit if no type fits.
    """
    options = sorted(typing.get_args(kind), key=lambda option: type(value) is not option)
    for option in options:
        try:
            return fit(value, option, name)
        except Misfit as misfit:
            if type(value) is typing.get_origin(option):
                raise misfit
    raise _other_type(value, kind, name)


def _generic(value: Any, inner: tuple[Kind, ...], name: str) -> Any:
    """Convert the items of a collection to their declared types.

    `inner` holds the declaration's type arguments, such as `(str,)` for `list[str]`.
    """
    if not inner:
        return value
    if isinstance(value, dict):
        keys = [fit(key, inner[0], f"each key of {name}") for key in value]
        return dict(zip(keys, (_within(value, k, inner[-1], name) for k in value), strict=True))
    if isinstance(value, set | frozenset):
        return type(value)(fit(item, inner[0], f"each item of {name}") for item in value)
    is_any_length = not isinstance(value, tuple) or inner[-1] is ...
    item_kinds = [inner[0]] * len(value) if is_any_length else inner
    return _each(value, item_kinds, name)


def _of_type(value: Any, kind: Any, name: str) -> Any:
    if kind in _SCALARS:
        return _scalar(value, kind, name)
    if kind is Sequence:
        if isinstance(value, list | tuple):
            return list(value)
        if (isinstance(value, np.ndarray) or tables.is_table(value)) and value.ndim:
            rows = np.asarray(value)
            return rows.tolist() if value.ndim == 1 else list(rows)
    elif isinstance(value, types.NoneType if kind is None else kind):
        return value
    raise _other_type(value, kind, name)


def _scalar(value: Any, kind: Any, name: str) -> Any:
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        value = value.item()
    if isinstance(value, complex) and kind is not complex:
        value = real_if_possible(np.array(value)).item()
    if isinstance(value, kind) and not (isinstance(value, bool) and kind is int):
        return value
    if kind is str or not isinstance(value, int | float):
        raise _other_type(value, kind, name)
    try:
        if kind in (float, complex) or kind(value) == value:
            return kind(value)
    except (ValueError, OverflowError):
        pass
    raise Misfit(wrong_type(name, kind, brief(value)), value)
