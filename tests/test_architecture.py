"""The rules that the architecture page states."""

import ast
import dataclasses
import re

import pytest

from grader.grading.feedback import advice
from grader.grading.marking import verdict
from tests.support import ROOT

# Each may import from itself and from those before it.
ORDER = """
    version errors files stored doubt plot result values worker submission runner authoring course
    private_checks solutions key answers marking feedback grading keymaking report replay lms
    similarity review batch canvas validation publish api cli __init__ __main__
""".split()  # noqa: SIM905
SOURCES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in sorted((ROOT / "grader").rglob("*.py"))
}


def imported(path, source):
    """The dotted names that a file of the package imports, however it spells them."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = path.split("/")[: -node.level] if node.level else []
            start = [*package, *filter(None, [node.module])]
            names.update(".".join([*start, alias.name]) for alias in node.names)
    return {name for name in names if name.split(".")[0] == "grader"}


def backward_imports(path, source):
    own = ORDER.index(path.split("/")[1].removesuffix(".py"))
    allowed = ORDER[: own + 1]
    return [
        name for name in imported(path, source) if f"{name}.__init__".split(".")[1] not in allowed
    ]


def test_imports_flow_one_way():
    found = {path: backward_imports(path, source) for path, source in SOURCES.items()}
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "line",
    [
        "import grader.feedback",
        "import os, grader.feedback.advice as advice",
        "import grader",
        "from grader import feedback",
        "from grader import Assignment",
        "from grader.feedback.advice import Advice",
        "from ..feedback import advice",
        "def late():\n    import grader.cli",
    ],
)
def test_every_spelling_of_a_backward_import_is_seen(line):
    assert backward_imports("grader/grading/marking/public.py", line)


def test_only_the_runner_talks_to_workers():
    doors = ("grader.runner.supervisor.Supervisor", "grader.runner.protocol.Call")
    users = {path for path, source in SOURCES.items() if imported(path, source) & set(doors)}
    assert users == {
        "grader/runner/confinement.py",
        "grader/runner/runner.py",
        "grader/runner/supervisor.py",
        "grader/runner/worker/serve.py",
    }


def test_the_package_knows_no_courses_names():
    """Help and docstrings may give ex2 as an example."""
    for path, source in SOURCES.items():
        code = re.sub(r'(?s)""".*?"""|#[^\n]*|such as[^"]*', "", source)
        assert not re.search(r"\bex\d|[Ee]xercise|_reg\b|sigmoid", code), path


def test_verdicts_are_frozen_and_advice_holds_no_mark():
    for record in (verdict.Verdict, verdict.Attempt, verdict.CheckVerdict, verdict.Screening):
        assert record.__dataclass_params__.frozen
    for record in (advice.Advice, advice.Explanation):
        assert {field.name for field in dataclasses.fields(record)}.isdisjoint({"score", "status"})


def test_the_page_names_every_package_and_only_files_that_exist():
    page = (ROOT / "docs/contributor/architecture.md").read_text("utf-8")
    packages = {path.parent.name for path in (ROOT / "grader").glob("*/__init__.py")}
    assert [name for name in packages if f"`{name}/`" not in page] == []
    files = re.findall(r"`(\w+/[\w/]+\.py)`", page)
    assert len(files) > 10
    assert [f for f in files if not ((ROOT / "grader" / f).exists() or (ROOT / f).exists())] == []


def test_assignments_use_the_public_api_alone():
    for folder in ("assignments", "solutions", "examples"):
        for path in (ROOT / folder).rglob("*.py"):
            names = imported("", path.read_text("utf-8"))
            assert [name for name in names if name.count(".") > 1] == [], path
