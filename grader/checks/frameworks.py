"""Finds out whether an assignment uses PyTorch or JAX, without importing either."""

import re
from collections.abc import Iterable
from pathlib import Path

from grader.checks.layout import DATA_FOLDERS

# A notebook's lines are strings, so there a quotation mark comes first.
_IMPORTED = re.compile(
    r"""^[ \t"]*(?:import (?:[\w. ]+,)* *|from +(?=[\w.]+ +import))(torch|jax|flax|optax)\b""",
    re.MULTILINE,
)
_BUILT_ON_JAX = ("flax", "optax")


def imported_by(sources: Iterable[str]) -> list[str]:
    """List the frameworks that any of these scripts or notebooks import."""
    found = set()
    for source in sources:
        found.update(_IMPORTED.findall(source))
    if found.intersection(_BUILT_ON_JAX):
        found.add("jax")
    return sorted(found)


def used_in(folder: Path) -> list[str]:
    """List the frameworks that the checks or the stub in an assignment's folder import."""
    sources = []
    for path in (*folder.rglob("*.py"), *folder.glob("*.ipynb")):
        if path.is_file() and path.relative_to(folder).parts[0] not in DATA_FOLDERS:
            sources.append(path.read_text("utf-8", errors="replace"))
    return imported_by(sources)
