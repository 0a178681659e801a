"""Proxies for the objects and classes that stay in the other worker.

A student's object must not be the one to say whether it equals the answer: it could always say yes.
So a proxy is compared, or its methods are given values, only if the test did the same with the
reference's object. Otherwise the object is first turned into plain data, or the operation fails.
"""

import hashlib
import operator
import pkgutil
import sys
import types
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, Protocol

import msgspec
import numpy as np

from grader.values.exact import is_a_data_type

_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_ARITHMETIC = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift".split()  # noqa: SIM905
OPERATORS = (*_COMPARISONS, *_ARITHMETIC, *(f"i{name}" for name in _ARITHMETIC))
# These say something of the object, and cannot learn what the test expects.
_FORWARDED = """
    len iter next repr str hash bool int float complex index abs neg pos invert round format dir
    getitem setitem delitem enter exit
""".split()  # noqa: SIM905
_UNNAMED_TYPES = {kind.__name__: kind for kind in vars(types).values() if isinstance(kind, type)}
_LINK = "_proxy_link"


class Description(msgspec.Struct, array_like=True):
    """A class in the other worker."""

    number: int
    module: str
    name: str
    bases: "list[Description]"
    doc: str | None


class Other(Protocol):
    """The other worker, as a proxy needs it."""

    classes: "Classes"

    def ask(self, operation: str, /, *arguments: Any, **keywords: Any) -> Any: ...

    def permits(self, use: str) -> bool: ...


class _Link(msgspec.Struct):
    other: Other
    number: int
    kind: Description | None = None
    takes_arguments: bool = True


