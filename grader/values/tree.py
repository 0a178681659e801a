"""Walks through nested lists, tuples and dicts. A leaf is any other value inside them."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

Path = tuple[Any, ...]  # the keys and positions that lead to a leaf
_MOST_CHARACTERS = 60


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Yield each value inside nested lists, tuples and dicts, with the keys that lead to it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, (*path, key))
    elif isinstance(value, list | tuple):
        for position, item in enumerate(value):
            yield from leaves(item, (*path, position))
    else:
        yield path, value


def mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """Return a copy of nested lists, tuples and dicts, with `change` applied to each leaf."""
    if isinstance(value, dict):
        return {key: mapped(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [mapped(item, change) for item in value]
    if isinstance(value, tuple):
        return tuple(mapped(item, change) for item in value)
    return change(value)


def replaced(value: Any, path: Path, leaf: Any) -> Any:
    """Return a copy of a nested value, in which the item at `path` is `leaf`."""
    if not path:
        return leaf
    copy: Any = dict(value) if isinstance(value, dict) else list(value)
    copy[path[0]] = replaced(value[path[0]], path[1:], leaf)
    return tuple(copy) if isinstance(value, tuple) else copy


def quoted(text: str) -> str:
    """Return text as a Python string literal, in double quotes unless it contains any."""
    written = repr(str(text))
    return written if '"' in text else f'"{written[1:-1]}"'


def key_name(key: Any) -> str:
    """Format a dict key or a table label as it would be typed in `value[...]`.

    For example, a string gets quotes. A very long key is cut short.
    """
    if isinstance(key, np.generic):
        key = key.item()
    if isinstance(key, tuple):
        inside = ", ".join(map(key_name, key[:8]))
        return f"({inside},)" if len(key) == 1 else f"({inside})"
    if isinstance(key, str):
        return quoted(key[:_MOST_CHARACTERS])
    return str(key)[:_MOST_CHARACTERS]


def path_name(name: str, path: Path) -> str:
    """Return the expression that reaches a nested item, such as `grads["W"][0]`."""
    return name + "".join(f"[{key_name(key)}]" for key in path)
