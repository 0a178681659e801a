"""An author's rule about a library, or about one of its functions."""

import builtins

import msgspec

from grader.authoring.source import authors_line
from grader.errors import Slip

_NICKNAMES = {
    "np": "numpy",
    "pd": "pandas",
    "plt": "matplotlib.pyplot",
    "scikit-learn": "sklearn",
    "tf": "tensorflow",
}


class LibraryRule(msgspec.Struct, frozen=True):
    name: str  # in full, such as numpy.linalg.inv or builtins.sorted
    is_forbidden: bool  # or else only flagged
    where: str

    @property
    def title(self) -> str:
        return self.name.removeprefix("builtins.")


def declare_rules(names: tuple[str, ...], *, is_forbidden: bool) -> list[LibraryRule]:
    example = 'such as "sklearn" or "numpy.linalg.inv"'
    if not names or not all(isinstance(name, str) for name in names):
        raise Slip(f"give each library or function as a string, {example}")
    rules = []
    for name in names:
        first, dot, rest = name.partition(".")
        if first in _NICKNAMES:
            raise Slip(f'write "{_NICKNAMES[first]}{dot}{rest}", as it is imported')
        if not all(part.isidentifier() for part in name.split(".")):
            raise Slip(f"{name!r} is not a name that can be imported, {example}")
        in_full = f"builtins.{name}" if hasattr(builtins, first) else name
        rules.append(LibraryRule(in_full, is_forbidden, authors_line()))
    return rules