class Proxy:
    """Stands for an object in the other worker. `make` adds the special methods that it has."""

    def __getattribute__(self, name: str) -> Any:
        link = _link(self)
        if name == "__class__":  # which `isinstance` goes by
            assert link.kind
            return link.other.classes.of_an_object(link.kind)
        if name in ("__array__", "__deepcopy__", "__copy__"):
            return object.__getattribute__(self, name)
        if name.startswith("__array_"):  # These would hand NumPy a pointer from another process.
            raise AttributeError(name)
        return _attribute(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        _link(self).other.ask("setattr", self, name, value)

    def __copy__(self) -> Any:
        return _link(self).other.ask("copy", self)

    def __deepcopy__(self, _: Any) -> Any:
        return _link(self).other.ask("deepcopy", self)


class _ClassProxy(type):
    """The metaclass of a class that stands for one in the other worker."""

    def __call__(cls, /, *arguments: Any, **keywords: Any) -> Any:
        return _link(cls).other.ask("call", cls, *arguments, **keywords)

    def __getattr__(cls, name: str) -> Any:
        if _LINK not in vars(cls) or name in ("__signature__", "_is_protocol"):
            raise AttributeError(name)
        return _link(cls).other.ask("getattr", cls, name)


class Classes:
    """Finds or makes the class that stands for each of the other worker's."""

    def __init__(self, other: Other) -> None:
        self._other = other
        self._made: dict[int, type] = {}

    def of_an_object(self, described: Description) -> type:
        """Return the class that an object's proxy claims, for `isinstance` and `type`."""
        return _imported(described) or self._proxy(described)

    def as_value(self, described: Description) -> type:
        """Return a class that was sent as a value, or raised.

        The test may call it, or go by it as an exception, and a library has classes that would make
        any test pass. So it is the real one only if it is harmless, or the reference sent it too.
        """
        real = _imported(described)
        if real and is_a_data_type(real):
            return real
        name = f"{described.module}:{described.name}"
        # It may be the answer to a question, and the public key lists these permits.
        use = f"class {hashlib.sha256(name.encode(errors='replace')).hexdigest()[:12]}"
        if described.module != "__main__" and self._other.permits(use):
            with suppress(ImportError, AttributeError, ValueError):
                found = real or pkgutil.resolve_name(name)
                if isinstance(found, type):
                    return found
        return self._proxy(described)

    def exception(self, described: Description, arguments: Any, text: str) -> BaseException:
        """Make the exception to raise in place of one that the other worker raised."""
        kind = self.as_value(described)
        if not issubclass(kind, BaseException):
            return RuntimeError(text)
        error: BaseException = kind.__new__(kind)
        error.args = arguments if type(arguments) is tuple else (text,)
        if isinstance(kind, _ClassProxy):
            vars(error)["_text"] = text
        elif kind.__module__ == "builtins":  # Some make their text from what they are given here.
            with suppress(TypeError):
                kind.__init__(error, *error.args)
        return error

    def _proxy(self, described: Description) -> type:
        if described.number not in self._made:
            bases = []
            for base in described.bases:
                found = self.of_an_object(base)
                bases.append(self.as_value(base) if issubclass(found, BaseException) else found)
            try:
                made = _class_like(described, bases)
            except Exception:  # Not every class can be derived from.
                made = _class_like(described, [])
            setattr(made, _LINK, _Link(self._other, described.number))
            self._made[described.number] = made
        return self._made[described.number]


def make(other: Other, number: int, kind: Description, special: list[str]) -> Proxy:
    """Make the proxy for an object that has these special methods."""
    proxy: Proxy = object.__new__(_proxy_class(frozenset(special)))
    object.__setattr__(proxy, _LINK, _Link(other, number, kind))
    return proxy


def special_methods(kind: type) -> list[str]:
    """List the special methods that a class has, of those that a proxy can forward."""
    return [name for name in _METHODS if any(vars(base).get(name) for base in kind.__mro__)]


def number_of(value: Any) -> int | None:
    """Return the number by which the other worker knows what a proxy stands for, or else None."""
    if issubclass(type(value), Proxy):
        return _link(value).number
    if issubclass(type(value), _ClassProxy) and _LINK in vars(value):
        return _link(value).number
    return None


def type_of(value: Any) -> type:
    """Return `type(value)`, or for a proxy, the type of what it stands for."""
    kind: type = value.__class__ if issubclass(type(value), Proxy) else type(value)
    return kind


def _link(proxy: Any) -> _Link:
    is_a_class = issubclass(type(proxy), type)
    link: _Link = vars(proxy)[_LINK] if is_a_class else object.__getattribute__(proxy, _LINK)
    return link


def _imported(described: Description) -> type | None:
    """Return a library's class, if this worker has imported the library too."""
    if described.module == "builtins" and described.name in _UNNAMED_TYPES:
        return _UNNAMED_TYPES[described.name]
    found: Any = None if described.module == "__main__" else sys.modules.get(described.module)
    for name in described.name.split("."):
        found = getattr(found, "__dict__", {}).get(name)
    return found if isinstance(found, type) else None


def _class_like(described: Description, bases: list[type]) -> type:
    metaclasses = [kind for kind in dict.fromkeys(map(type, bases)) if kind is not type]
    if not any(issubclass(kind, _ClassProxy) for kind in metaclasses):
        metaclasses.insert(0, _ClassProxy)
    metaclass = metaclasses[0] if len(metaclasses) == 1 else type("type", tuple(metaclasses), {})
    body = {
        "__module__": described.module,
        "__qualname__": described.name,
        "__doc__": described.doc,
        "__str__": lambda self: vars(self).get("_text", ""),  # Only exceptions have instances.
    }
    made: type = metaclass(described.name.rpartition(".")[2], tuple(bases), body)
    return made


@cache
def _proxy_class(special: frozenset[str]) -> type:
    methods: dict[str, Any] = {name: _METHODS[name] for name in special if name in _METHODS}
    if "__hash__" not in special:
        methods["__hash__"] = None
    return type("Proxy", (Proxy,), methods)


def _as_data(proxy: Any) -> Any:
    """Return a copy of the object as plain data, or NotImplemented if it has no such form."""
    data = _link(proxy).other.ask("as_data", proxy)
    return data if number_of(data) is None else NotImplemented


def _attribute(proxy: Any, name: str) -> Any:
    other = _link(proxy).other
    if other.permits(f"attribute {name}"):
        value, takes_arguments = other.ask("getattr", proxy, name), True
    elif hasattr(data := _as_data(proxy), name) and data is not NotImplemented:
        return getattr(data, name)
    else:
        value, takes_arguments = other.ask("getattr", proxy, name), False
    if number_of(value) is not None:
        _link(value).takes_arguments = takes_arguments
    return value


def _call(proxy: Any, /, *arguments: Any, **keywords: Any) -> Any:
    link = _link(proxy)
    if (arguments or keywords) and not link.takes_arguments:
        raise TypeError("this is not the type of value that the test needs")
    return link.other.ask("call", proxy, *arguments, **keywords)


def _contains(proxy: Any, item: Any) -> bool:
    other = _link(proxy).other
    if other.permits("operator contains"):
        return bool(other.ask("contains", proxy, item))
    data = _as_data(proxy)
    return item in (list(proxy) if data is NotImplemented else data)


def _array(proxy: Any, dtype: Any = None, copy: Any = None) -> Any:
    data = _as_data(proxy)
    if data is NotImplemented:
        raise TypeError("this is not the type of value that the test needs")
    return np.asarray(data, dtype)


def _forwarded(operation: str) -> Callable[..., Any]:
    def method(proxy: Any, *arguments: Any) -> Any:
        return _link(proxy).other.ask(operation, proxy, *arguments)

    return method


def _operator(name: str, *, is_reflected: bool = False) -> Callable[..., Any]:
    def method(proxy: Any, operand: Any) -> Any:
        other = _link(proxy).other
        if operand is None or operand is ...:
            return NotImplemented
        if other.permits(f"operator {name}"):
            return other.ask(name, *([operand, proxy] if is_reflected else [proxy, operand]))
        data = _as_data(proxy)
        if data is NotImplemented:
            return data
        apply = getattr(operator, f"__{name}__")
        return apply(operand, data) if is_reflected else apply(data, operand)

    return method


_METHODS: dict[str, Callable[..., Any]] = {
    **{f"__{name}__": _forwarded(name) for name in _FORWARDED},
    **{f"__{name}__": _operator(name) for name in OPERATORS},
    **{f"__r{name}__": _operator(name, is_reflected=True) for name in _ARITHMETIC},
    "__call__": _call,
    "__contains__": _contains,
    "__array__": _array,
}
