"""Runs the `>>>` examples in a handout on the reference."""

import doctest
import importlib
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from grader.checks import course
from grader.checks.assignment import Assignment
from grader.checks.layout import Sources
from grader.checks.source import Code
from grader.files import write_new
from grader.submission.naming import dotted


def failing_examples(assignment: Assignment, reference: Sources) -> list[str]:
    """Return a message for each example that fails. They may import the reference's modules."""
    path = assignment.handout
    text = course.read_text(path).replace("```", "")
    complaints: list[str] = []
    if ">>>" not in text:
        return complaints
    with _importable(reference):
        try:
            names = _names(assignment, reference)
            examples = doctest.DocTestParser().get_doctest(text, names, path.name, str(path), 0)
        except Exception as error:
            return [f"The handout's examples cannot be run: {error}"]
        runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
        here = Path.cwd()
        os.chdir(assignment.folder)  # where data/ is, as it is for students
        try:
            runner.run(examples, out=complaints.append)
        finally:
            os.chdir(here)
    return [complaint.strip("*\n") for complaint in complaints]


def _names(assignment: Assignment, reference: Sources) -> dict[str, Any]:
    """Return what an example may use without an import: `np`, the script's names and the tasks."""
    names: dict[str, Any] = {"np": np}
    exec(compile(reference.get(assignment.stub.name, ""), "the reference", "exec"), names)
    code = Code(reference)
    homes = list(dict.fromkeys(filter(None, map(code.home, assignment.tasks))))
    uses = Counter(name for _, name in homes)
    wanted = {
        name: dotted(path.removeprefix(_root(reference, path)))
        for path, name in homes
        if name not in names and uses[name] == 1
    }
    for module in wanted.values():  # A circle of imports may have to be entered at a certain one.
        with suppress(ImportError):
            importlib.import_module(module)
    for name, module in wanted.items():
        names[name] = getattr(importlib.import_module(module), name)
    return names


def _root(modules: Sources, path: str) -> str:
    """Return the folder from which a module is imported: "src/" for src/kit/base.py, or else ""."""
    return "src/" if path.startswith("src/") and "src/__init__.py" not in modules else ""


@contextmanager
def _importable(modules: Sources) -> Iterator[None]:
    """Let this process import these modules for a while, in place of any others of their names."""
    names = [dotted(path.removeprefix(_root(modules, path))) for path in modules]
    tops = {name.partition(".")[0] for name in names} - sys.stdlib_module_names

    def take_out() -> dict[str, Any]:
        loaded = [name for name in sys.modules if name.partition(".")[0] in tops]
        return {name: sys.modules.pop(name) for name in loaded}

    with tempfile.TemporaryDirectory(prefix="grade-handout-") as folder:
        write_new(Path(folder), modules)
        others, search_path = take_out(), list(sys.path)
        sys.path[:0] = {os.path.join(folder, _root(modules, path)) for path in modules}
        try:
            yield
        finally:
            take_out()
            sys.modules.update(others)
            sys.path[:] = search_path
