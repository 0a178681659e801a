"""A library rule with a misspelt name would never apply, and nobody would know."""

import importlib.util
import pkgutil
from collections.abc import Iterator

from grader.checks.assignment import Assignment
from grader.checks.task import LibraryRule


def problems(assignment: Assignment) -> Iterator[str]:
    for rule in assignment.every_library_rule:
        if "." in rule.name and _is_installed(rule):
            try:
                pkgutil.resolve_name(rule.name)
            except (ImportError, AttributeError):
                yield f"{rule.where}: there is no {rule.title}."


def warnings(assignment: Assignment) -> Iterator[str]:
    for rule in assignment.every_library_rule:
        if not _is_installed(rule):
            yield f"{rule.where}: {rule.title} is not installed, so its spelling is unchecked."


def _is_installed(rule: LibraryRule) -> bool:
    return importlib.util.find_spec(rule.name.partition(".")[0]) is not None
