"""Decides whether another version of Python, or of a library, may explain an error.

Two things count. One is a known change, whoever has which version: a student may have any.
The other is an error from a library whose version is not the author's, or not the student's.
Coursework's usual libraries have been compared release by release, so a name that none of
their releases has is a plain mistake.
"""

import builtins
import re
from collections.abc import Collection, Iterable
from functools import cache

from grader.grading import api_changes
from grader.runner import machine
from grader.runner.machine import PYTHON, Versions
from grader.runner.protocol import ErrorOrigin, Raised
from grader.submission.newer_syntax import NEEDS_PYTHON

_KEYWORD = (
    re.compile(r"(?P<function>[\w.]+)\(\) got an unexpected keyword argument '(?P<name>\w+)'"),
    re.compile(r"'(?P<name>\w+)' is an invalid keyword argument for (?P<function>\w+)"),
)
_WRONG_ARGUMENTS = re.compile(r"([\w.]+)\(\) (?:got |takes |missing )")
_SAYS_SO = re.compile(r"(?:was|been|is) (?:removed|deprecated)|no longer (?:supported|available)")
# Changes of behaviour, which no list of names shows.
_CHANGED_BEHAVIOUR = {
    "numpy": r"removed from the ndarray class|Unable to avoid copy|Python integer \S+ out of bounds"
    r"|input arrays must be .*3-dim",
    "scipy": r"'x0' must only have one dimension",
    "pandas": r"Invalid value .* for dtype|Invalid frequency|(destination|array) is read-only",
    "scikit-learn": r"parameter of .* Got '(none|log|auto|mse|mae|ls|squared_loss|full)' instead",
}
# The list of changes has no modules. These are a library's own that have come or gone.
_CHANGED_MODULES = {
    "numpy": "array_api char compat core distutils doc dtypes dual exceptions matlib numarray "
    "oldnumeric rec strings typing",
    "scipy": "datasets differentiate fft fftpack lib misc odr weave",
    "sklearn": "callback cross_validation experimental frozen grid_search hmm inspection lda "
    "learning_curve qda",
}
_PYTHON_2_NAMES = """
apply basestring buffer cmp coerce execfile file intern long raw_input reduce reload unichr unicode
xrange decode func_name has_key im_func iteritems iterkeys itervalues message next viewitems
viewkeys viewvalues xreadlines
"""
# Students seldom have the author's release of these, and most of their errors are plain mistakes.
# So only a name or a keyword that is missing counts, or an error that speaks of a change.
_DEEP = ("torch", "jax", "jaxlib")
# No release accepts these.
_PLAIN_MISTAKE = re.compile(
    r"shape|dimension|broadcast|not aligned|[Ll]ength|truth value|valid function"
)


def library_behind(
    raised: Raised, used: Collection[str], elsewhere: Iterable[Versions], own: Collection[str]
) -> str | None:
    """Return the name of the library whose version here may have caused the exception `raised`.

    Return the constant `PYTHON` if Python's own version may be the cause, or None if no version
    seems to be. `used` lists the libraries that the function uses, and `own` lists the names that
    the student defines. `elsewhere` holds the versions on the author's and the student's machines.
    """
    others = list(elsewhere)
    if raised.type == "SyntaxError" and NEEDS_PYTHON.match(raised.message):
        return PYTHON
    has_python_2 = any(_release(versions.get(PYTHON, "3"))[0] == 2 for versions in others)
    if has_python_2 and _may_work_in_python_2(raised):
        return PYTHON
    if library := _with_known_change(raised, used):
        return library
    if raised.origin:
        library = machine.library_of(raised.origin.module)
        if library and _may_have_changed(library, raised, raised.origin, others):
            return library
    call = _WRONG_ARGUMENTS.match(raised.message)
    if call and raised.frames and call[1].partition(".")[0] not in {*own, *dir(builtins)}:
        # Python does not say whose function it was.
        for library in sorted(used):
            if library in _DEEP and not _KEYWORD[0].match(raised.message):
                continue
            if _differing(library, others) and not _was_compared(library, others):
                return library
    return None


def has_another_major(library: str, others: list[Versions]) -> bool:
    """Say whether a library's major version differs between this machine and any of `others`.

    `others` holds the library versions on the author's machine and on the student's.
    """
    major = _release(machine.version_of(library) or "")[:1]
    return any(release[:1] != major for release in _differing(library, others))


def took_arrays_for_numbers(others: list[Versions]) -> bool:
    """Say whether NumPy is 2.4 or later here, but older on the author's or student's machine.

    Code can then work there and fail here, since only older releases accept a one-entry array as a
    number. `others` holds the library versions on those two machines.
    """
    here = _release(machine.version_of("numpy") or "")
    return any(release < (2, 4) <= here for release in _differing("numpy", others))


