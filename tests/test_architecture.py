"""The rules that the architecture page states."""

import ast
import dataclasses
import re
import sys
import typing

import pytest

from grader import reason
from grader.grading import wording
from grader.grading.feedback import advice
from grader.grading.marking import verdict
from tests.support import ROOT, reference, run, save

# Each may import from itself and from those before it.
ORDER = """
    version errors decoding files stored reason values result runner submission checks grading
    authoring classroom api cli __init__ __main__
""".split()  # noqa: SIM905
ROOMS = ["values", "runner", "submission", "checks", "grading", "authoring", "classroom"]
SOURCES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in sorted((ROOT / "grader").rglob("*.py"))
}
# What the files under a path may not import, although it comes before them.
FORBIDDEN = {
    # It knows of no process.
    "values/": r"subprocess|socket|multiprocessing|signal",
    # It never compares a result with an expected one.
    "runner/": r"grader\.values\.(difference|kinds|scale)",
    # It runs nothing.
    "submission/": r"subprocess|runpy|grader\.runner\.(?!protocol)",
    # It reads no submission. It may use the rules for names, and the helpers for syntax trees.
    "checks/": r"grader\.submission\.(?!naming|names|text)|grader\.runner\.(runner|launcher)",
    # Marking goes by behaviour, and needs no words.
    "grading/marking/": r"ast|grader\.grading\.(?!marking)",
    # Feedback cannot mark again.
    "grading/feedback/": r"grader\.grading\.(grader|assembly|marking\.(public|secret|charges))",
    "classroom/": r"grader\.grading\.(marking|feedback)",
    # The doors hold no logic, so they need nothing from inside a room's workings.
    "cli/": r"ast|numpy|grader\.grading\.(marking|feedback)|grader\.runner\.worker",
    "api.py": r"ast|numpy|grader\.grading\.(marking|feedback)|grader\.runner\.worker",
}
# What a course on regression must declare for itself, with `Assignment.convention`.
OF_REGRESSION = (
    r"\.X\b|\bX[.\[]|\"X\"(?!:)"
    r"|(?i:theta|θ|lambda_|intercept|\bbias|regression|(?:of|with|without)[ _]ones"
    r"|for[ _]zero|standing for|(?:c_\[|stack\(\W*)(?:np|numpy)\.ones)"
)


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
    return names


def own(names):
    return {name for name in names if name.split(".")[0] == "grader"}


def backward_imports(path, source):
    allowed = ORDER[: ORDER.index(path.split("/")[1].removesuffix(".py")) + 1]
    names = own(imported(path, source))
    return [name for name in names if f"{name}.__init__".split(".")[1] not in allowed]


def test_the_listing_shows_the_rooms_and_the_tests_mirror_it():
    folders = {path.parent.name for path in (ROOT / "grader").glob("*/__init__.py")}
    assert folders == {*ROOMS, "cli"}
    assert {path.parent.name for path in (ROOT / "tests").glob("*/test_*.py")} == {
        *folders,
        "windows",
    }


def test_imports_flow_one_way():
    found = {path: backward_imports(path, source) for path, source in SOURCES.items()}
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize("room", FORBIDDEN)
def test_each_room_keeps_to_its_job(room):
    inside = [path for path in SOURCES if path.startswith(f"grader/{room}")]
    found = []
    for path in inside:
        for name in imported(path, SOURCES[path]):
            if re.match(rf"(?:{FORBIDDEN[room]})\b", name):
                found.append((path, name))
    assert inside and found == []


def test_reading_a_submission_runs_none_of_it():
    for path, source in SOURCES.items():
        calls = [node.func for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
        called = {getattr(one, "id", "") for one in calls}
        if path.startswith("grader/submission/"):
            assert called.isdisjoint({"exec", "eval", "__import__", "import_module"}), path


def test_a_students_run_imports_nothing_of_an_authors_or_an_instructors(tmp_path):
    save(tmp_path, {"ex2.py": reference("ex2").replace("- y) / m", "- y)")})
    for command in (["ex2"], ["init", "ex1"], ["debug", "ex2", "--write", "replay.py"]):
        python = [sys.executable, "-X", "importtime", "-m", "grader"]
        loaded = run(*command, cwd=tmp_path, command=python).stderr
        assert "grader.grading" in loaded
        assert re.findall(r"grader\.(?:authoring|classroom)\S*", loaded) == []


def test_every_reason_has_words():
    assert wording.TEMPLATES.keys() == set(typing.get_args(reason.Code))


@pytest.mark.parametrize(
    "line",
    [
        "import grader.authoring",
        "import os, grader.authoring.keys as keys",
        "import grader",
        "from grader import authoring",
        "from grader import Assignment",
        "from grader.authoring.keys.maker import KeyMaker",
        "from ...authoring import keys",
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
        "grader/runner/notebook.py",
        "grader/runner/runner.py",
        "grader/runner/supervisor.py",
        "grader/runner/worker/serve.py",
    }


def test_the_package_knows_no_courses_names():
    """Help and docstrings may give ex2 as an example."""
    for path, source in SOURCES.items():
        code = re.sub(r'(?s)""".*?"""|#[^\n]*|such as[^"]*', "", source)
        assert not re.search(r"\bex\d|[Ee]xercise|_reg\b|sigmoid", code), path
        if not path.endswith("api_changes.py"):  # which lists the names in libraries
            assert re.findall(OF_REGRESSION, code) == [], path


def test_verdicts_are_frozen_and_advice_holds_no_mark():
    for record in (verdict.Verdict, verdict.Attempt, verdict.CheckVerdict, verdict.Screening):
        assert record.__dataclass_params__.frozen
    for record in (advice.Advice, advice.Explanation):
        assert {field.name for field in dataclasses.fields(record)}.isdisjoint({"score", "status"})


def test_the_page_names_every_package_and_only_files_that_exist():
    page = (ROOT / "docs/contributor/architecture.md").read_text("utf-8")
    packages = {path.parent.name for path in (ROOT / "grader").glob("*/**/__init__.py")}
    assert [name for name in packages if f"{name}/" not in page] == []
    files = re.findall(r"`(\w+/[\w/]+\.py)`", page)
    assert len(files) > 10
    assert [f for f in files if not ((ROOT / "grader" / f).exists() or (ROOT / f).exists())] == []


def test_assignments_use_the_public_api_alone():
    for folder in ("assignments", "solutions", "examples"):
        for path in (ROOT / folder).rglob("*.py"):
            names = own(imported("", path.read_text("utf-8")))
            assert [name for name in names if name.count(".") > 1] == [], path
