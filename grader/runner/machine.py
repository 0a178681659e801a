"""The versions of the libraries on the grading machine, and the machine's own failures.

Such a failure is retried or reported, and never becomes a mark.
"""

import importlib
import os
import platform
import re
import sys
import time
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from grader.errors import GraderFault, trace
from grader.files import digest

if TYPE_CHECKING:  # The launcher imports this module, and must start quickly.
    from grader.runner.protocol import Resource

_PAUSES = (0, 0.5)  # seconds, before the second try and the third
_SHORT_OF: dict["Resource", str] = {
    "disk": "has no room for temporary files",
    "memory": "cannot give student code the memory that the assignment allows",
    "descriptors": "cannot open enough files at once",
    "threads": "cannot start enough threads",
}
T = TypeVar("T")
PYTHON = "python"
# Students import these whether or not an assignment does. By module, the name that pip knows.
USUAL_LIBRARIES = {
    "matplotlib": "matplotlib",
    "numpy": "numpy",
    "pandas": "pandas",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
}
# Their versions matter only to an assignment that uses them. By module, the libraries of each.
_FRAMEWORKS = {"torch": ["torch"], "jax": ["jax", "jaxlib"]}
# What only their GPU builds bring with them.
_FOR_A_GPU = re.compile(r"_?(nvidia|cuda|cusparselt|triton|jax_cuda\d+|jax_plugins)([-_.]|$)")
_OUR_OWN = ("grader", "assignments", "__main__")
Versions = dict[str, str]  # by PYTHON, or by the name that pip knows


class MachineFault(GraderFault):
    """The grading machine failed. Students may see the message, so it quotes none of their code."""


def short_of(resource: "Resource") -> MachineFault:
    """Make the MachineFault that says the machine is short of a resource, such as memory."""
    return MachineFault(f"The grading machine {_SHORT_OF[resource]}.")


def with_retries(action: Callable[[], T]) -> T:
    """Call `action` and return its result, trying up to twice more if it raises MachineFault."""
    for pause in _PAUSES:
        try:
            return action()
        except MachineFault as fault:
            trace(fault)
            time.sleep(pause)
    return action()


def versions(modules: Iterable[str] = ()) -> Versions:
    """Return the versions of Python, USUAL_LIBRARIES and the libraries that provide `modules`."""
    return versions_behind(["builtins", *USUAL_LIBRARIES, *modules])


def versions_behind(modules: Iterable[str]) -> Versions:
    """Return the versions of the libraries that provide `modules`, none of which is imported."""
    found = {}
    for module in modules:
        for part in _FRAMEWORKS.get(module.partition(".")[0], [module]):
            library = library_of(part)
            if library and (version := version_of(library)):
                found[library] = version
    return dict(sorted(found.items()))


def without_build(version: str) -> str:
    """Return a version without the name of its build: "2.13.0" for "2.13.0+cpu"."""
    return version.partition("+")[0]


def library_of(module: str) -> str | None:
    """Name the library that provides a module: PYTHON for a standard one, and None if unknown."""
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names:
        return PYTHON
    if top in _OUR_OWN:
        return None
    return USUAL_LIBRARIES.get(top) or _libraries_by_module().get(top)


def normalised(library: str) -> str:
    """Return a library's name as pip compares it: in lower case, with hyphens."""
    return re.sub(r"[-_.]+", "-", library).lower()


@cache
def _libraries_by_module() -> dict[str, str]:
    from importlib import metadata  # slow to import, and seldom needed

    providers = metadata.packages_distributions()
    return {
        module: normalised(names[0])
        for module, names in providers.items()
        if names[0] and names[0] != "numgrade"
    }


def forget() -> None:
    """Clear the cached list of installed libraries, so that newly installed ones are seen."""
    _libraries_by_module.cache_clear()
    importlib.invalidate_caches()


def version_of(library: str) -> str | None:
    """Return the installed version of a library or of PYTHON, or None if it is not installed."""
    from importlib import metadata

    if library == PYTHON:
        return platform.python_version()
    try:
        return without_build(metadata.version(library))
    except metadata.PackageNotFoundError:
        return None


def fingerprint(preload: Iterable[str] = ()) -> str:
    """Return a hash that changes whenever Python's version or the installed libraries change.

    It is made from file and folder names alone, since a .dist-info folder's name includes the
    library's version. CPU and GPU builds count as the same. The version of PyTorch or JAX counts
    only if it is in `preload`, the assignment's modules.
    """
    used = {module.partition(".")[0] for module in preload}
    unused = [name for module, names in _FRAMEWORKS.items() if module not in used for name in names]
    folders = [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    folders += filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    names = {platform.python_version()}
    for folder in filter(os.path.isdir, folders):
        for name in os.listdir(folder):
            if _is_a_library(folder, name) and not _FOR_A_GPU.match(name):
                library = name.partition("-")[0]
                names.add(
                    library if library in unused else re.sub(r"\+.*(?=\.dist-info)", "", name)
                )
    return digest({"": ascii(sorted(names)).encode()})


def _is_a_library(folder: str, name: str) -> bool:
    endings = (".dist-info", ".egg-info", ".egg-link", ".egg", ".pth", ".py", ".so", ".pyd")
    return name.endswith(endings) or os.path.isfile(os.path.join(folder, name, "__init__.py"))