def has_changed(library: str, name: str) -> bool:
    """Say whether `name` exists in only some releases of a library.

    `name` is an attribute, written `owner.attribute`, or a keyword, written `function(keyword)`.
    """
    return name in _changed_names(library)


@cache
def _changed_names(library: str) -> frozenset[str]:
    return frozenset(api_changes.CHANGED.get(_short_name(library), "").split())


def _short_name(library: str) -> str:
    """Return the name under which a library is imported, such as sklearn for scikit-learn."""
    modules = {name: module for module, name in machine.USUAL_LIBRARIES.items()}
    return modules.get(library, library)


def _may_work_in_python_2(raised: Raised) -> bool:
    """Say whether code that raised this error might work in Python 2.

    Python 2 differs in so many ways that the answer is usually yes. For a missing name or
    attribute, it is yes only if Python 2 is likely to have had that name, as with `xrange`.
    """
    origin = raised.origin
    if raised.type == "NameError":
        return raised.name in _PYTHON_2_NAMES.split()
    if not (origin and origin.lacks == "attribute"):
        return True
    if machine.library_of(origin.module) != PYTHON:
        return False
    # `range`, `map` and the like gave lists, and many standard modules have lost names.
    is_in_a_module = origin.owner == origin.module
    return is_in_a_module or origin.name in [*_PYTHON_2_NAMES.split(), *dir(list)]


def _with_known_change(raised: Raised, used: Collection[str]) -> str | None:
    """Return the name of a library whose version may have caused the error `raised`, or None.

    The error is compared with known changes between versions of Python, and of the libraries in
    `used`, which are those that the student's code uses.
    """
    if raised.type == "NameError" and has_changed(PYTHON, f"builtins.{raised.name}"):
        return PYTHON
    keyword = _KEYWORD[0].match(raised.message) or _KEYWORD[1].match(raised.message)
    if keyword:
        function = keyword["function"].removesuffix(".__init__").rpartition(".")[2]
        # As in `sum(x, axis=0)`, where Python's own function is called by mistake.
        libraries = [PYTHON] if hasattr(builtins, keyword["function"]) else sorted(used)
        for library in libraries:
            if has_changed(library, f"{function}({keyword['name']})"):
                return library
    for library, words in _CHANGED_BEHAVIOUR.items():
        if library in used and re.search(words, raised.message):
            return library
    return None


def _may_have_changed(
    library: str, raised: Raised, origin: ErrorOrigin, others: list[Versions]
) -> bool:
    """Say whether an error from a library could be due to the version that is installed here.

    `others` are the library versions on the author's and the student's machines.
    """
    if origin.old_habit or has_changed(library, f"{origin.owner}.{origin.name}"):
        return True
    if _SAYS_SO.search(raised.message):
        return True
    if origin.lacks == "submodule":
        if origin.module in _CHANGED_MODULES and _was_compared(library, others):
            return origin.name in _CHANGED_MODULES[origin.module].split()
        return not origin.is_like_another
    if not _differing(library, others):
        return False
    is_in_a_module = bool(origin.lacks) and origin.owner == origin.module
    if _short_name(library) not in api_changes.RELEASES:
        return library not in _DEEP or (is_in_a_module and not origin.is_like_another)
    if origin.lacks:
        is_known = origin.owner in api_changes.OWNERS.split() and _was_compared(library, others)
        return is_in_a_module and not (is_known or origin.is_like_another)
    if raised.type == "InvalidParameterError":  # scikit-learn's choices change with each release.
        return True
    if _PLAIN_MISTAKE.search(raised.message) or raised.type == "KeyError":
        return False
    return has_another_major(library, others)


def _differing(library: str, others: list[Versions]) -> list[tuple[int, ...]]:
    """List the library's `(major, minor)` versions in `others` that differ from this machine's."""
    here = _release(machine.version_of(library) or "")
    releases = [_release(versions[library]) for versions in others if library in versions]
    return [release for release in releases if release != here]


def _was_compared(library: str, others: list[Versions]) -> bool:
    """Say whether the grader's list of API changes goes up to the newest `library` in use.

    The versions in use are this machine's and those in `others`, which are from the author's and
    the student's machines. Return False if the list does not cover the library at all.
    """
    compared = api_changes.RELEASES.get(_short_name(library))
    if compared is None:
        return False
    involved = [_release(machine.version_of(library) or ""), *_differing(library, others)]
    return max(involved) <= max(map(_release, compared.split()))


def _release(version: str) -> tuple[int, ...]:
    """Return the major and minor numbers of a version, such as (2, 4) for "2.4.6"."""
    return tuple(int(number) for number in re.findall(r"\d+", version)[:2])
